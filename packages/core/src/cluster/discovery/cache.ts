import { createHash, randomUUID } from 'node:crypto';
import { mkdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { isMap } from '../../model/json.js';
import type { Tagged } from '../api/client.js';
import type { Environment } from '../options.js';

/** Answers with their ETags. It only saves bytes: the server is always asked, and no failure here is an error. */
export interface Cache {
  read(key: string): Promise<Tagged | undefined>;
  write(key: string, entry: Tagged): Promise<void>;
}

export function diskCache(server: string, env: Environment, cacheDir?: string): Cache {
  const root = cacheDir || cacheRoot(env);
  if (!root) return { read: async () => undefined, write: async () => {} };
  const folder = path.join(root, 'kubectl-rollout-await', 'discovery');
  const fileOf = (key: string): string =>
    path.join(folder, `${createHash('sha256').update(`${server}${key}`).digest('hex').slice(0, 32)}.json`);

  return {
    async read(key: string): Promise<Tagged | undefined> {
      try {
        const { etag, body } = JSON.parse(await readFile(fileOf(key), 'utf8'));
        const isSound = typeof etag === 'string' && /^[ -~]+$/.test(etag) && isMap(body) && Array.isArray(body.items);
        return isSound ? { etag, body } : undefined;
      } catch {
        return undefined;
      }
    },
    async write(key: string, entry: Tagged): Promise<void> {
      // Another run may be reading the file.
      const draft = path.join(folder, `${randomUUID()}.tmp`);
      try {
        await mkdir(folder, { recursive: true, mode: 0o700 });
        await writeFile(draft, JSON.stringify(entry));
        await rename(draft, fileOf(key));
      } catch {
        await rm(draft, { force: true }).catch(() => {});
      }
    },
  };
}

function cacheRoot({ KUBECACHEDIR, XDG_CACHE_HOME, LOCALAPPDATA, HOME }: Environment): string | undefined {
  if (KUBECACHEDIR || XDG_CACHE_HOME) return KUBECACHEDIR || XDG_CACHE_HOME;
  if (process.platform === 'win32') return LOCALAPPDATA;
  return HOME && path.join(HOME, process.platform === 'darwin' ? 'Library/Caches' : '.cache');
}
