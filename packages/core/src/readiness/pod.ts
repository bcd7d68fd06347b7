import type { Pod } from '../model/kinds.js';
import { isReady } from '../model/pod.js';
import { kubectl, oneLine } from '../model/text.js';
import { failed, progressing, type Rollout, ready, type Verdict } from './verdict.js';

export function podRollout(pod: Pod): Rollout {
  return { workload: pod, id: '', seesPods: true, current: [pod], old: [] };
}

export function judgePod(pod: Pod): Verdict {
  const { metadata, status } = pod;
  if (status?.phase === 'Succeeded') return ready('ran to completion', { reason: 'Complete', isFinal: true });
  if (status?.phase === 'Failed') {
    const message =
      oneLine([status.reason, status.message].filter(Boolean).join(': ')) || 'the pod has failed and will not restart';
    const hint = kubectl(metadata.namespace, 'describe', `pod/${metadata.name}`);
    return failed({ reason: 'PodFailed', message, hint }, { isFinal: true });
  }
  if (isReady(pod)) return ready('its containers are ready');
  const statuses = status?.containerStatuses ?? [];
  if (statuses.length === 0) return progressing('Starting', 'the pod is pending');
  return progressing(
    'Starting',
    `${statuses.filter((each) => each.ready).length} of ${statuses.length} containers are ready`,
  );
}
