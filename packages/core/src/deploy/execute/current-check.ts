// What a step does before it writes or deletes: it checks the object again, and retries a refusal that will pass.

import { sleep } from '../../cluster/abort.js';
import { backoffMs } from '../../cluster/retry.js';
import { ApiError } from '../../model/errors.js';
import { runsToCompletion } from '../../model/kinds.js';
import { keyOf, labelOf } from '../../model/object.js';
import { differsInContent } from '../plan/changes.js';
import type { DeleteDecision, DeletionCandidate, KeepDecision } from '../plan/may-delete.js';
import { problemsOfCheck } from '../plan/problems-of-check.js';
import { type Step, stepIdOf } from '../plan/steps.js';
import { accessTo, type ObjectAccess } from '../survey/access.js';
import { type ApplyCheck, type CheckedObject, check } from '../survey/check.js';
import { type Cancellation, withJournal } from './cancellation.js';
import type { Execution } from './execute.js';

/** How long the server may take to notice a new CRD, role or ServiceAccount. */
const PROPAGATION_MS = 10_000;
/** Refusals that pass by themselves: a deleted object's port, address and quota are freed a moment after it is gone. */
const STILL_HELD = /already allocated|exceeded quota/;

export function cancellationFor(
  { deleteStepId, ref }: Step,
  { toRecreate, cancellation, recreateCancellation }: Execution,
): Cancellation {
  return deleteStepId !== undefined && toRecreate.has(keyOf(ref)) ? recreateCancellation : cancellation;
}

export function accessFor(
  step: Step,
  what: Parameters<typeof stepIdOf>[0],
  { resource, desired, key }: CheckedObject,
  execution: Execution,
): ObjectAccess {
  return accessTo(
    resource,
    desired,
    withJournal(execution.run, execution.journal, stepIdOf(what, key), cancellationFor(step, execution)),
  );
}

/**
 * Calls `act` with an up-to-date check. Retries while the server's refusal is one that another write of this run will
 * fix, such as a missing CRD or a webhook that is not up yet.
 */
export async function withCurrentCheck(
  step: Step,
  object: CheckedObject,
  execution: Execution,
  act: (current: ApplyCheck) => Promise<void>,
): Promise<boolean> {
  const { run, schedule, limit, toRecreate } = execution;
  const began = performance.now();
  for (let tries = 0; ; tries++) {
    try {
      return await limit(async () => {
        const current = schedule.allows(step) && (await currentCheck(step, object, tries > 0, began, execution));
        if (!current || !schedule.allows(step)) return false;
        await act(current);
        return true;
      });
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      const mayPassSoon =
        object.prerequisites.some(({ refusals }) => refusals.test(error.message)) ||
        (toRecreate.has(object.key) && STILL_HELD.test(error.message));
      const backends = await execution.webhookBackendsOf(error);
      if (backends.length > 0) {
        const summary = error.message.replace(/^.*?(failed calling webhook "[^"]*").*/s, '$1');
        run.warn(`${labelOf(step.ref)} waits for its webhook: ${run.masker.text(summary)}`);
        schedule.defer(step.id, backends);
        execution.advance();
      } else if (!mayPassSoon || performance.now() - began > PROPAGATION_MS) throw error;
      await sleep(backoffMs(Math.min(tries, 4)), cancellationFor(step, execution).halted);
    }
  }
}

/**
 * The plan's check, or a new one if that may be out of date. Returns `undefined` if the new check finds problems, which
 * are added to the journal.
 */
async function currentCheck(
  step: Step,
  object: CheckedObject,
  isRetry: boolean,
  since: number,
  execution: Execution,
): Promise<ApplyCheck | undefined> {
  const { plan, run, journal } = execution;
  const { policy, membership } = plan.desired;
  const recreating = execution.toRecreate.get(object.key);
  // A check from before a gate may be minutes old. A step that deletes or overwrites always gets a new check.
  const mayBeStale =
    isRetry ||
    step.isLate ||
    execution.rechecksAll ||
    step.event ||
    object.variants ||
    object.unchecked ||
    object.gates.length > 0;
  const isDestructive = step.action === 'delete' || object.check.recreates || object.check.conflicts.length > 0;
  if (recreating || !(mayBeStale || isDestructive)) return recreating ?? object.check;
  const mayDelete = (candidate: DeletionCandidate): Promise<KeepDecision | DeleteDecision> =>
    askToRecreate(candidate, since, execution);
  const current = await check(accessFor(step, 'write', object, execution), object, {
    membership,
    isRollback: policy.rollbackRevision !== undefined,
    mayDelete,
  });
  if (current.refusal && (current.deletion?.is ?? 'delete') === 'delete') throw current.refusal;
  const problems = problemsOfCheck(
    { ...object, check: current, unchecked: undefined },
    { policy, forceConflicts: run.options.forceConflicts, masker: run.masker },
  );
  journal.problems.push(...problems);
  if (problems.length > 0) return undefined;
  const { state, after } = journal.of(stepIdOf('write', object.key));
  const isUntouched = state === 'notDone' && !after && !journal.mayHaveChanged(object.key);
  const isEarlyVariant = step.event !== undefined && !object.hook;
  if (isUntouched && !isEarlyVariant && !isOwnNamespace(object, execution))
    await recordLiveState(object, current, execution);
  return current;
}

export function askToRecreate(
  candidate: DeletionCandidate,
  since: number,
  { plan, deletionContext, remainingFor }: Execution,
): Promise<KeepDecision | DeleteDecision> {
  return deletionContext.ask(candidate, plan.desired.policy, remainingFor('hook'), since);
}

/** Whether this is the release's namespace, which the run has already created in order to store the record. */
function isOwnNamespace({ key }: CheckedObject, { journal }: Execution): boolean {
  return journal.of(stepIdOf('createNamespace', key)).state !== 'notDone';
}

/** Saves the object's present state in the record before it is overwritten, so that a rollback can bring it back. */
export async function recordLiveState(object: CheckedObject, current: ApplyCheck, execution: Execution): Promise<void> {
  const { live: known } = execution.journal.asWritten(object).check;
  execution.journal.note(stepIdOf('write', object.key), { check: current });
  const hasChanged = current.live && (!known || differsInContent(known, current.live));
  if (hasChanged && !runsToCompletion(object.desired)) await execution.saveProgress();
}
