import { conditionOf } from '../model/conditions.js';
import { type Job, POD } from '../model/kinds.js';
import { selectorText } from '../model/selector.js';
import { count, kubectl } from '../model/text.js';
import type { Evidence } from '../snapshot/evidence.js';
import { failed, progressing, type Rollout, ready, suspended, type Verdict } from './verdict.js';

export function jobRollout(job: Job, evidence: Evidence): Rollout {
  const { metadata, spec, status } = job;
  const podsOf = conditionOf(job, 'Complete', 'True')
    ? undefined
    : evidence.owned(POD, metadata.namespace, selectorText(spec?.selector));
  const wanted = Math.min(
    spec?.parallelism ?? 1,
    (spec?.completions ?? Number.POSITIVE_INFINITY) - (status?.succeeded ?? 0),
  );
  const creator = !spec?.suspend && (status?.active ?? 0) < wanted ? job : undefined;
  return { workload: job, id: '', seesPods: Boolean(podsOf), current: podsOf?.(job) ?? [], old: [], creator };
}

export function judgeJob(job: Job): Verdict {
  const { metadata, spec, status } = job;
  const { succeeded = 0, failed: failures = 0, active = 0 } = status ?? {};
  const tally = `${succeeded} of ${count(spec?.completions ?? 1, 'completion')}`;
  if (conditionOf(job, 'Complete', 'True'))
    return ready(`complete, with ${tally}`, { reason: 'Complete', isFinal: true });

  // FailureTarget is as final as Failed, which follows only once the last pod has stopped.
  const failure = conditionOf(job, 'Failed', 'True') ?? conditionOf(job, 'FailureTarget', 'True');
  if (failure) {
    const indexes = status?.failedIndexes ? ` (failed indexes: ${status.failedIndexes})` : '';
    const message = `${failure.reason}: ${failure.message}${indexes}`;
    const hint = kubectl(metadata.namespace, 'describe', `job/${metadata.name}`);
    return failed(
      { reason: 'JobFailed', message, hint },
      {
        message: failures > 0 ? `${tally}, ${count(failures, 'failed pod')}` : tally,
        isFinal: true,
        isUnfinished: failure.type === 'FailureTarget',
      },
    );
  }
  if (spec?.suspend) {
    const queue = metadata.labels?.['kueue.x-k8s.io/queue-name'];
    if (queue) return progressing('Queued', `waiting in the queue ${queue}`);
    return suspended({
      reason: 'Suspended',
      message: 'the Job is suspended',
      advice: 'Pass --allow-suspended to accept that, or resume it',
      hint: kubectl(metadata.namespace, 'patch', `job/${metadata.name}`, '-p', '{"spec":{"suspend":false}}'),
      since: conditionOf(job, 'Suspended')?.time,
    });
  }
  return progressing('Running', `${tally}, ${count(active, 'pod')} active${failures ? `, ${failures} failed` : ''}`);
}
