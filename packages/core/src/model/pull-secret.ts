// The kubelet's use of a pull Secret: `pkg/credentialprovider/secrets/secrets.go` and `keyring.go`.

import { stringOrEmpty } from './conditions.js';
import type { ImageAddress } from './image-name.js';
import { isMap, valueAt } from './json.js';
import type { KubeObject } from './object.js';

const KEY_BY_TYPE = new Map([
  ['kubernetes.io/dockerconfigjson', '.dockerconfigjson'],
  ['kubernetes.io/dockercfg', '.dockercfg'],
]);

/** A key that does not look like a host is left out, since it may be a password that was put there by mistake. */
const HOST = /^(localhost|[a-z0-9*-]+(?=:\d)|[a-z0-9*-]+(\.[a-z0-9*-]+)+)(:\d+)?(\/|$)/;

export function isPullSecret({ type }: KubeObject): boolean {
  return KEY_BY_TYPE.has(String(type));
}

/** The hosts, with any path, for which the Secret has a login. A recording stores these instead of its data. */
export function registriesOf(secret: KubeObject): readonly string[] | undefined {
  if (Array.isArray(secret.registries)) return secret.registries;
  const key = KEY_BY_TYPE.get(String(secret.type));
  if (!key) return undefined;
  try {
    const config: unknown = JSON.parse(atob(stringOrEmpty(valueAt(secret, 'data', key))));
    const logins = key === '.dockercfg' ? config : valueAt(config, 'auths');
    return Object.keys(isMap(logins) ? logins : {})
      .map((address) =>
        address
          .replace(/^https?:\/\//, '')
          .replace(/^[^/]*@|[?#].*/g, '')
          .replace(/(?<=^[^/]*)\/v[12]\//, '/')
          .replace(/\/$/, ''),
      )
      .filter((address) => HOST.test(address));
  } catch {
    return undefined;
  }
}

/** A `*` stands for a part of one label of the host. The port must be the same, and the path a prefix. */
export function coversImage(entry: string, { registry, repository }: ImageAddress): boolean {
  const [host = '', ...path] = entry.split('/');
  const pattern = new RegExp(`^${host.replace(/[^\w*]/g, '\\$&').replace(/\*+/g, '[^.:]*')}$`);
  const isHost = pattern.test(registry) || (registry === 'docker.io' && entry === 'index.docker.io');
  return isHost && repository.startsWith(path.join('/'));
}
