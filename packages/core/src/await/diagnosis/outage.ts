import { conditionOf } from '../../model/conditions.js';
import { valueAt } from '../../model/json.js';
import { DAEMON_SET, DEPLOYMENT, isKind, type Pod, STATEFUL_SET, timeOf, timestampOf } from '../../model/kinds.js';
import type { KubeObject } from '../../model/object.js';
import { isLive, isReady } from '../../model/pod.js';
import type { Outage } from '../../model/report.js';
import { REACTION_MS, specWrittenAt } from '../../model/writes.js';
import type { Rollout, Verdict } from '../readiness/verdict.js';
import type { Evidence } from '../snapshot/evidence.js';
import { hasAlwaysCrashed, lostReadinessAt } from './lost-readiness.js';

/** A DaemonSet's update first waits for the old pod to stop, and leaves no other trace that it is one. */
const DAEMON_UPDATE_MS = 120_000;

/** Whether a workload that lacks pods had them before. Nothing records that, so it is told from the timestamps. */
export function outageOf(rollout: Rollout, { replicas }: Verdict, evidence: Evidence): Outage | undefined {
  if (!replicas || replicas.available >= replicas.desired || replicas.old > 0 || !hasRolledOut(rollout))
    return undefined;
  const isTotal = replicas.available === 0;
  const lost = rollout.current
    .filter((pod) => isLive(pod) && !isReady(pod))
    .flatMap((pod) => lostReadinessAt(pod, evidence) ?? []);
  const since = lost.length > 0 ? (isTotal ? Math.max : Math.min)(...lost) : lostPodsAt(rollout, isTotal);
  return since ? { since: timestampOf(since), extent: isTotal ? 'total' : 'partial' } : undefined;
}

/** A Deployment keeps this reason until its template changes (`deployment/progress.go`). */
export function hasRolledOut({ workload, replicaSet }: Rollout): boolean {
  if (isKind(workload, STATEFUL_SET)) return workload.status?.currentRevision === workload.status?.updateRevision;
  if (!isKind(workload, DEPLOYMENT)) return isKind(workload, DAEMON_SET);
  const { reason, message = '' } = conditionOf(workload, 'Progressing', 'True') ?? {};
  return reason === 'NewReplicaSetAvailable' && (!replicaSet || message.includes(`"${replicaSet.metadata.name}"`));
}

/** Pods that are missing, or new, though nobody has asked for more or for others. */
function lostPodsAt(rollout: Rollout, isTotal: boolean): number | undefined {
  const { workload, replicaSet = workload, current, previous } = rollout;
  const pods = current.filter(isLive);
  const oldestAt = Math.min(...pods.map(createdAt));
  // Such pods end a rollout by being ready for a moment, and then move the Deployment's conditions with each run.
  const isCrashing = pods.length > 0 && pods.every(hasAlwaysCrashed);
  if (isKind(workload, DEPLOYMENT) && isCrashing)
    return previous?.() || oldestAt > specWrittenAt(replicaSet) + REACTION_MS ? oldestAt : undefined;
  if (isKind(workload, DEPLOYMENT)) {
    const { time: since = 0 } =
      conditionOf(workload, 'Available', 'False') ?? conditionOf(workload, 'ReplicaFailure', 'True') ?? {};
    // It has rolled out, and at the first generation that was with these very replicas.
    const isLoss = workload.metadata.generation === 1 || since > specWrittenAt(replicaSet) + REACTION_MS;
    return (isLoss && since) || (isTotal ? undefined : replacedAt(pods, specWrittenAt(replicaSet)));
  }
  if (!isTotal) return isKind(workload, STATEFUL_SET) ? replacedAt(pods, lastTurnAt(workload, pods)) : undefined;
  const isUpdated = isKind(workload, DAEMON_SET) && workload.metadata.generation !== 1;
  const isReplacement = oldestAt > specWrittenAt(workload) + (isUpdated ? DAEMON_UPDATE_MS : REACTION_MS);
  return isReplacement && Number.isFinite(oldestAt) ? oldestAt : undefined;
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
