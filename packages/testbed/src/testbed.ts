import { once } from 'node:events';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { Health } from '@kubernetes/client-node';
import { type BinaryOptions, ensureControlPlane } from './binaries.js';
import { issueClientCertificate, type KeyPair } from './certificates.js';
import { Client } from './client.js';
import type { Connection } from './connection.js';
import { apiServer, controllerManager, etcd, type Ports, scheduler, writeConfiguration } from './control-plane.js';
import { TestbedError } from './errors.js';
import type { NodeSettings } from './node/host.js';
import { lastLines, type Supervisor, startSupervisor } from './supervisor.js';

export interface TestbedOptions extends BinaryOptions {
  /** How many Node objects the stand-in registers. Default: 1. */
  readonly nodes?: number;
  /** Default: 1000. */
  readonly podsPerNode?: number;
  /** Whether the stand-in reports events. Default: true. */
  readonly events?: boolean;
  /** More flags for kube-apiserver. */
  readonly apiServerFlags?: readonly string[];
}

export interface Testbed {
  /** The path of an administrator's kubeconfig. */
  readonly kubeconfig: string;
  /** The same credentials as data, for `Client` and `kubeconfigText`. */
  readonly connection: Connection;
  /** The API server's port on 127.0.0.1. */
  readonly port: number;
  /** The folder that holds kubectl. */
  readonly bin: string;
  /** A JSON line for each request that does not come from the cluster's own components. */
  readonly auditLog: string;
  /** Holds each component's `NAME.log`, until `stop` removes it. */
  readonly folder: string;
  issueClientCertificate(user: string, groups?: readonly string[]): Promise<KeyPair>;
  /** Kills the API server, runs `whileDown`, and resolves when a new one is ready on the same port. */
  restartApiServer(whileDown?: () => Promise<unknown>): Promise<void>;
  stop(): Promise<void>;
}

const START_TIMEOUT_MS = 90_000;

export async function startTestbed(options: TestbedOptions = {}): Promise<Testbed> {
  const bin = await ensureControlPlane(options);
  for (let attempt = 1; ; attempt++) {
    try {
      return await start(bin, options);
    } catch (error) {
      // Another process may have taken a port since it was found to be free.
      if (attempt === 3 || !String(error).includes('address already in use')) throw error;
    }
  }
}

async function start(bin: string, options: TestbedOptions): Promise<Testbed> {
  const { nodes = 1, podsPerNode = 1000, events = true, apiServerFlags = [] } = options;
  const folder = mkdtempSync(join(tmpdir(), 'testbed-'));
  const supervisor = startSupervisor(folder);
  let api: Client | undefined;
  const stop = async (): Promise<void> => {
    api?.close();
    await supervisor.stop();
  };

  try {
    const ports = await freePorts();
    supervisor.start(etcd(bin, ports));
    const { ca, serving, admin, internal } = await writeConfiguration(folder, ports);
    const client = new Client(internal);
    api = client;
    const awaitReady = (name: string, isReady: () => Promise<unknown>): Promise<void> =>
      poll(supervisor, join(folder, `${name}.log`), name, isReady);
    const startApiServer = async (): Promise<void> => {
      supervisor.start(apiServer(bin, ports, apiServerFlags));
      await awaitReady('kube-apiserver', () => new Health(client.kubeConfig).readyz({}));
    };

    await startApiServer();
    const settings: NodeSettings = { connection: internal, serving, nodes, podsPerNode, events };
    writeFileSync(join(folder, 'node.json'), JSON.stringify(settings), { mode: 0o600 });
    const main = fileURLToPath(new URL('node/main.js', import.meta.url));
    supervisor.start({ name: 'node', command: process.execPath, args: [main, 'node.json'] });
    supervisor.start(controllerManager(bin));
    supervisor.start(scheduler(bin));
    await awaitReady('kube-controller-manager', () =>
      client.core.readNamespacedServiceAccount({ namespace: 'default', name: 'default' }),
    );
    await awaitReady('node', async () => {
      const { items } = await client.core.listNode();
      return items.filter((node) => !node.spec?.taints?.length).length === nodes;
    });

    return {
      kubeconfig: join(folder, 'kubeconfig'),
      connection: admin,
      port: ports.api,
      bin,
      auditLog: join(folder, 'audit.jsonl'),
      folder,
      issueClientCertificate: (user, groups) => issueClientCertificate(ca, user, groups),
      async restartApiServer(whileDown) {
        await supervisor.kill('kube-apiserver');
        try {
          await whileDown?.();
        } finally {
          await startApiServer();
        }
      },
      stop,
    };
  } catch (error) {
    await stop();
    throw error;
  }
}

async function poll(supervisor: Supervisor, log: string, name: string, isReady: () => Promise<unknown>): Promise<void> {
  const deadline = Date.now() + START_TIMEOUT_MS;
  while (!(await Promise.race([isReady().catch(() => false), sleep(5000, false, { ref: false })]))) {
    supervisor.check();
    if (Date.now() > deadline) throw new TestbedError('StartFailed', `${name} did not get ready:\n${lastLines(log)}`);
    await sleep(100);
  }
}

async function freePorts(): Promise<Ports> {
  const servers = [0, 1, 2].map(() => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const [api = 0, etcd = 0, etcdPeer = 0] = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return { api, etcd, etcdPeer };
}
