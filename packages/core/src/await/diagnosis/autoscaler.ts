import type { Clock } from '../../model/clock.js';
import { conditionOf } from '../../model/conditions.js';
import type { Finding } from '../../model/finding.js';
import { describeHint } from '../../model/hint.js';
import { type KubeEvent, type Pod, timeOf } from '../../model/kinds.js';
import { isLive } from '../../model/pod.js';
import { oneLine } from '../../model/text.js';
import type { Rollout } from '../readiness/verdict.js';
import { type Evidence, USUAL_WAIT_MS } from '../snapshot/evidence.js';

// cluster-autoscaler `processors/status/eventing_scale_up_processor.go`, whose events are Normal ones;
// Karpenter `controllers/provisioning/scheduling/events.go`, which shares a reason with the scheduler.
const NODE_IS_COMING = /^(TriggeredScaleUp|Nominated)$/;
const REFUSALS: readonly ((event: KubeEvent) => boolean)[] = [
  ({ reason }) => reason === 'NotTriggerScaleUp',
  ({ reason, message = '' }) => reason === 'FailedScheduling' && message.startsWith('Failed to schedule pod, '),
];

interface AutoscalerAnswer {
  readonly isNodeComing: boolean;
  /** Why no node is coming: the latest refusal of each kind since the autoscaler last announced a scale-up. */
  readonly refusals: readonly string[];
}

/** What cluster-autoscaler's or Karpenter's events say about an unschedulable pod. */
export function autoscalerAnswer(pod: Pod, evidence: Evidence, clock: Clock): AutoscalerAnswer {
  const isOverdue = clock.hasReached(timeOf(pod.metadata.creationTimestamp) + USUAL_WAIT_MS);
  const events = isOverdue ? evidence.events(pod, 'all').list : [];
  const scaleUpIndex = events.findIndex(({ reason = '' }) => NODE_IS_COMING.test(reason));
  const sinceScaleUp = scaleUpIndex < 0 ? events : events.slice(0, scaleUpIndex);
  // Only GKE's autoscaler writes this event. It announces a scale-up again at each retry, which does not cancel the
  // failure.
  const failure = events.find(({ reason }) => reason === 'FailedScaleUp');
  const refusals = [failure, ...REFUSALS.map((isRefusal) => sinceScaleUp.find(isRefusal))].flatMap((event) =>
    event?.message ? oneLine(event.message) : [],
  );
  return { isNodeComing: scaleUpIndex >= 0 && refusals.length === 0, refusals };
}

function isUnschedulable(pod: Pod): boolean {
  return isLive(pod) && conditionOf(pod, 'PodScheduled', 'False')?.reason === 'Unschedulable';
}

/**
 * Explains why the cluster autoscaler adds no node for unschedulable pods. It is `slow`, since other pods may end and
 * make room.
 */
export function autoscalerFinding({ current }: Rollout, evidence: Evidence, clock: Clock): Finding | undefined {
  const pending = current.filter(isUnschedulable);
  // The pods are alike, so the first one that has an answer is enough.
  for (const pod of pending) {
    const { isNodeComing, refusals } = autoscalerAnswer(pod, evidence, clock);
    if (isNodeComing) return undefined;
    if (refusals.length === 0) continue;
    return {
      reason: 'NoNodeAdded',
      severity: 'slow',
      message: refusals.join('\n'),
      pods: pending.map(({ metadata }) => metadata.name),
      advice: "Raise the limit or quota that it names, or fit the pod to one of the autoscaler's node pools",
      hint: describeHint(pod),
    };
  }
  return undefined;
}
