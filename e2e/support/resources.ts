import type * as k8s from '@kubernetes/client-node';
import type { Client, Raw } from '@rollout-await/testbed';
import type { Manifest } from './manifests.js';
import { until } from './until.js';

interface Models {
  configmap: k8s.V1ConfigMap;
  daemonset: k8s.V1DaemonSet;
  deployment: k8s.V1Deployment;
  event: k8s.CoreV1Event;
  job: k8s.V1Job;
  node: k8s.V1Node;
  pod: k8s.V1Pod;
  replicaset: k8s.V1ReplicaSet;
  resourcequota: k8s.V1ResourceQuota;
  secret: k8s.V1Secret;
  statefulset: k8s.V1StatefulSet;
}

/** The object that `pod` or `pod/web` names. */
export type Live<Name extends string> = Name extends `${infer Type}/${string}`
  ? Live<Type>
  : Name extends keyof Models
    ? Raw<Models[Name]> & { metadata: { name: string } }
    : Manifest;

export interface Resource {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
  readonly namespaced: boolean;
  /** What kubectl would accept, with and without the group. */
  readonly names: readonly string[];
}

interface Discovery {
  items?: {
    metadata: { name?: string };
    versions: {
      version: string;
      resources?: { resource: string; scope: string; shortNames?: string[]; responseKind: { kind: string } }[];
    }[];
  }[];
}

const AGGREGATED = ['v2', 'v2beta1']
  .map((version) => `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList`)
  .join(',');
let known: Promise<Resource[]> | undefined;

/** Finds a resource by a name such as `deploy` or `widgets.example.com`, or by an object of its kind. */
export function findResource(api: Client, type: string | Manifest): Promise<Resource> {
  const matches = ({ names, apiVersion, kind }: Resource): boolean =>
    typeof type === 'string'
      ? names.includes(type.toLowerCase())
      : apiVersion === type.apiVersion && kind === type.kind;
  // A definition that was just created takes a moment to be served.
  return until(
    async () => {
      known ??= discover(api);
      const found = (await known).find(matches);
      if (!found) known = undefined;
      return found;
    },
    { timeoutMs: 20_000, describe: () => `the server to serve ${typeof type === 'string' ? type : type.kind}` },
  );
}

export function pathOf({ apiVersion, plural, namespaced }: Resource, namespace: string, name?: string): string {
  const root = apiVersion.includes('/') ? 'apis' : 'api';
  return `/${root}/${apiVersion}${namespaced ? `/namespaces/${namespace}` : ''}/${plural}${name ? `/${name}` : ''}`;
}

async function discover(api: Client): Promise<Resource[]> {
  const lists = await Promise.all(['/api', '/apis'].map((path) => api.json<Discovery>(path, { accept: AGGREGATED })));
  return lists
    .flatMap(({ items = [] }) => items)
    .flatMap(({ metadata: { name: group }, versions }) =>
      versions.flatMap(({ version, resources = [] }) =>
        resources.map(({ resource: plural, scope, shortNames = [], responseKind }) => {
          const kind = responseKind?.kind ?? '';
          const names = [plural, kind.toLowerCase(), ...shortNames].flatMap((name) => [name, `${name}.${group}`]);
          const apiVersion = group ? `${group}/${version}` : version;
          return { apiVersion, kind, plural, namespaced: scope === 'Namespaced', names };
        }),
      ),
    );
}
