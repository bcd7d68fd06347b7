import { diff } from './applying.js';
import { type Container, type Manifest, manifest, pod } from './manifests.js';
import type { Namespace } from './namespace.js';
import type { PluginResult } from './plugin.js';

export const ENFORCE = 'pod-security.kubernetes.io/enforce';

export function fromSecret(name: string, key: string, optional?: boolean): Container {
  return { env: [{ name: 'VALUE', valueFrom: { secretKeyRef: { name, key, optional } } }] };
}

export function asking(cpu: string): Container {
  return { resources: { requests: { cpu } } };
}

export function quota(hard: Record<string, string>): Manifest {
  return manifest('v1', 'ResourceQuota', 'team', { spec: { hard } });
}

export function limitRange(limit: object): Manifest {
  return manifest('v1', 'LimitRange', 'limits', { spec: { limits: [{ type: 'Container', ...limit }] } });
}

export function labelled(ns: Namespace, level: string): Manifest {
  return manifest('v1', 'Namespace', ns.name, { metadata: { labels: { [ENFORCE]: level } } });
}

/** Admission learns of a rule a moment after it is stored. This resolves once it refuses the pod in these words. */
export async function untilRefused(ns: Namespace, options: Parameters<typeof pod>[1], words: RegExp): Promise<void> {
  const request = { method: 'POST', body: pod('trial', options) } as const;
  await ns.until(() =>
    ns.api.json(`/api/v1/namespaces/${ns.name}/pods?dryRun=All`, request).then(
      () => false,
      (error) => words.test(error.message),
    ),
  );
}

export async function underQuota(ns: Namespace, hard: Record<string, string>): Promise<void> {
  await ns.apply(quota(hard), 'kubectl');
  await ns.until('resourcequota/team', ({ status }) => status?.used);
}

/** Any change has the controller try again at once. Each refusal doubles its back-off. */
export async function wakeReplicaSets(ns: Namespace): Promise<void> {
  const annotations = { 'example.com/woken': String(performance.now()) };
  for (const { metadata } of await ns.list('replicaset'))
    await ns.patch(`replicaset/${metadata.name}`, { metadata: { annotations } });
}

/** Each as `web MissingSecret`. */
export function findingsIn({ report }: PluginResult): string[] {
  return (report?.objects ?? []).flatMap(({ name, preflight = [] }) =>
    (preflight as { reason: string }[]).map(({ reason }) => `${name} ${reason}`),
  );
}

export async function foreseen(ns: Namespace, objects: readonly Manifest[], ...flags: string[]): Promise<string[]> {
  const result = await diff(ns, objects, '-o=json', '--force-conflicts', ...flags);
  if (result.code > 1) throw new Error(result.output);
  return findingsIn(result);
}
