// Makes docs/watch.svg from a real run of `watch` on the testbed. Build first.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { spawn } from '@lydell/node-pty';
import { startTestbed } from '@rollout-await/testbed';
import xterm from '@xterm/headless';
import { svgOf } from './terminal-svg.js';

/** @param {string} path */
const inRepository = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));
const PLUGIN = inRepository('dist/kubectl-rollout_await');
const SIZE = { cols: 104, rows: 27 };
const SCENE = [/Image not found.*for \d/, /Crash loop/, /FATAL/, /2 restarts/, /3 ready/];

/** @type {(kind: string, name: string, replicas: number, tag: string, more?: object) => string} */
function workload(kind, name, replicas, tag, more = {}) {
  const readinessProbe = { httpGet: { path: '/', port: 80 }, periodSeconds: 1 };
  const containers = [{ name: 'app', image: `registry.example.com/shop/${name}:${tag}`, readinessProbe, ...more }];
  const labels = { app: name };
  const spec = {
    replicas,
    selector: { matchLabels: labels },
    template: { metadata: { labels }, spec: { containers } },
  };
  return JSON.stringify({ apiVersion: 'apps/v1', kind, metadata: { name }, spec });
}

const crash = 'echo checkout 4.1.0 is starting; echo FATAL: DATABASE_URL is not set; exit 3';
const GOOD = [
  workload('Deployment', 'web', 3, '1.21.0'),
  workload('Deployment', 'checkout', 2, '4.0.2'),
  workload('Deployment', 'catalog', 6, '2.8.0'),
  workload('Deployment', 'search', 4, '0.14.1'),
  workload('StatefulSet', 'postgres', 2, '16.4'),
];
const BAD = [
  workload('Deployment', 'web', 3, '1.22-missing'),
  workload('Deployment', 'checkout', 2, '4.1.0', { command: ['sh', '-c', crash] }),
];

/** @param {NodeJS.ProcessEnv} env */
async function capture(env) {
  const terminal = new xterm.Terminal({ ...SIZE, allowProposedApi: true });
  const pty = spawn(PLUGIN, ['watch', '-n', 'shop'], { ...SIZE, env, name: 'xterm-256color' });
  pty.onData((data) => terminal.write(data));
  const text = () =>
    Array.from({ length: SIZE.rows }, (_, row) => terminal.buffer.active.getLine(row)?.translateToString()).join('\n');
  try {
    for (const deadline = Date.now() + 60_000; Date.now() < deadline; await sleep(200)) {
      if (SCENE.every((pattern) => pattern.test(text()))) return svgOf(terminal);
    }
    throw new Error(`the screen never showed the expected state:\n${text()}`);
  } finally {
    pty.kill();
  }
}

const testbed = await startTestbed({ nodes: 3 });
try {
  const env = { PATH: process.env.PATH, HOME: testbed.folder, KUBECONFIG: testbed.kubeconfig, LANG: 'C.UTF-8' };
  /** @type {(objects: string[], ...flags: string[]) => unknown} */
  const apply = (objects, ...flags) =>
    execFileSync(PLUGIN, ['apply', '-n', 'shop', '-f', '-', ...flags], { env, input: objects.join('\n') });
  execFileSync(join(testbed.bin, 'kubectl'), ['create', 'namespace', 'shop'], { env });
  apply(GOOD);
  apply(BAD, '--wait=false');
  writeFileSync(inRepository('docs/watch.svg'), await capture(env));
  console.log('Wrote docs/watch.svg');
} finally {
  await testbed.stop();
}
