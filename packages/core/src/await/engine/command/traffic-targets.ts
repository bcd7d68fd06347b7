// Finds the Services, Ingresses and routes that reached pods before the command, and that it may have cut off.

import { sameJson, valueAt } from '../../../model/json.js';
import { isKind, POD, runsToCompletion, SERVICE, templateOf } from '../../../model/kinds.js';
import { groupBy } from '../../../model/multimap.js';
import { type KubeObject, keyOf, keyOfObject, refOf } from '../../../model/object.js';
import { isReady } from '../../../model/pod.js';
import { backendFault, backendIdOf, backendRefsOf } from '../../links/backends.js';
import { workingPortsOf } from '../../links/cut-off.js';
import { candidatesIn, hasLabelsOf, type Service, selectsByLabel } from '../../links/selection.js';
import type { Target } from '../target.js';
import type { ObjectHistory } from './changes.js';
import { pointsAtWorkloads } from './scope.js';

interface Backend {
  /** The workloads whose ready pods the Service reached. */
  readonly reached: readonly KubeObject[];
  /** The command has changed the Service, or a workload behind it. */
  readonly isAffected: boolean;
  /** The command deleted those workloads or scaled them to zero, so the Service is meant to reach nothing. */
  readonly isRetired: boolean;
}

/** The targets that must still reach pods after the command, each with the ports or backends to check. */
export function trafficTargets(histories: ReadonlyMap<string, ObjectHistory>): readonly Target[] {
  const all = [...histories.values()];
  const workloads = groupBy(
    all.filter(({ last }) => templateOf(last) && !runsToCompletion(last)),
    ({ last }) => last.metadata.namespace,
  );
  const backends = new Map<string, Backend>();
  for (const [key, history] of histories) {
    const backend = backendOf(history, workloads.get(history.last.metadata.namespace) ?? []);
    if (backend) backends.set(key, backend);
  }
  return all.flatMap((history): readonly Target[] => {
    const { before, last, isChanged, isDeleted } = history;
    if (!before || isDeleted || !pointsAtWorkloads(last)) return [];
    const parts = isKind(last, SERVICE)
      ? portsToCheck(before as Service, last, backends.get(keyOfObject(last)))
      : backendsToCheck(before, history, histories, backends);
    return parts ? [{ ref: refOf(last), isBystander: !isChanged, mustReach: { parts, leaving: [], after: [] } }] : [];
  });
}

/**
 * What the command did to a Service's workloads. Returns `undefined` unless this is a Service that reached ready pods.
 */
function backendOf(
  { before, last, isChanged, isDeleted }: ObjectHistory,
  workloads: readonly ObjectHistory[],
): Backend | undefined {
  if (!before || !isKind(before, SERVICE) || !selectsByLabel(before)) return undefined;
  const behind = workloads.filter((each) => each.before && hadReadyPod(each.before) && isSelected(before, each.before));
  if (behind.length === 0) return undefined;
  const hasNewWorkload = workloads.some((each) => !each.before && !each.isDeleted);
  const isIdle = (each: ObjectHistory): boolean =>
    each.isDeleted ? !hasNewWorkload || isDeleted : valueAt(each.last, 'spec', 'replicas') === 0;
  return {
    reached: behind.flatMap((each) => each.before ?? []),
    isAffected: isChanged || isDeleted || behind.some((each) => each.isChanged || each.isDeleted),
    isRetired: sameJson(before.spec?.selector, valueAt(last, 'spec', 'selector')) && behind.every(isIdle),
  };
}

function hadReadyPod(workload: KubeObject): boolean {
  if (isKind(workload, POD)) return isReady(workload);
  return Boolean(valueAt(workload, 'status', 'readyReplicas') ?? valueAt(workload, 'status', 'numberReady'));
}

function isSelected(service: Service, workload: KubeObject): boolean {
  return candidatesIn([workload]).some((candidate) => hasLabelsOf(service, candidate));
}

function portsToCheck(live: Service, after: Service, backend: Backend | undefined): readonly string[] | undefined {
  if (!backend?.isAffected || backend.isRetired || !selectsByLabel(after)) return undefined;
  return workingPortsOf({ live, after }, candidatesIn(backend.reached)).map(String);
}

/** The IDs of the backends that now serve a path that worked before the command. */
function backendsToCheck(
  before: KubeObject,
  { last, isChanged }: ObjectHistory,
  histories: ReadonlyMap<string, ObjectHistory>,
  backends: ReadonlyMap<string, Backend>,
): readonly string[] | undefined {
  const worked = backendRefsOf(before).filter((pointer) => {
    const backend = backends.get(keyOf(pointer.ref));
    const service = histories.get(keyOf(pointer.ref))?.before ?? null;
    return backend && (isChanged || backend.isAffected) && !backendFault(pointer, service, before);
  });
  const parts = backendRefsOf(last)
    .filter(({ ref, path }) => worked.some((each) => each.path === path) && !backends.get(keyOf(ref))?.isRetired)
    .map(backendIdOf);
  return parts.length > 0 ? parts : undefined;
}
