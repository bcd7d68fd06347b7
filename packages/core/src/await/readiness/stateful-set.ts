import { POD, type Pod, type StatefulSet, templateOf } from '../../model/kinds.js';
import { isLive } from '../../model/pod.js';
import { selectorText } from '../../model/selector.js';
import { count } from '../../model/text.js';
import type { Evidence } from '../snapshot/evidence.js';
import { awaitingDeletion, historyOf, revisionHashOf, templateIn } from './history.js';
import { availableOfRevision, judgeReplicas } from './replicas.js';
import {
  type Context,
  hasObserved,
  type MinReady,
  NOT_OBSERVED,
  progressing,
  type Rollout,
  ready,
  type Verdict,
} from './verdict.js';

/** Under `Recreate` the controller deletes every old pod, ready or not, before it creates any. */
export function recreatesPods({ spec }: StatefulSet): boolean {
  return spec?.updateStrategy?.type === 'Recreate';
}

function partitionOf(set: StatefulSet): number {
  const { spec } = set;
  return recreatesPods(set) ? 0 : Math.min(spec?.updateStrategy?.rollingUpdate?.partition ?? 0, spec?.replicas ?? 1);
}

/** A pod's index in its set, counted from the start ordinal, as the partition is. */
export function indexIn({ spec }: StatefulSet, pod: Pod): number {
  return Number(/\d+$/.exec(pod.metadata.name)?.[0]) - (spec?.ordinals?.start ?? 0);
}

function isHeldBack(set: StatefulSet, pod: Pod): boolean {
  const index = indexIn(set, pod);
  return index >= 0 && index < partitionOf(set);
}

/** Whether only new pods count. That is so under `--min-ready`, unless the partition allows no new pod. */
function countsNewPodsOnly(set: StatefulSet, minReady: MinReady | undefined): boolean {
  return minReady !== undefined && partitionOf(set) < (set.spec?.replicas ?? 1);
}

export function statefulSetRollout(set: StatefulSet, evidence: Evidence, minReady?: MinReady): Rollout {
  const { metadata, spec, status } = set;
  const podsOf = evidence.owned(POD, metadata.namespace, selectorText(spec?.selector));
  // Until the controller has observed the change, `updateRevision` is still the previous revision.
  const pods = hasObserved(status, metadata) ? (podsOf?.(set) ?? []) : [];
  // A pod below the partition is meant to keep its revision.
  const isAwaited = (pod: Pod): boolean => revisionHashOf(pod) === status?.updateRevision || isHeldBack(set, pod);
  const old = pods.filter((pod) => !isAwaited(pod));
  const heldBack = pods.filter((pod) => isHeldBack(set, pod) && revisionHashOf(pod) !== status?.updateRevision);
  const uncounted = new Set(countsNewPodsOnly(set, minReady) ? heldBack : []);
  const isUpdate = (name: string): boolean => name === status?.updateRevision;
  return {
    workload: set,
    id: status?.updateRevision ?? '',
    seesPods: Boolean(podsOf),
    current: pods.filter((pod) => isAwaited(pod) && !uncounted.has(pod)),
    heldBack,
    old,
    creator: (status?.replicas ?? 0) < (spec?.replicas ?? 1) ? set : undefined,
    revision: () => historyOf(set, evidence).find((each) => isUpdate(each.metadata.name))?.revision,
    previous: () =>
      old[0] ? templateOf(old[0]) : templateIn(historyOf(set, evidence).find((each) => !isUpdate(each.metadata.name))),
  };
}

export function judgeStatefulSet(set: StatefulSet, { minReady }: Context, rollout: Rollout): Verdict {
  const { metadata, spec, status } = set;
  if (!hasObserved(status, metadata)) return NOT_OBSERVED;
  const { replicas: total = 0, updatedReplicas = 0, readyReplicas = 0 } = status ?? {};
  const availableReplicas = status?.availableReplicas ?? (spec?.minReadySeconds ? 0 : readyReplicas);
  const desired = spec?.replicas ?? 1;
  const partition = partitionOf(set);
  const heldBack = Math.min(partition, Math.max(0, total - updatedReplicas));
  const updated = updatedReplicas + heldBack;
  const old = Math.max(0, total - updated);
  const kept = countsNewPodsOnly(set, minReady) ? heldBack : 0;
  const notNew = { ...rollout, old: [...rollout.old, ...((kept > 0 && rollout.heldBack) || [])] };
  const available = Math.min(updated - kept, availableOfRevision(availableReplicas, old + kept, notNew));
  const verdict = judgeReplicas({ desired: desired - kept, updated: updated - kept, available, old }, minReady);
  const outdated = rollout.old.filter(isLive);

  if (verdict.state !== 'ready') {
    // If a pod is terminating, missing or starting, someone has just deleted one, and the controller is still working.
    const isIdle = total === desired && available === updated - kept && outdated.length === rollout.old.length;
    const isOnDelete = spec?.updateStrategy?.type === 'OnDelete';
    return isOnDelete && old > 0 && isIdle ? awaitingDeletion(set, verdict, outdated) : verdict;
  }
  // The status counts updated pods on both sides of the partition, so the wrong pods can make the count look complete.
  if (outdated.length > 0 && minReady === undefined) {
    return progressing('Updating', `${count(outdated.length, 'pod')} yet to be updated`, {
      replicas: verdict.replicas,
    });
  }
  if (heldBack === 0) return verdict;
  const warnings = [`the partition keeps ${count(heldBack, 'pod')} on an earlier revision`];
  return ready(verdict.message, { replicas: verdict.replicas, warnings });
}
