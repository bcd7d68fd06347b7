import { conditionOf } from '../../model/conditions.js';
import { valueAt } from '../../model/json.js';
import { DAEMON_SET, DEPLOYMENT, isKind, type Pod, STATEFUL_SET, timeOf, timestampOf } from '../../model/kinds.js';
import type { KubeObject } from '../../model/object.js';
import { isLive, isReady } from '../../model/pod.js';
import type { Outage, PodCounts } from '../../model/report.js';
import { REACTION_MS, specWrittenAt, statusWrittenAt } from '../../model/writes.js';
import { historyOf } from '../readiness/history.js';
import type { Rollout, Verdict } from '../readiness/verdict.js';
import type { Evidence } from '../snapshot/evidence.js';
import { beganToFailAt, hasAlwaysCrashed, lastReadyAt } from './lost-readiness.js';

/** A DaemonSet's update first waits for the old pod to stop, and leaves no other trace that it is one. */
const DAEMON_UPDATE_MS = 120_000;

/** Whether a workload that lacks pods had them before. Nothing records that, so it is told from the timestamps. */
export function outageOf(rollout: Rollout, { replicas }: Verdict, evidence: Evidence): Outage | undefined {
  if (!replicas || replicas.available >= replicas.desired || replicas.old > 0 || !hasRolledOut(rollout))
    return undefined;
  const isTotal = replicas.available === 0;
  const unready = rollout.current.filter((pod) => isLive(pod) && !isReady(pod));
  const failures = unready.flatMap((pod) => beganToFailAt(pod, evidence) ?? []);
  const beganAt = failures.length > 0 ? Math.min(...failures) : lostPodsAt(rollout, replicas, evidence);
  if (!beganAt) return undefined;
  const since = Math.max(beganAt, isTotal ? lastServedAt(rollout, replicas.desired) : lastWholeAt(unready));
  return {
    since: timestampOf(since),
    ...(beganAt < since - REACTION_MS && { failingSince: timestampOf(beganAt) }),
    extent: isTotal ? 'total' : 'partial',
  };
}

/** The latest time at which any pod may have been ready. */
function lastServedAt({ workload, replicaSet, current, old }: Rollout, desired: number): number {
  const times = [...current, ...old].flatMap((pod) => lastReadyAt(pod) ?? []);
  const unavailableAt = conditionOf(workload, 'Available', 'False')?.time;
  // With more replicas, this condition dates from the first loss and not the last.
  if (desired === 1 && unavailableAt) return Math.max(unavailableAt, ...times);
  // A pod that has gone may have served until its successor was made or, if none was, until it was last counted.
  const pods = current.filter(isLive);
  const askedAt = specWrittenAt(replicaSet ?? workload);
  const successors = pods.map(createdAt).filter((at) => Math.abs(at - askedAt) > REACTION_MS);
  const countedAt = replicaSet && pods.length < desired ? statusWrittenAt(replicaSet) : 0;
  return Math.max(countedAt, ...successors, ...times);
}

/** The latest time at which these pods may all have been ready. */
function lastWholeAt(unready: readonly Pod[]): number {
  return unready.length > 0 ? Math.min(...unready.map((pod) => lastReadyAt(pod) ?? 0)) : 0;
}

/** A Deployment keeps this reason until its template changes (`deployment/progress.go`). */
export function hasRolledOut({ workload, replicaSet }: Rollout): boolean {
  if (isKind(workload, STATEFUL_SET)) return workload.status?.currentRevision === workload.status?.updateRevision;
  if (!isKind(workload, DEPLOYMENT)) return isKind(workload, DAEMON_SET);
  const { reason, message = '' } = conditionOf(workload, 'Progressing', 'True') ?? {};
  return reason === 'NewReplicaSetAvailable' && (!replicaSet || message.includes(`"${replicaSet.metadata.name}"`));
}

/** Pods that are missing, or new, though nobody has asked for more or for others. */
function lostPodsAt(rollout: Rollout, { desired, available }: PodCounts, evidence: Evidence): number | undefined {
  const isTotal = available === 0;
  const { workload, replicaSet = workload, current } = rollout;
  const pods = current.filter(isLive);
  const crashing = pods.filter((pod) => hasAlwaysCrashed(pod, evidence));
  const areOthersWell = pods.every((pod) => isReady(pod) || crashing.includes(pod));
  // Such pods end a rollout by being ready for a moment, and then move the Deployment's conditions with each run.
  if (crashing.length > 0 && areOthersWell && (isTotal || pods.length >= desired))
    return crashingSince(rollout, crashing, evidence);
  if (isKind(workload, DEPLOYMENT)) {
    const { time: since = 0 } =
      conditionOf(workload, 'Available', 'False') ?? conditionOf(workload, 'ReplicaFailure', 'True') ?? {};
    // It has rolled out, and at the first generation that was with these very replicas.
    const isLoss = workload.metadata.generation === 1 || since > specWrittenAt(replicaSet) + REACTION_MS;
    return (isLoss && since) || (isTotal ? undefined : replacedAt(pods, specWrittenAt(replicaSet)));
  }
  if (!isTotal) return isKind(workload, STATEFUL_SET) ? replacedAt(pods, lastTurnAt(workload, pods)) : undefined;
  const oldestAt = Math.min(...pods.map(createdAt));
  return Number.isFinite(oldestAt) && cameUnasked(oldestAt, rollout, evidence) ? oldestAt : undefined;
}

/** Pods that have never worked are a loss only if they took the place of others. Those of a first install did not. */
function crashingSince(rollout: Rollout, crashing: readonly Pod[], evidence: Evidence): number | undefined {
  const { workload, current, previous } = rollout;
  const oldestAt = Math.min(...crashing.map(createdAt));
  const turnAt = isKind(workload, STATEFUL_SET) ? lastTurnAt(workload, current.filter(isLive)) : 0;
  if (oldestAt > turnAt + REACTION_MS && cameUnasked(oldestAt, rollout, evidence)) return oldestAt;
  // A DaemonSet's status does not tell whether its update got as far as a ready pod.
  const hasTakenOver = !isKind(workload, DAEMON_SET) || crashing.some(lastReadyAt);
  return hasTakenOver && previous?.() ? oldestAt : undefined;
}

/** Whether a pod that was made at this time is too late to be the controller's answer to the spec. */
function cameUnasked(madeAt: number, { workload, replicaSet = workload }: Rollout, evidence: Evidence): boolean {
  const isUpdated = isKind(workload, DAEMON_SET) && workload.metadata.generation !== 1;
  if (madeAt <= specWrittenAt(replicaSet) + (isUpdated ? DAEMON_UPDATE_MS : REACTION_MS)) return false;
  if (!isKind(workload, STATEFUL_SET) && !isKind(workload, DAEMON_SET)) return true;
  // A busy controller may be late, and its revision shows when it began.
  return madeAt > timeOf(historyOf(workload, evidence)[0]?.metadata.creationTimestamp) + REACTION_MS;
}

/** The birth of the first pod that is not ready and that came after all had been asked for. */
function replacedAt(pods: readonly Pod[], askedAt: number): number | undefined {
  const births = pods.filter((pod) => !isReady(pod)).map(createdAt);
  return births.filter((at) => at > askedAt + REACTION_MS).sort((a, b) => a - b)[0];
}

/** A StatefulSet makes each pod when the one before is available. */
function lastTurnAt(workload: KubeObject, pods: readonly Pod[]): number {
  const minReadyMs = Number(valueAt(workload, 'spec', 'minReadySeconds') ?? 0) * 1000;
  const readyAt = pods.map((pod) => conditionOf(pod, 'Ready', 'True')?.time ?? 0);
  return Math.max(specWrittenAt(workload), ...readyAt.map((at) => at + minReadyMs));
}

function createdAt({ metadata }: Pod): number {
  return timeOf(metadata.creationTimestamp);
}
