import { existsSync, statSync } from 'node:fs';
import path from 'node:path';
import type { Environment } from '../options.js';
import { codeOf, readRequired } from './files.js';
import type { Kubeconfig } from './kubeconfig.js';
import { parseKubeconfig } from './parse.js';

export function loadKubeconfig(explicit: string | undefined, env: Environment): Kubeconfig {
  const files = explicit ? [explicit] : defaultFiles(env).filter((file) => !isMissing(file));
  return mergeKubeconfigs(files.map((file) => parseKubeconfig(readRequired(file, 'kubeconfig'), file)));
}

export function defaultFiles(env: Environment): string[] {
  if (env.KUBECONFIG) return [...new Set(env.KUBECONFIG.split(path.delimiter).filter(Boolean))];
  return [path.join(kubeFolder(env), 'config')];
}

/** `~/.kube`. Windows has several homes, of which the one with a kubeconfig counts. */
export function kubeFolder(env: Environment): string {
  const drivePath = env.HOMEDRIVE && env.HOMEPATH && env.HOMEDRIVE + env.HOMEPATH;
  const homes = process.platform === 'win32' ? [env.HOME, drivePath, env.USERPROFILE].filter(Boolean) : [env.HOME];
  const folders = homes.map((home) => path.join(home ?? '', '.kube'));
  const inUse = folders.find((folder) => existsSync(path.join(folder, 'config')));
  return inUse ?? folders.find(existsSync) ?? folders.at(-1) ?? '.kube';
}

/** A file that may exist but cannot be read is not skipped, because the next one could name another cluster. */
function isMissing(file: string): boolean {
  try {
    statSync(file);
    return false;
  } catch (error) {
    return codeOf(error) === 'ENOENT';
  }
}

/** The first file to define a name supplies the whole entry. */
export function mergeKubeconfigs(configs: readonly Kubeconfig[]): Kubeconfig {
  const lastFirst = configs.toReversed();
  return {
    source: configs.map(({ source }) => source).join(', ') || undefined,
    currentContext: configs.find(({ currentContext }) => currentContext)?.currentContext,
    clusters: new Map(lastFirst.flatMap(({ clusters }) => [...clusters])),
    users: new Map(lastFirst.flatMap(({ users }) => [...users])),
    contexts: new Map(lastFirst.flatMap(({ contexts }) => [...contexts])),
  };
}
