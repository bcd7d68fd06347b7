// Helm reads the cluster through our own connection. So it sees the same cluster as the same user, is given no
// credentials, and cannot write.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import type { V1APIGroup, V1APIResource } from '@kubernetes/client-node';
import type { Resource } from '../../cluster/cluster.js';
import { nodeModule } from '../../cluster/node-module.js';
import { ApiError, hasStatus, unlessStatus } from '../../model/errors.js';
import { type JsonMap, stringifyJson } from '../../model/json.js';
import { groupOf, type KubeObject } from '../../model/object.js';
import type { DeployContext } from '../survey/access.js';

export interface ApiProxy {
  /** The proxy listens on loopback. The path is a secret, so no other user of the machine can ask it anything. */
  readonly url: string;
  /** Kinds that discovery lists although they are not there yet, since Helm installs `crds/` before it renders. */
  plannedResources: readonly Resource[];
  /** Set once a request has had no answer. Helm ignores that in discovery, and would render with kinds missing. */
  readonly failure: unknown;
  close(): void;
}

export async function startApiProxy({
  cluster: { api },
  masker,
  options: { signal },
}: DeployContext): Promise<ApiProxy> {
  const prefix = `/${randomBytes(16).toString('hex')}`;
  // Answers are cached, so that every render of one plan sees the same cluster.
  const answers = new Map<string, Promise<JsonMap>>();
  let failure: unknown;

  async function read(path: string, isDiscovery: boolean): Promise<JsonMap> {
    // A 503 in discovery is not retried: an aggregated API without a backend gives one for as long as it is down.
    const first = api.json<JsonMap>({ path, signal, retry: !isDiscovery });
    const body = await first.catch((error: unknown) => {
      if (!isDiscovery || hasStatus(error, 503)) throw error;
      return api.json<JsonMap>({ path, signal });
    });
    const items = body.kind === 'SecretList' && Array.isArray(body.items) ? body.items : [];
    for (const secret of body.kind === 'Secret' ? [body] : items)
      masker.learn({ ...(secret as unknown as KubeObject), apiVersion: 'v1', kind: 'Secret' });
    return body;
  }

  async function get(url: URL): Promise<object> {
    const path = url.pathname.slice(prefix.length);
    const [, apiVersion] = /^\/apis\/([^/]+\/[^/]+)$/.exec(path) ?? [];
    const answer = answers.get(path) ?? read(path, apiVersion !== undefined);
    answers.set(path, answer);
    if (path === '/apis') return withGroups(await answer, proxy.plannedResources);
    const added = proxy.plannedResources.filter((resource) => resource.apiVersion === apiVersion);
    return added.length > 0 ? withResources(await answer.catch(unlessStatus(404)), added) : answer;
  }

  const server = nodeModule('node:http').createServer(async ({ method, url = '' }, response) => {
    const send = (code: number, body: object): void =>
      void response.writeHead(code, { 'content-type': 'application/json' }).end(stringifyJson(body));
    const refuse = (code: number, message: string): void =>
      send(code, { apiVersion: 'v1', kind: 'Status', status: 'Failure', code, message });
    if (method !== 'GET' || !url.startsWith(`${prefix}/`)) return refuse(403, 'a render may only read');
    try {
      send(200, await get(new URL(url, 'http://localhost')));
    } catch (error) {
      if (error instanceof ApiError && error.status !== 401) return refuse(error.status, error.message);
      failure ??= error;
      refuse(502, 'the cluster did not answer');
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const proxy: ApiProxy = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}${prefix}`,
    plannedResources: [],
    get failure(): unknown {
      return failure;
    },
    close: () => server.close().closeAllConnections(),
  };
  return proxy;
}

function withGroups(list: JsonMap, plannedResources: readonly Resource[]): object {
  const groups = new Map((list.groups as unknown as V1APIGroup[]).map((group) => [group.name, group]));
  for (const { apiVersion } of plannedResources) {
    const name = groupOf(apiVersion);
    const version = { groupVersion: apiVersion, version: apiVersion.slice(name.length + 1) };
    const group = groups.get(name) ?? { name, versions: [], preferredVersion: version };
    if (!group.versions.some(({ groupVersion }) => groupVersion === apiVersion))
      groups.set(name, { ...group, versions: [...group.versions, version] });
  }
  return { ...list, groups: [...groups.values()] };
}

function withResources(list: JsonMap | undefined, added: readonly Resource[]): object {
  const resources = added.map(
    ({ plural, kind, namespaced, verbs }): V1APIResource => ({
      name: plural,
      singularName: kind.toLowerCase(),
      kind,
      namespaced,
      verbs: [...verbs],
    }),
  );
  return {
    apiVersion: 'v1',
    kind: 'APIResourceList',
    groupVersion: added[0]?.apiVersion,
    resources: [...(Array.isArray(list?.resources) ? list.resources : []), ...resources],
  };
}
