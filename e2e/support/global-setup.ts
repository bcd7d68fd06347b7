import { mkdtemp, rm } from 'node:fs/promises';
import type { RequestOptions } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node';
import { type Connection, ensureKubectl, startTestbed } from '@rollout-await/testbed';
import type { TestProject } from 'vitest/node';

export interface Cluster {
  /** An administrator's credentials. */
  readonly connection: Connection;
  /** The path of kubectl. */
  readonly kubectl: string;
  /** A folder for the files of this run. */
  readonly scratch: string;
  /** Only the testbed has one. */
  readonly auditLog?: string;
}

declare module 'vitest' {
  interface ProvidedContext {
    cluster: Cluster;
  }
}

export default async function setup(project: TestProject): Promise<() => Promise<void>> {
  const named = process.env.E2E_KUBECONFIG;
  if (named) {
    const connection = await readConnection(named);
    const kubectl = await ensureKubectl();
    const scratch = await mkdtemp(join(tmpdir(), 'e2e-'));
    project.provide('cluster', { connection, kubectl, scratch });
    return () => rm(scratch, { recursive: true, force: true });
  }
  const { connection, bin, folder, auditLog, stop } = await startTestbed();
  project.provide('cluster', { connection, kubectl: join(bin, 'kubectl'), scratch: folder, auditLog });
  return stop;
}

async function readConnection(path: string): Promise<Connection> {
  const config = new KubeConfig();
  config.loadFromFile(path);
  const cluster = config.getCurrentCluster();
  if (!cluster) throw new Error(`E2E_KUBECONFIG names ${path}, which has no current context.`);
  const options: RequestOptions & { headers: { Authorization?: string } } = { headers: {} };
  await config.applyToHTTPSOptions(options);
  return {
    server: cluster.server,
    serverName: cluster.tlsServerName,
    insecure: cluster.skipTLSVerify || undefined,
    ca: options.ca?.toString(),
    cert: options.cert?.toString(),
    key: options.key?.toString(),
    token: options.headers.Authorization?.replace(/^Bearer /, ''),
  };
}
