import { existsSync } from 'node:fs';
import path from 'node:path';
import type { Environment } from '../options.js';
import { readIfPossible } from './files.js';
import type { ClusterEntry, UserEntry } from './kubeconfig.js';

export interface PodAccount {
  readonly cluster: ClusterEntry;
  readonly user: UserEntry;
  readonly namespace: string | undefined;
}

/** The service account of the pod that we run in, if we do. */
export function podAccount(
  env: Environment,
  folder = '/var/run/secrets/kubernetes.io/serviceaccount',
): PodAccount | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  const tokenFile = path.join(folder, 'token');
  if (!host || !port || !existsSync(tokenFile)) return undefined;
  const caFile = path.join(folder, 'ca.crt');
  return {
    cluster: {
      server: `https://${host.includes(':') ? `[${host}]` : host}:${port}`,
      ca: existsSync(caFile) ? { file: caFile } : {},
    },
    user: { cert: {}, key: {}, tokenFile },
    namespace: env.POD_NAMESPACE || readIfPossible(path.join(folder, 'namespace'))?.trim(),
  };
}
