import type { Clock } from '../../model/clock.js';
import type { Finding } from '../../model/finding.js';
import { describeHint } from '../../model/hint.js';
import { DAEMON_SET, DEPLOYMENT, type Deployment, isKind, timeOf } from '../../model/kinds.js';
import type { KubeObject } from '../../model/object.js';
import { isLive, isReady } from '../../model/pod.js';
import { isAvailable } from '../readiness/pod.js';
import type { Rollout } from '../readiness/verdict.js';
import type { Evidence } from '../snapshot/evidence.js';
import { autoscalerAnswer } from './autoscaler.js';
import { conflictOf } from './old-pod-conflict.js';

export const STOP_OLD_PODS_FIRST =
  'Let the old pods stop first, which causes downtime: set strategy.type to Recreate, or its maxUnavailable to 100%';
const STOP_OLD_DAEMON_FIRST =
  'Let the old pod stop first: set updateStrategy.rollingUpdate to maxSurge: 0, maxUnavailable: 1';

/**
 * Detects a deadlock: the new pods need something that an old pod holds, and no old pod stops until a new one is
 * available.
 */
export function deadlockFinding(rollout: Rollout, evidence: Evidence, clock: Clock): Finding | undefined {
  const { workload, current } = rollout;
  if (!isKind(workload, DEPLOYMENT) && !isKind(workload, DAEMON_SET)) return undefined;
  const old = rollout.old.filter(isLive);
  if (old.length === 0 || rollout.old.some(({ metadata }) => metadata.deletionTimestamp)) return undefined;
  // It is a deadlock only if every unavailable new pod conflicts. Any other would become available and let an old pod
  // stop.
  const waiting = current.filter((pod) => isLive(pod) && !isAvailable(pod, workload, clock));
  const conflictAt = (index: number) =>
    waiting[index] && conflictOf({ pod: waiting[index], rollout, evidence, clock }, old);
  const first = waiting[0];
  const conflict = conflictAt(0);
  if (!first || !conflict || !waiting.every((_, index) => conflictAt(index))) return undefined;

  const finding = (isCertain: boolean, advice: string): Finding => ({
    reason: 'ConflictsWithOldPod',
    severity: isCertain ? 'stuck' : 'slow',
    message: `the new pod cannot start, since an old pod ${conflict.clause}.\nThe rollout stops no old pod until a new one is available.`,
    pods: waiting.map(({ metadata }) => metadata.name),
    advice,
    hint: describeHint(first),
    since: timeOf(first.metadata.creationTimestamp),
  });
  const remedy = stopOldPodsAdvice(workload);
  if (isKind(workload, DAEMON_SET)) {
    // A DaemonSet's pod is tied to one node, so another node cannot help. Blame an old pod only if every node has one.
    const available = current.filter((pod) => isLive(pod) && isAvailable(pod, workload, clock));
    const isOnEveryNode =
      old.filter(isReady).length + available.length >= (workload.status?.desiredNumberScheduled ?? 0);
    return isOnEveryNode && remedy ? finding(true, remedy) : undefined;
  }
  if (conflict.isVolume) return remedy ? finding(true, remedy) : undefined;
  if (workload.spec?.strategy?.type === 'Recreate') return undefined;
  // One more node would end this deadlock, so it is only `slow`, and is not reported if a node is coming.
  if (maxUnavailableOf(workload) > 0 || autoscalerAnswer(first, evidence, clock).isNodeComing) return undefined;
  return finding(false, 'Add a node, or let an old pod stop first: set strategy.rollingUpdate.maxUnavailable to 1');
}

/** Advice on how to let old pods stop first, or `undefined` if the update strategy already allows that. */
export function stopOldPodsAdvice(workload: KubeObject): string | undefined {
  if (isKind(workload, DAEMON_SET))
    return Number.parseInt(String(workload.spec?.updateStrategy?.rollingUpdate?.maxSurge), 10) > 0
      ? STOP_OLD_DAEMON_FIRST
      : undefined;
  if (!isKind(workload, DEPLOYMENT) || workload.spec?.strategy?.type === 'Recreate') return undefined;
  return maxUnavailableOf(workload) < (workload.spec?.replicas ?? 1) ? STOP_OLD_PODS_FIRST : undefined;
}

/**
 * A Deployment's effective maxUnavailable. A percentage rounds down, so the default is 0 for up to three replicas
 * (`deployment/util/deployment_util.go`).
 */
export function maxUnavailableOf({ spec }: Deployment): number {
  const { maxSurge = '25%', maxUnavailable = '25%' } = spec?.strategy?.rollingUpdate ?? {};
  const scaled = (value: number | string): number =>
    typeof value === 'number' ? value : (Number.parseInt(value, 10) * (spec?.replicas ?? 1)) / 100;
  return Math.floor(scaled(maxUnavailable)) || Number(scaled(maxSurge) === 0);
}
