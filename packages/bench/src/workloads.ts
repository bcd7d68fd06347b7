import { setTimeout as sleep } from 'node:timers/promises';
import type { Api } from '@rollout-await/testbed';
import pLimit from 'p-limit';
import { NODES } from './rig.js';

export interface Named {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: { readonly name: string };
  readonly [field: string]: unknown;
}

export const [IMAGE, NEXT_IMAGE] = ['busybox:1.36', 'busybox:1.37'];
export const GATE = 'example.com/open';

/** Every old pod is there beside its replacement, which is the most that a wait can have to hold. */
const ALL_AT_ONCE = { rollingUpdate: { maxSurge: '100%', maxUnavailable: 0 } };

export function deployment(name: string, { replicas = 1, image = IMAGE, isGated = false, nodeName = '' } = {}): Named {
  const labels = { app: name };
  const containers = [{ name: 'app', image, readinessProbe: { httpGet: { path: '/', port: 80 }, periodSeconds: 60 } }];
  const spec = {
    terminationGracePeriodSeconds: 0,
    containers,
    nodeName,
    readinessGates: isGated ? [{ conditionType: GATE }] : undefined,
  };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name },
    spec: {
      replicas,
      strategy: ALL_AT_ONCE,
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec },
    },
  };
}

/** Their pods name their nodes: scheduling thousands would keep a small machine busy for minutes. */
export function deployments(amount: number, options?: Parameters<typeof deployment>[1]): readonly Named[] {
  return Array.from({ length: amount }, (_, index) =>
    deployment(`app-${index}`, { ...options, nodeName: `node-${1 + (index % NODES)}` }),
  );
}

export function configMaps(amount: number, release: string): readonly Named[] {
  return Array.from({ length: amount }, (_, index) => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: `settings-${index}` },
    data: { release, text: 'x'.repeat(200) },
  }));
}

export async function put(api: Api, namespace: string, objects: readonly Named[]): Promise<void> {
  const options = { method: 'PATCH', patch: 'apply' } as const;
  await api.json(`/api/v1/namespaces/${namespace}?fieldManager=bench`, {
    ...options,
    body: { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } },
  });
  while (!(await api.find(`/api/v1/namespaces/${namespace}/serviceaccounts/default`))) await sleep(50);
  await pLimit(16).map(objects, (body) => {
    const root = body.apiVersion === 'v1' ? '/api/v1' : `/apis/${body.apiVersion}`;
    return api.json(
      `${root}/namespaces/${namespace}/${body.kind.toLowerCase()}s/${body.metadata.name}?fieldManager=bench`,
      { ...options, body },
    );
  });
}

/** Writes Deployments, and resolves once their pods are all available. */
export async function rollOut(api: Api, namespace: string, objects: readonly Named[]): Promise<void> {
  await put(api, namespace, objects);
  type List = { items: { spec: { replicas: number }; status: { availableReplicas?: number } }[] };
  const isDone = ({ items }: List): boolean =>
    items.every(({ spec, status }) => status.availableReplicas === spec.replicas);
  while (!isDone(await api.json<List>(`/apis/apps/v1/namespaces/${namespace}/deployments`)))
    await sleep(200 + objects.length * 2);
}
