import { statSync } from 'node:fs';
import { defaultFiles, loadKubeconfig } from './config/load.js';
import { kubercFile } from './credentials/kuberc.js';
import type { Environment } from './options.js';

/** The files that connecting may read: the kubeconfigs, the certificates and tokens that they name, and the kuberc. */
export function connectionFiles(
  { kubeconfig, kuberc }: { readonly kubeconfig?: string; readonly kuberc?: string },
  env: Environment,
): readonly string[] {
  const kubeconfigs = kubeconfig ? [kubeconfig] : defaultFiles(env);
  return [...kubeconfigs, ...kubeconfigs.flatMap((file) => namedIn(file, env)), kubercFile({ env, kuberc })];
}

function namedIn(file: string, env: Environment): readonly string[] {
  try {
    // A pipe can be read only once, and `connect` needs that read.
    if (!statSync(file).isFile()) return [];
    const { clusters, users } = loadKubeconfig(file, env);
    return [
      ...Array.from(clusters.values(), ({ ca }) => ca.file),
      ...[...users.values()].flatMap(({ cert, key, tokenFile }) => [cert.file, key.file, tokenFile]),
    ].filter((each) => each !== undefined);
  } catch {
    return [];
  }
}
