import { type Condition, conditionOf } from '../../model/conditions.js';
import { describeHint, hintFor } from '../../model/hint.js';
import { JOB, type Job, POD } from '../../model/kinds.js';
import { groupKindOf, type ObjectRef } from '../../model/object.js';
import { selectorText } from '../../model/selector.js';
import { count, oneLine } from '../../model/text.js';
import type { Evidence } from '../snapshot/evidence.js';
import { eventsHint } from './deletion.js';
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

/**
 * The condition that says that a Job has failed. FailureTarget is as final as Failed, which waits for the last pod to
 * stop.
 */
export function jobFailureOf(job: Job): Condition | undefined {
  return conditionOf(job, 'Failed', 'True') ?? conditionOf(job, 'FailureTarget', 'True');
}

export function judgeJob(job: Job): Verdict {
  const { metadata, spec, status } = job;
  const { succeeded = 0, failed: failures = 0, active = 0 } = status ?? {};
  const completions = `${succeeded} of ${count(spec?.completions ?? 1, 'completion')}`;
  if (conditionOf(job, 'Complete', 'True')) {
    const how =
      conditionOf(job, 'SuccessCriteriaMet', 'True')?.reason === 'SuccessPolicy'
        ? `since it met its success policy with ${count(succeeded, 'completion')}`
        : `with ${completions}`;
    return ready(`complete, ${how}`, { reason: 'Complete', isFinal: true });
  }

  const failure = jobFailureOf(job);
  if (failure) {
    const indexes = status?.failedIndexes ? ` (failed indexes: ${status.failedIndexes})` : '';
    const message = `${failure.reason}: ${failure.message}${indexes}`;
    return failed(
      { reason: 'JobFailed', message, hint: describeHint(job) },
      {
        message: failures > 0 ? `${completions}, ${count(failures, 'failed pod')}` : completions,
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
      advice: 'Pass --allow-suspended to accept that, or resume it, in its manifest too',
      hint: hintFor('patch', 'job', metadata, '-p', '{"spec":{"suspend":false}}'),
      since: conditionOf(job, 'Suspended')?.time,
    });
  }
  return progressing(
    'Running',
    `${completions}, ${count(active, 'pod')} active${failures ? `, ${failures} failed` : ''}`,
  );
}

/** The reasons of a Job's Failed condition, which its last event repeats (kubernetes pkg/controller/job/job_controller.go). */
const FAILURE = /^(BackoffLimitExceeded|DeadlineExceeded|PodFailurePolicy|MaxFailedIndexesExceeded|FailedIndexes)$/;

/** The result of a deleted Job, if its events still show it. Without a UID, this is the latest Job with that name. */
export function judgeRemovedJob(ref: ObjectRef, uid: string | undefined, evidence: Evidence): Verdict | undefined {
  if (groupKindOf(ref) !== groupKindOf(JOB)) return undefined;
  const { list: all, includesNormal } = evidence.events(ref, 'all');
  const events = all.filter(({ involvedObject }) => involvedObject.uid === (uid ?? all[0]?.involvedObject.uid));
  if (events.some(({ reason }) => reason === 'Completed'))
    return ready('complete, and since removed', { reason: 'Complete', isFinal: true });
  const failure = events.find(({ reason = '' }) => FAILURE.test(reason));
  // If only warnings were read, a later Job with this name may have succeeded without our seeing it.
  if (!failure || (!uid && !includesNormal)) return undefined;
  const message = oneLine(`${failure.reason}: ${failure.message}`);
  return failed(
    { reason: 'JobFailed', message, hint: eventsHint(ref) },
    { message: 'failed, and since removed', isFinal: true },
  );
}
