import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { onTestFinished } from 'vitest';

/** A folder that lasts for one test. An object is written as JSON. Returns the path of any name in it. */
export function folderWith(files: Record<string, string | object> = {}): (name?: string) => string {
  const root = realpathSync(mkdtempSync(path.join(tmpdir(), 'rollout-await-')));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(path.dirname(path.join(root, name)), { recursive: true });
    const isRaw = typeof content === 'string' || Buffer.isBuffer(content);
    writeFileSync(path.join(root, name), isRaw ? content : JSON.stringify(content));
  }
  return (name = '') => path.join(root, name);
}

/** A kubeconfig whose only context, cluster and user are all called `name`. */
export function kubeconfig(name: string, cluster: object, user: object = {}, context: object = {}): object {
  return {
    'current-context': name,
    contexts: [{ name, context: { cluster: name, user: name, ...context } }],
    clusters: [{ name, cluster }],
    users: [{ name, user }],
  };
}
