import type { V1Container, V1PodSpec } from '@kubernetes/client-node';
import { sameJson, valueAt } from '../../model/json.js';
import { type PodTemplate, templateOf } from '../../model/kinds.js';
import { isBuiltIn, type KubeObject, type Raw } from '../../model/object.js';
import type { Path } from '../../model/preflight-finding.js';

export type PodSpec = Raw<V1PodSpec>;
export type Container = Raw<V1Container>;
/** A workload whose pods will be created or replaced. */
export interface Subject {
  readonly key: string;
  readonly live: KubeObject | undefined;
  readonly after: KubeObject;
  readonly template: PodTemplate;
  readonly spec: PodSpec;
  /** Where its pod's spec is. */
  readonly at: Path;
  /** How many pods it will have at once. */
  readonly replicas: number;
  /** Its old pods stay until new ones replace them. */
  readonly rolls: boolean;
}

const SPEC_PATHS: Readonly<Record<string, Path>> = {
  Pod: ['spec'],
  CronJob: ['spec', 'jobTemplate', 'spec', 'template', 'spec'],
};

export function replicasOf(object: KubeObject): number {
  return Number(valueAt(object, 'spec', 'replicas') ?? valueAt(object, 'status', 'desiredNumberScheduled') ?? 1);
}

/** `undefined` if applying it starts no pod. */
export function subjectOf(
  key: string,
  live: KubeObject | undefined,
  after: KubeObject,
  recreates: boolean,
): Subject | undefined {
  const template = isBuiltIn(after) && after.kind !== 'PodTemplate' ? templateOf(after) : undefined;
  const isHeld = (object: KubeObject): boolean =>
    Boolean(valueAt(object, 'spec', 'suspend') || valueAt(object, 'spec', 'paused'));
  if (!template?.spec || isHeld(after) || valueAt(after, 'spec', 'replicas') === 0) return undefined;
  const old = recreates ? undefined : live;
  const takesTemplate =
    /^(Deployment|StatefulSet|DaemonSet|CronJob)$/.test(after.kind) &&
    valueAt(after, 'spec', 'updateStrategy', 'type') !== 'OnDelete' &&
    Number(valueAt(after, 'spec', 'updateStrategy', 'rollingUpdate', 'partition') ?? -1) < replicasOf(after);
  const rolls = old !== undefined && takesTemplate && !sameJson(templateOf(old), template);
  if (old && !rolls && !isHeld(old) && replicasOf(after) <= replicasOf(old)) return undefined;
  const at = SPEC_PATHS[after.kind] ?? ['spec', 'template', 'spec'];
  return { key, live, after, template, spec: template.spec, at, replicas: Math.max(1, replicasOf(after)), rolls };
}

/** Each container with its place in the manifest, init containers first. */
export function placedContainers({
  spec,
  at,
}: Pick<Subject, 'spec' | 'at'>): readonly { container: Container; at: Path }[] {
  return (['initContainers', 'containers'] as const).flatMap((list) =>
    (spec[list] ?? []).map((container, index) => ({ container, at: [...at, list, index] })),
  );
}
