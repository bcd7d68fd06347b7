import { conditionOf } from '../../model/conditions.js';
import { valueAt } from '../../model/json.js';
import { DAEMON_SET, DEPLOYMENT, isKind, type Pod, STATEFUL_SET, timeOf, timestampOf } from '../../model/kinds.js';
import { CONTROLLER_REACTION_MS, specWrittenAt, statusWrittenAt } from '../../model/managed-fields.js';
import type { KubeObject } from '../../model/object.js';
import { isLive, isReady } from '../../model/pod.js';
import type { Outage, PodCounts } from '../../model/report.js';
import { historyOf } from '../readiness/history.js';
import { createdAt } from '../readiness/pod.js';
import type { Rollout, Verdict } from '../readiness/verdict.js';
import type { Evidence } from '../snapshot/evidence.js';
import { beganToFailAt, hasAlwaysCrashed, lastReadyAt } from './lost-readiness.js';

/**
 * A DaemonSet's update creates a pod only after the old one has stopped, so a pod this soon after a write is part of
 * the update.
 */
const DAEMON_UPDATE_MS = 120_000;

/**
 * Detects an outage: a workload that had its pods and has lost some or all. Kubernetes does not record that, so it is
 * inferred from timestamps.
 */
export function outageOf(rollout: Rollout, { replicas }: Verdict, evidence: Evidence): Outage | undefined {
  if (!replicas || replicas.available >= replicas.desired || replicas.old > 0 || !hasRolledOut(rollout))
    return undefined;
  const isTotal = replicas.available === 0;
  const unready = rollout.current.filter((pod) => isLive(pod) && !isReady(pod));
  const failures = unready.flatMap((pod) => beganToFailAt(pod, evidence) ?? []);
  const beganAt = failures.length > 0 ? Math.min(...failures) : lostPodsAt(rollout, replicas, evidence);
  if (!beganAt) return undefined;
  const since = Math.max(beganAt, isTotal ? lastServedAt(rollout, replicas.desired) : lastAllReadyAt(unready));
  return {
    since: timestampOf(since),
    ...(beganAt < since - CONTROLLER_REACTION_MS && { failingSince: timestampOf(beganAt) }),
    extent: isTotal ? 'total' : 'partial',
  };
}

/** The latest time at which any pod may have been ready. */
function lastServedAt({ workload, replicaSet, current, old }: Rollout, desired: number): number {
  const times = [...current, ...old].flatMap((pod) => lastReadyAt(pod) ?? []);
  const unavailableAt = conditionOf(workload, 'Available', 'False')?.time;
  // With more than one replica, this condition dates from the loss of the first pod, not the last.
  if (desired === 1 && unavailableAt) return Math.max(unavailableAt, ...times);
  // A deleted pod may have served until its replacement was created or, if there is none, until the status last
  // changed.
  const pods = current.filter(isLive);
  const askedAt = specWrittenAt(replicaSet ?? workload);
  const replacements = pods.map(createdAt).filter((at) => Math.abs(at - askedAt) > CONTROLLER_REACTION_MS);
  const countedAt = replicaSet && pods.length < desired ? statusWrittenAt(replicaSet) : 0;
  return Math.max(countedAt, ...replacements, ...times);
}

/** The latest time at which all of these pods may have been ready together. */
function lastAllReadyAt(unready: readonly Pod[]): number {
  return unready.length > 0 ? Math.min(...unready.map((pod) => lastReadyAt(pod) ?? 0)) : 0;
}

/**
 * Whether the workload finished its last rollout. A Deployment keeps the reason NewReplicaSetAvailable until its
 * template changes (`deployment/progress.go`).
 */
export function hasRolledOut({ workload, replicaSet }: Rollout): boolean {
  if (isKind(workload, STATEFUL_SET)) return workload.status?.currentRevision === workload.status?.updateRevision;
  if (!isKind(workload, DEPLOYMENT)) return isKind(workload, DAEMON_SET);
  const { reason, message = '' } = conditionOf(workload, 'Progressing', 'True') ?? {};
  return reason === 'NewReplicaSetAvailable' && (!replicaSet || message.includes(`"${replicaSet.metadata.name}"`));
}

/** When the workload lost pods, judging by pods that are missing or new although its spec did not change. */
function lostPodsAt(rollout: Rollout, { desired, available }: PodCounts, evidence: Evidence): number | undefined {
  const isTotal = available === 0;
  const { workload, replicaSet = workload, current } = rollout;
  const pods = current.filter(isLive);
  const crashing = pods.filter((pod) => hasAlwaysCrashed(pod, evidence));
  const areOthersReady = pods.every((pod) => isReady(pod) || crashing.includes(pod));
  // A pod that has always crashed can complete a rollout by being ready for a moment, and then changes the Deployment's
  // conditions with every run. Those conditions cannot date the loss.
  if (crashing.length > 0 && areOthersReady && (isTotal || pods.length >= desired))
    return crashingSince(rollout, crashing, evidence);
  if (isKind(workload, DEPLOYMENT)) {
    const { time: since = 0 } =
      conditionOf(workload, 'Available', 'False') ?? conditionOf(workload, 'ReplicaFailure', 'True') ?? {};
    // The rollout finished, and at generation 1 it must have finished with this replica count.
    const isLoss = workload.metadata.generation === 1 || since > specWrittenAt(replicaSet) + CONTROLLER_REACTION_MS;
    return (isLoss && since) || (isTotal ? undefined : replacedAt(pods, specWrittenAt(replicaSet)));
  }
  if (!isTotal) return isKind(workload, STATEFUL_SET) ? replacedAt(pods, lastCreationDueAt(workload, pods)) : undefined;
  const oldestAt = Math.min(...pods.map(createdAt));
  return Number.isFinite(oldestAt) && isUnrelatedToSpecChange(oldestAt, rollout, evidence) ? oldestAt : undefined;
}

/**
 * When pods that have never worked replaced working ones. The pods of a first install replaced none, and are no outage.
 */
function crashingSince(rollout: Rollout, crashing: readonly Pod[], evidence: Evidence): number | undefined {
  const { workload, current, previous } = rollout;
  const oldestAt = Math.min(...crashing.map(createdAt));
  const dueAt = isKind(workload, STATEFUL_SET) ? lastCreationDueAt(workload, current.filter(isLive)) : 0;
  if (oldestAt > dueAt + CONTROLLER_REACTION_MS && isUnrelatedToSpecChange(oldestAt, rollout, evidence))
    return oldestAt;
  // A DaemonSet's status does not show whether its update ever produced a ready pod, so check the pods.
  const hasTakenOver = !isKind(workload, DAEMON_SET) || crashing.some(lastReadyAt);
  return hasTakenOver && previous?.() ? oldestAt : undefined;
}

/** Whether a pod created at `madeAt` came too late to be the controller's response to the last change of the spec. */
function isUnrelatedToSpecChange(
  madeAt: number,
  { workload, replicaSet = workload }: Rollout,
  evidence: Evidence,
): boolean {
  const isUpdated = isKind(workload, DAEMON_SET) && workload.metadata.generation !== 1;
  if (madeAt <= specWrittenAt(replicaSet) + (isUpdated ? DAEMON_UPDATE_MS : CONTROLLER_REACTION_MS)) return false;
  if (!isKind(workload, STATEFUL_SET) && !isKind(workload, DAEMON_SET)) return true;
  // A busy controller may be late, so measure from when it created its latest revision.
  return madeAt > timeOf(historyOf(workload, evidence)[0]?.metadata.creationTimestamp) + CONTROLLER_REACTION_MS;
}

/** The creation time of the first unready pod that was created well after `askedAt`, and so replaced another. */
function replacedAt(pods: readonly Pod[], askedAt: number): number | undefined {
  const creationTimes = pods.filter((pod) => !isReady(pod)).map(createdAt);
  return creationTimes.filter((at) => at > askedAt + CONTROLLER_REACTION_MS).sort((a, b) => a - b)[0];
}

/**
 * The latest time at which a StatefulSet was due to create a pod. It creates each one when the previous one is
 * available.
 */
function lastCreationDueAt(workload: KubeObject, pods: readonly Pod[]): number {
  const minReadyMs = Number(valueAt(workload, 'spec', 'minReadySeconds') ?? 0) * 1000;
  const readyAt = pods.map((pod) => conditionOf(pod, 'Ready', 'True')?.time ?? 0);
  return Math.max(specWrittenAt(workload), ...readyAt.map((at) => at + minReadyMs));
}
