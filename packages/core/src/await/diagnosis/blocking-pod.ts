import type { Clock } from '../../model/clock.js';
import type { Finding } from '../../model/finding.js';
import { hintFor } from '../../model/hint.js';
import { isKind, type Pod, STATEFUL_SET } from '../../model/kinds.js';
import { isLive, isReady } from '../../model/pod.js';
import { titleOf } from '../../model/reasons.js';
import { revisionHashOf } from '../readiness/history.js';
import { isAvailable } from '../readiness/pod.js';
import { indexIn, recreatesPods } from '../readiness/stateful-set.js';
import type { Rollout } from '../readiness/verdict.js';
import type { PodFinding } from './pod-finding.js';

/**
 * The unready old pods that block a StatefulSet's update. The controller replaces no pod while one is unready, even if
 * the new template would fix that pod (`statefulset/stateful_set_control.go`). With the Parallel policy it works from
 * the highest ordinal down, so a broken pod does not block while others are still being replaced.
 */
export function blockingPods({ workload, current, old }: Rollout, clock: Clock): readonly Pod[] {
  if (!isKind(workload, STATEFUL_SET) || recreatesPods(workload)) return [];
  const broken = old.filter((pod) => isLive(pod) && !isReady(pod));
  if (broken.length === 0 || workload.spec?.podManagementPolicy !== 'Parallel') return broken;
  const isReplacing =
    current.length + old.length < (workload.spec.replicas ?? 1) ||
    !current.every((pod) => isAvailable(pod, workload, clock)) ||
    !old.every(isLive);
  return isReplacing ? [] : broken;
}

/** Restates an old pod's finding as the reason why the StatefulSet's update is blocked. */
export function blockedBy(pod: Pod, finding: PodFinding, rollout: Rollout): PodFinding {
  const { metadata } = pod;
  return {
    ...finding,
    reason: 'BlockedByOldPod',
    severity: finding.severity === 'slow' ? 'slow' : 'stuck',
    message: `${metadata.name} runs an older revision and is not replaced while it is unready.\n${titleOf(finding.reason)}: ${finding.message}`,
    advice: wouldReturnUnchanged(pod, rollout)
      ? 'Set updateStrategy.rollingUpdate.partition to 0, or the pod is re-created from its old revision. Then delete the pod'
      : 'The new template has not been tried on it. Delete the pod to unblock the rollout',
    hint: hintFor('delete', 'pod', metadata),
    graceKey: `old ${metadata.name}`,
    isCrash: false,
  };
}

/**
 * Whether the pod would be re-created from its old revision. With no `rollingUpdate` block, the controller uses its
 * count of old pods as the partition (`stateful_set_utils.go`).
 */
function wouldReturnUnchanged(pod: Pod, { workload }: Rollout): boolean {
  if (!isKind(workload, STATEFUL_SET)) return false;
  const { spec, status } = workload;
  if (spec?.updateStrategy?.type !== 'RollingUpdate' || spec.updateStrategy.rollingUpdate) return false;
  const index = indexIn(workload, pod);
  return revisionHashOf(pod) === status?.currentRevision && index < (status?.currentReplicas ?? 0) - 1;
}

/** Tells the user that a StatefulSet's broken pod must be deleted too, or it would block the fix or the rollback. */
export function withDeletionNotice(finding: Finding, { workload }: Rollout): Finding {
  const { reason, severity, pods = [], message } = finding;
  if (!isKind(workload, STATEFUL_SET) || recreatesPods(workload)) return finding;
  if (severity === 'slow' || reason === 'BlockedByOldPod' || pods.length === 0) return finding;
  const isParallel = workload.spec?.podManagementPolicy === 'Parallel';
  // Only a server with the MaxUnavailableStatefulSet feature gate keeps this field, and only there can a Parallel set
  // be blocked.
  if (isParallel && workload.spec?.updateStrategy?.rollingUpdate?.maxUnavailable === undefined) return finding;
  const why = isParallel
    ? ' if it stays: some versions of Kubernetes replace no unready pod'
    : ': a StatefulSet replaces no unready pod';
  const notice = `After changing or undoing the template, delete pod ${pods.join(' ')}${why}.`;
  return { ...finding, message: `${message}\n${notice}` };
}
