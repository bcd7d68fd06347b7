import type { Clock } from '../../model/clock.js';
import type { Finding } from '../../model/finding.js';
import { hintFor } from '../../model/hint.js';
import { isKind, type Pod, STATEFUL_SET } from '../../model/kinds.js';
import { isLive, isReady } from '../../model/pod.js';
import { titleOf } from '../../model/reasons.js';
import { revisionHashOf } from '../readiness/history.js';
import { indexIn, recreatesPods } from '../readiness/stateful-set.js';
import type { Rollout } from '../readiness/verdict.js';
import { isAvailable } from './available.js';
import type { PodFinding } from './pod-finding.js';

/**
 * A StatefulSet replaces no pod while another is unready, even if the new template would mend that very pod
 * (`statefulset/stateful_set_control.go`). In parallel it works downwards, so a broken pod may only be waiting its turn.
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

export function blockedBy(pod: Pod, finding: PodFinding, rollout: Rollout): PodFinding {
  const { metadata } = pod;
  return {
    ...finding,
    reason: 'BlockedByOldPod',
    severity: finding.severity === 'slow' ? 'slow' : 'stuck',
    message: `${metadata.name} runs an older revision and is not replaced while it is unready.\n${titleOf(finding.reason)}: ${finding.message}`,
    advice: wouldReturnUnchanged(pod, rollout)
      ? 'Set updateStrategy.rollingUpdate.partition to 0, or it comes back as it is. Then free the rollout'
      : 'The new template has not been tried on it. Free the rollout',
    hint: hintFor('delete', 'pod', metadata),
    graceKey: `old ${metadata.name}`,
    isCrash: false,
  };
}

/** With no `rollingUpdate` block, the controller takes its count of old pods for the partition (`stateful_set_utils.go`). */
function wouldReturnUnchanged(pod: Pod, { workload }: Rollout): boolean {
  if (!isKind(workload, STATEFUL_SET)) return false;
  const { spec, status } = workload;
  if (spec?.updateStrategy?.type !== 'RollingUpdate' || spec.updateStrategy.rollingUpdate) return false;
  const index = indexIn(workload, pod);
  return revisionHashOf(pod) === status?.currentRevision && index < (status?.currentReplicas ?? 0) - 1;
}

/** Whoever mends the template of a broken pod, or undoes it, would be blocked by that pod next. So say so now. */
export function withDeletionNotice(finding: Finding, { workload }: Rollout): Finding {
  const { reason, severity, pods = [], message } = finding;
  if (!isKind(workload, STATEFUL_SET) || recreatesPods(workload)) return finding;
  if (severity === 'slow' || reason === 'BlockedByOldPod' || pods.length === 0) return finding;
  const isParallel = workload.spec?.podManagementPolicy === 'Parallel';
  // Only a server with the gate MaxUnavailableStatefulSet keeps this field, and only there can a Parallel set wait.
  if (isParallel && workload.spec?.updateStrategy?.rollingUpdate?.maxUnavailable === undefined) return finding;
  const why = isParallel
    ? ' if it stays: some versions of Kubernetes replace no unready pod'
    : ': a StatefulSet replaces no unready pod';
  const notice = `After changing or undoing the template, delete pod ${pods.join(' ')}${why}.`;
  return { ...finding, message: `${message}\n${notice}` };
}
