import { describe } from '../../model/hint.js';
import { type Pod, timeOf } from '../../model/kinds.js';
import { hasEnded, isReady, reportedContainers } from '../../model/pod.js';
import { oneLine } from '../../model/text.js';
import { failed, progressing, type Rollout, ready, type Verdict } from './verdict.js';

export function podRollout(pod: Pod): Rollout {
  return { workload: pod, id: '', seesPods: true, current: [pod], old: [] };
}

export function judgePod(pod: Pod): Verdict {
  const { spec, status } = pod;
  if (wasStoppedByDeletion(pod)) return progressing('Terminating', 'its deletion stopped it');
  // A pod that is meant to keep running "succeeds" when it exits cleanly at an eviction or a node's shutdown.
  if (status?.phase === 'Succeeded' && spec?.restartPolicy !== 'Always')
    return ready('ran to completion', { reason: 'Complete', isFinal: true });
  if (hasEnded(pod)) {
    const message =
      oneLine([status?.reason, status?.message].filter(Boolean).join(': ')) ||
      'the pod has stopped and will not restart';
    return failed({ reason: 'PodFailed', message, hint: describe(pod) }, { isFinal: true });
  }
  if (isReady(pod)) return ready('its containers are ready');
  const statuses = status?.containerStatuses ?? [];
  if (statuses.length === 0) return progressing('Starting', 'the pod is pending');
  return progressing(
    'Starting',
    `${statuses.filter((each) => each.ready).length} of ${statuses.length} containers are ready`,
  );
}

/** The kubelet gives a deleted pod a final phase by its exit codes, which says nothing about its work. */
function wasStoppedByDeletion(pod: Pod): boolean {
  const { deletionTimestamp, deletionGracePeriodSeconds = 0 } = pod.metadata;
  if (!deletionTimestamp || !hasEnded(pod)) return false;
  const askedAt = timeOf(deletionTimestamp) - deletionGracePeriodSeconds * 1000;
  const endings = reportedContainers(pod).map(({ status }) => timeOf(status.state?.terminated?.finishedAt));
  return pod.spec?.restartPolicy === 'Always' || endings.some((time) => time >= askedAt);
}
