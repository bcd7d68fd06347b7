// Decides which objects `run` watches while its command runs.

import { hookOf } from '../../../model/hooks.js';
import {
  AUTOSCALER,
  CRON_JOB,
  controllerOf,
  INGRESS,
  isKind,
  JOB,
  POD,
  runsToCompletion,
  SERVICE,
  WORKLOAD_KINDS,
} from '../../../model/kinds.js';
import { groupKindOf, type KubeObject, keyOf, keyOfObject, type TypeRef } from '../../../model/object.js';
import { parseSelector } from '../../../model/selector.js';
import { isRoute } from '../../links/backends.js';
import { isGitOpsKind } from '../../links/gitops.js';
import type { Evidence } from '../../snapshot/evidence.js';
import type { Query, Target } from '../target.js';

export interface CommandScope {
  /** Absent for all namespaces. */
  readonly namespace?: string | undefined;
  readonly labels: string;
  /** The custom kinds that the cluster serves and that `isCustomKindOfScope` accepts. */
  readonly customKinds: readonly TypeRef[];
  /** The objects that the user named. They are judged whether or not they change. */
  readonly targets: readonly Target[];
  readonly queries: readonly Query[];
}

/** The contents of the scope at one moment. */
export interface ScopeView {
  readonly objects: ReadonlyMap<string, KubeObject>;
  /**
   * The keys of Services, Ingresses and the like that the selector excludes. They are read only to check their
   * backends.
   */
  readonly unselected: ReadonlySet<string>;
  /** The kinds, and the keys of named objects, that cannot be read. */
  readonly unread: ReadonlySet<string>;
}

const POINTING_KINDS: readonly TypeRef[] = [SERVICE, INGRESS, AUTOSCALER];
/** Custom workloads that create ReplicaSets or pods directly, so that no built-in workload shows their changes. */
const CUSTOM_WORKLOAD = /^(Rollout\.argoproj\.io|DeploymentConfig\.apps\.openshift\.io|\w+Set\.apps\.kruise\.io)$/;
/** A label selector that excludes nearly all pods that have a controller, which are most pods in a namespace. */
const WITHOUT_CONTROLLER = '!pod-template-hash,!controller-revision-hash,!job-name';

export function isCustomKindOfScope(type: TypeRef): boolean {
  return isRoute(type) || isGitOpsKind(type) || CUSTOM_WORKLOAD.test(groupKindOf(type));
}

/** Whether this is a Service, Ingress, route or autoscaler. */
export function pointsAtWorkloads(type: TypeRef): boolean {
  return isRoute(type) || POINTING_KINDS.some((kind) => groupKindOf(kind) === groupKindOf(type));
}

export function isWorkload(type: TypeRef): boolean {
  const name = groupKindOf(type);
  return [...WORKLOAD_KINDS, CRON_JOB, POD].some((kind) => groupKindOf(kind) === name) || CUSTOM_WORKLOAD.test(name);
}

/**
 * Whether to judge this object if the command changed nothing. Hooks and one-off pods are excluded, as they may be old.
 */
export function isJudgedIfUnchanged(object: KubeObject): boolean {
  return isWorkload(object) && !hookOf(object) && !(isKind(object, POD) && runsToCompletion(object));
}

export function readScope(scope: CommandScope, evidence: Evidence): ScopeView {
  const { namespace, labels, customKinds, targets, queries } = scope;
  const objects = new Map<string, KubeObject>();
  const unselected = new Set<string>();
  const unread = new Set<string>();
  const select = (query: Query): readonly KubeObject[] => {
    const found = evidence.select<KubeObject>(query, query.namespace, query.labels, true);
    if (!found) unread.add(groupKindOf(query));
    return found ?? [];
  };
  const matches = parseSelector(labels);
  for (const kind of [...WORKLOAD_KINDS, CRON_JOB, POD, ...POINTING_KINDS, ...customKinds]) {
    const terms = pointsAtWorkloads(kind) ? [] : [labels || [], kind === POD ? WITHOUT_CONTROLLER : []].flat();
    for (const object of select({ ...kind, namespace, labels: terms.join() })) {
      if (isMadeByController(object)) continue;
      const key = keyOfObject(object);
      objects.set(key, object);
      if (!matches(object.metadata.labels) || (pointsAtWorkloads(kind) && controllerOf(object))) unselected.add(key);
    }
  }
  const named = targets.flatMap(({ ref }) => {
    const object = evidence.find(ref, ref.namespace, ref.name);
    if (object === undefined) unread.add(keyOf(ref));
    return object ?? [];
  });
  for (const object of [...named, ...queries.flatMap(select)]) {
    objects.set(keyOfObject(object), object);
    unselected.delete(keyOfObject(object));
  }
  return { objects, unselected, unread };
}

/** `kubectl create job --from` also makes the CronJob the owner, but annotates the Job (kubectl `pkg/cmd/create`). */
function isMadeByController(object: KubeObject): boolean {
  const owner = controllerOf(object);
  if (isKind(object, POD)) return owner !== undefined;
  const isManual = object.metadata.annotations?.['cronjob.kubernetes.io/instantiate'] !== undefined;
  return isKind(object, JOB) && owner?.kind === CRON_JOB.kind && !isManual;
}
