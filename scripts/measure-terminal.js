// Measures `watch` in a pseudo-terminal, against a mock API server with 500 Deployments and 5,000 pods. Linux only.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { spawn } from '@lydell/node-pty';

const WORKLOADS = 500;
const REPLICAS = 10;
const BROKEN = 25;
const PRESSES = 100;
const IDLE_SECONDS = 30;
const PLUGIN = fileURLToPath(new URL('../dist/kubectl-rollout_await', import.meta.url));
const created = new Date(Date.now() - 3_600_000).toISOString();

/** @type {(index: number) => Record<string, object[]>} */
function objectsOf(index) {
  const name = `service-${index}`;
  const isBroken = index < BROKEN;
  const labels = { app: name };
  /** @type {(own: string, owner?: string) => object} */
  const metadata = (own, owner) => ({
    ...{ name: own, namespace: 'default', uid: own, resourceVersion: '1', generation: 1, labels },
    creationTimestamp: created,
    annotations: { 'deployment.kubernetes.io/revision': '1' },
    ownerReferences: owner && [{ name: owner, uid: owner, controller: true }],
  });
  const containers = [{ name: 'app', image: `registry.example.com/${name}:1`, readinessProbe: {} }];
  const spec = {
    replicas: REPLICAS,
    selector: { matchLabels: labels },
    template: { metadata: { labels }, spec: { containers } },
  };
  const status = {
    observedGeneration: 1,
    replicas: REPLICAS,
    updatedReplicas: REPLICAS,
    availableReplicas: isBroken ? 0 : REPLICAS,
  };
  const state = isBroken
    ? { waiting: { reason: 'ErrImagePull', message: `${containers[0]?.image}: not found` } }
    : { running: { startedAt: created } };
  const pods = Array.from({ length: REPLICAS }, (_, replica) => ({
    metadata: metadata(`${name}-6d4f9-${replica}`, `${name}-6d4f9`),
    spec: { containers, nodeName: `node-${replica}` },
    status: {
      conditions: [{ type: 'Ready', status: isBroken ? 'False' : 'True' }],
      containerStatuses: [{ name: 'app', ready: !isBroken, restartCount: 0, state }],
    },
  }));
  return {
    deployments: [{ metadata: metadata(name), spec, status }],
    replicasets: [{ metadata: metadata(`${name}-6d4f9`, name), spec, status }],
    pods,
  };
}

const cluster = Array.from({ length: WORKLOADS }, (_, index) => objectsOf(index));
const server = createServer((request, response) => {
  const { pathname, searchParams } = new URL(request.url ?? '/', 'http://localhost');
  response.writeHead(200, { 'content-type': 'application/json' });
  if (searchParams.has('watch')) {
    // A watch that outlived its timeout in silence would be taken for a cut connection.
    setTimeout(() => response.end(), Number(searchParams.get('timeoutSeconds') ?? 600) * 1000).unref();
    return response.flushHeaders();
  }
  const items = cluster.flatMap((objects) => objects[pathname.split('/').at(-1) ?? ''] ?? []);
  response.end(JSON.stringify({ metadata: { resourceVersion: '1' }, items }));
}).listen(0, '127.0.0.1');
await once(server, 'listening');

const { port } = /** @type {import('node:net').AddressInfo} */ (server.address());

/** @type {(cols: number, rows: number) => Promise<object>} */
async function measure(cols, rows) {
  const words = ['watch', '--grace=1s', '--server', `http://127.0.0.1:${port}`];
  const env = { PATH: process.env.PATH, KUBECONFIG: '/dev/null', LANG: 'C.UTF-8' };
  const pty = spawn(PLUGIN, words, { cols, rows, env, name: 'xterm-256color' });
  let output = '';
  let onOutput = () => {};
  pty.onData((data) => {
    output += data;
    onOutput();
  });
  const early = pty.onExit(() => {
    console.error(`The plugin ended: ${output}`);
    process.exit(1);
  });
  /** @type {(pattern: RegExp) => Promise<void>} */
  const shown = (pattern) =>
    new Promise((resolve) => {
      output = '';
      onOutput = () => pattern.test(output) && resolve();
    });
  await shown(new RegExp(` ${BROKEN} failed|✖ \\S*${BROKEN} `));
  await sleep(1000);

  const cpuTicks = () => {
    const fields = readFileSync(`/proc/${pty.pid}/stat`, 'utf8')
      .replace(/^.*\) /s, '')
      .split(' ');
    return Number(fields[11]) + Number(fields[12]);
  };
  const beforeKeys = cpuTicks();
  const latencies = [];
  for (let press = 0; press < PRESSES; press++) {
    const began = performance.now();
    // Down a row, and every tenth time a page. The frame has come when the cursor's row and the closing mark have.
    pty.write(press % 10 === 9 ? '\x1b[6~' : 'j');
    await shown(/›.*\[\?2026l/s);
    latencies.push(performance.now() - began);
    await sleep(50);
  }
  const keyTicks = cpuTicks() - beforeKeys;
  latencies.sort((a, b) => a - b);

  pty.write('g');
  await sleep(2000);
  const before = cpuTicks();
  await sleep(IDLE_SECONDS * 1000);
  const result = {
    'key, median ms': Math.round(latencies[PRESSES / 2] ?? 0),
    'key, p95 ms': Math.round(latencies[PRESSES * 0.95] ?? 0),
    'key, worst ms': Math.round(Math.max(...latencies)),
    'key, CPU ms': Math.round((keyTicks * 10) / PRESSES),
    'idle, % of a core': Number(((cpuTicks() - before) / IDLE_SECONDS).toFixed(1)),
    'RSS MiB': Math.round(Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pty.pid}/status`, 'utf8'))?.[1]) / 1024),
  };
  early.dispose();
  pty.write('q');
  return result;
}

console.table({ '80x24': await measure(80, 24), '160x50': await measure(160, 50) });
server.closeAllConnections();
server.close();
