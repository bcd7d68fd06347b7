import { setTimeout as sleep } from 'node:timers/promises';
import type { V1Deployment } from '@kubernetes/client-node';
import { type Client, ignoreNotFound } from '@rollout-await/testbed';
import pLimit from 'p-limit';
import { NODES } from './rig.js';

export interface Named {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: { readonly name: string };
  readonly [field: string]: unknown;
}

export const IMAGE = 'busybox:1.36';
export const NEXT_IMAGE = 'busybox:1.37';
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

export async function applyObjects(api: Client, namespace: string, objects: readonly Named[]): Promise<void> {
  await api.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } }, 'bench');
  const account = { namespace, name: 'default' };
  while (!(await api.core.readNamespacedServiceAccount(account).catch(ignoreNotFound))) await sleep(50);
  await pLimit(16).map(objects, (object) => api.apply(object, 'bench', namespace));
}

/** Writes Deployments, and resolves once their pods are all available. */
export async function rollOut(api: Client, namespace: string, objects: readonly Named[]): Promise<void> {
  await applyObjects(api, namespace, objects);
  const isDone = ({ spec, status }: V1Deployment): boolean => status?.availableReplicas === spec?.replicas;
  while (!(await api.list<V1Deployment>('apps/v1', 'Deployment', namespace)).items.every(isDone))
    await sleep(200 + objects.length * 2);
}
