import type { Clock } from '../../model/clock.js';
import { conditionOf } from '../../model/conditions.js';
import { describeHint } from '../../model/hint.js';
import { valueAt } from '../../model/json.js';
import { type Pod, timeOf } from '../../model/kinds.js';
import type { KubeObject } from '../../model/object.js';
import { hasEnded, isReady, reportedContainers } from '../../model/pod.js';
import { oneLine } from '../../model/text.js';
import { failed, progressing, type Rollout, ready, type Verdict } from './verdict.js';

export function podRollout(pod: Pod): Rollout {
  return { workload: pod, id: '', seesPods: true, current: [pod], old: [] };
}

export function judgePod(pod: Pod): Verdict {
  const { spec, status } = pod;
  if (wasStoppedByDeletion(pod)) return progressing('Terminating', 'its deletion stopped it');
  // A pod that should keep running also has the phase Succeeded if it exits cleanly on eviction or node shutdown.
  if (status?.phase === 'Succeeded' && spec?.restartPolicy !== 'Always')
    return ready('ran to completion', { reason: 'Complete', isFinal: true });
  if (hasEnded(pod)) {
    const message =
      oneLine([status?.reason, status?.message].filter(Boolean).join(': ')) ||
      'the pod has stopped and will not restart';
    return failed({ reason: 'PodFailed', message, hint: describeHint(pod) }, { isFinal: true });
  }
  if (isReady(pod)) return ready('its containers are ready');
  const statuses = status?.containerStatuses ?? [];
  if (statuses.length === 0) return progressing('Starting', 'the pod is pending');
  return progressing(
    'Starting',
    `${statuses.filter((each) => each.ready).length} of ${statuses.length} containers are ready`,
  );
}

/**
 * Whether deletion stopped the pod. The kubelet then sets a final phase from the exit codes, which says nothing about
 * its work.
 */
function wasStoppedByDeletion(pod: Pod): boolean {
  const { deletionTimestamp, deletionGracePeriodSeconds = 0 } = pod.metadata;
  if (!deletionTimestamp || !hasEnded(pod)) return false;
  const askedAt = timeOf(deletionTimestamp) - deletionGracePeriodSeconds * 1000;
  const endings = reportedContainers(pod).map(({ status }) => timeOf(status.state?.terminated?.finishedAt));
  return pod.spec?.restartPolicy === 'Always' || endings.some((time) => time >= askedAt);
}

/** Whether the pod has been ready for the workload's `minReadySeconds`. A rollout continues only after that. */
export function isAvailable(pod: Pod, workload: KubeObject, clock: Clock): boolean {
  const ready = conditionOf(pod, 'Ready', 'True');
  const seconds = Number(valueAt(workload, 'spec', 'minReadySeconds') ?? 0);
  return ready !== undefined && (seconds === 0 || clock.hasReached(ready.time + seconds * 1000));
}

export function createdAt({ metadata }: Pod): number {
  return timeOf(metadata.creationTimestamp);
}
