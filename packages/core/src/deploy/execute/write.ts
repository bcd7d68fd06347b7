// The steps that write an object, and those that delete one so that it can be created again.

import { DEFAULT_GRACE_MS } from '../../await/engine/options.js';
import { pollUntil, sleep } from '../../cluster/abort.js';
import { listAll } from '../../cluster/list.js';
import { backoffMs } from '../../cluster/retry.js';
import { formatDuration } from '../../model/duration.js';
import { ApiError, InputError, unlessStatus } from '../../model/errors.js';
import { reusingEqualParts, valueAt } from '../../model/json.js';
import { isKind, JOB, type Pod, runsToCompletion } from '../../model/kinds.js';
import { type KubeObject, keyOf, labelOf, refOf } from '../../model/object.js';
import { isLive, reportedContainers } from '../../model/pod.js';
import { selectorText } from '../../model/selector.js';
import { earliestApplyTime } from '../ownership/overwritten.js';
import { differsInContent, isMigration, needsWrite } from '../plan/changes.js';
import type { DeleteDecision, DeletionCandidate, KeepDecision } from '../plan/may-delete.js';
import { problemsOfCheck } from '../plan/problems-of-check.js';
import { recreatePolicyOf } from '../plan/recreation.js';
import { type Step, stepIdOf } from '../plan/steps.js';
import { accessTo, type ObjectAccess } from '../survey/access.js';
import { PODS } from '../survey/blocking-pods.js';
import { type ApplyCheck, type CheckedObject, check } from '../survey/check.js';
import { planHandover } from '../survey/handover.js';
import { type Cancellation, withJournal } from './cancellation.js';
import { protectClaims } from './claims.js';
import type { Execution } from './execute.js';
import { handOver } from './migrate.js';

/** How long the server may take to notice a new CRD, role or ServiceAccount. */
const PROPAGATION_MS = 10_000;
/** A deletion that takes longer than this is probably held up, and gets a warning. */
export const SLOW_DELETION_MS = 10_000;
/** Refusals that pass by themselves: a deleted object's port, address and quota are freed a moment after it is gone. */
const STILL_HELD = /already allocated|exceeded quota/;

export function cancellationFor(
  { deleteStepId, ref }: Step,
  { toRecreate, cancellation, recreateCancellation }: Execution,
): Cancellation {
  return deleteStepId !== undefined && toRecreate.has(keyOf(ref)) ? recreateCancellation : cancellation;
}

function accessFor(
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
 * Migrates the object's ownership, then applies it once. Applying first would roll out a template that still has the
 * fields which the manifest has dropped.
 */
export async function writeObject(step: Step, object: CheckedObject, execution: Execution): Promise<boolean> {
  const { journal, toRecreate } = execution;
  const id = stepIdOf('write', object.key);
  // Another release of the chart may have created this CRD meanwhile, perhaps in a newer version.
  const existing = object.manifest.isUnowned && (await accessFor(step, 'write', object, execution).endpoint.get());
  if (existing) {
    journal.note(id, { state: 'done', before: existing, after: existing, change: 'unchanged' });
    return true;
  }
  // If an early variant of this member has been written, its change counts as part of the member's change.
  const early = object.hook ? undefined : journal.of(id);
  return withCurrentCheck(step, object, execution, async (current) => {
    const { live, desired, recreates } = current;
    const change = early?.change && early.change !== 'unchanged' ? early.change : current.change;
    if (recreates && !toRecreate.has(object.key))
      throw new InputError(
        'it has changed since it was checked, and must now be created again. Run the command again.',
      );
    journal.note(id, { before: early?.after ? early.before : live, event: object.hook && step.event });
    if (!needsWrite(current)) return journal.note(id, { state: 'done', after: live, change });
    if (live && current.handover) await migrate(step, object, { ...current, live }, execution);
    const { endpoint, api, force, adoption, signal } = accessFor(step, 'write', object, execution);
    const now = api.now();
    const waitMs = live && !recreates ? earliestApplyTime(live, current.after, adoption.manager, now) - now : 0;
    if (waitMs > 0) await sleep(waitMs, signal);
    const after = await endpoint.apply(desired, { manager: adoption.manager, force: force || current.forcesMarks });
    // `change` comes from the check, because the answer also includes what others have changed meanwhile.
    journal.note(id, { state: 'done', after: reusingEqualParts(after, current.after), change });
    toRecreate.delete(object.key);
  });
}

async function migrate(
  step: Step,
  object: CheckedObject,
  current: ApplyCheck & { readonly live: KubeObject },
  execution: Execution,
): Promise<void> {
  const { live, desired } = current;
  const access = accessFor(step, 'migrate', object, execution);
  const { handover } = await handOver(access, live, access.adoption.manager, async (fresh) => {
    if (fresh === live && current.handover) return current.handover;
    const planned = await planHandover(access, fresh, desired);
    // The record must note who owned these fields now, since the handover erases that.
    if (planned.from.length > 0)
      await recordLiveState(object, { ...current, live: fresh, handover: planned }, execution);
    return planned;
  });
  // If the answer to the patch was lost, the retry finds nothing to do and returns no handover.
  const state = isMigration({ live, handover: handover ?? current.handover }) ? 'done' : 'notDone';
  execution.journal.note(stepIdOf('migrate', object.key), { state });
}

/** Takes a `delete` step. The step also counts as done if the object turns out not to need deleting. */
export async function deleteToRecreate(step: Step, object: CheckedObject, execution: Execution): Promise<boolean> {
  const { journal, toRecreate } = execution;
  const id = stepIdOf('delete', object.key);
  const mayBeRunning =
    runsToCompletion(object.desired) && (object.hook || recreatePolicyOf(object.desired) === 'always');
  return withCurrentCheck(step, object, execution, async (current) => {
    const { live, desired: manifest } = current;
    if (!live || !current.recreates) return;
    const access = accessFor(step, 'delete', object, execution);
    const hasWaited = mayBeRunning && (await waitForEarlierRun(access, live, execution));
    const deletion = hasWaited
      ? await askToRecreate({ purpose: 'recreate', live, manifest }, performance.now(), execution)
      : current.deletion;
    if (deletion?.is !== 'delete')
      throw new InputError(`it would have to be deleted and created again, but ${deletion?.message}`);
    journal.note(id, { before: live });
    await protectClaims(object.resource, live, deletion, execution);
    await access.endpoint.remove(live.metadata.uid);
    journal.note(id, { state: 'done' });
    toRecreate.set(object.key, current);
    // A hook may have been written at an earlier event, so its write is marked as not done again.
    journal.note(stepIdOf('write', object.key), { state: 'notDone' });
  });
}

export async function waitUntilDeleted(step: Step, object: CheckedObject, execution: Execution): Promise<true> {
  const { state, before } = execution.journal.of(stepIdOf('delete', object.key));
  if (state !== 'done' || !before) return true;
  const { endpoint, signal } = accessFor(step, 'gone', object, execution);
  const began = performance.now();
  await pollUntil(async () => {
    const live = await endpoint.get();
    if (!live || live.metadata.uid !== before.metadata.uid) return true;
    const finalizers = (live.metadata.finalizers ?? []).filter((name) => name !== 'foregroundDeletion');
    const holders = finalizers.length > 0 ? `the finalizers ${finalizers.join(', ')}` : 'the objects that it owns';
    if (performance.now() - began > SLOW_DELETION_MS)
      execution.run.warn(
        `${labelOf(step.ref)} cannot be created again until it has gone, and its deletion waits for ${holders}`,
      );
    return false;
  }, signal);
  return true;
}

/**
 * Calls `act` with an up-to-date check. Retries while the server's refusal is one that another write of this run will
 * fix, such as a missing CRD or a webhook that is not up yet.
 */
async function withCurrentCheck(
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

function askToRecreate(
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
async function recordLiveState(object: CheckedObject, current: ApplyCheck, execution: Execution): Promise<void> {
  const { live: known } = execution.journal.asWritten(object).check;
  execution.journal.note(stepIdOf('write', object.key), { check: current });
  const hasChanged = current.live && (!known || differsInContent(known, current.live));
  if (hasChanged && !runsToCompletion(object.desired)) await execution.saveProgress();
}

/**
 * Gives a Job's earlier run time to end, since deleting it could cut a migration in half. Resolves to whether it had to
 * wait.
 */
async function waitForEarlierRun(
  access: ObjectAccess,
  live: KubeObject,
  { run, waiter, cancellation }: Execution,
): Promise<boolean> {
  if (!(await isRunning(access, live))) return false;
  const { graceMs = DEFAULT_GRACE_MS } = waiter.session.engine.settings;
  const began = performance.now();
  run.warn(
    `${labelOf(refOf(live))} is still running from before, and gets ${formatDuration(graceMs)} (--grace) to end before it is replaced`,
  );
  await pollUntil(
    async () => performance.now() - began >= graceMs || !(await isRunning(access, await access.endpoint.get())),
    cancellation.halted,
  );
  return true;
}

/**
 * Whether a Job or Pod has a running container. A running init container counts, although its pod is Pending. A pod
 * that cannot start does not.
 */
async function isRunning({ api, signal }: ObjectAccess, object: KubeObject | undefined): Promise<boolean> {
  const runs = (pod: KubeObject): boolean =>
    isLive(pod as Pod) &&
    (valueAt(pod, 'status', 'phase') === 'Running' ||
      reportedContainers(pod as Pod).some(({ status }) => status.state?.running));
  if (!object || object.metadata.deletionTimestamp) return false;
  if (!isKind(object, JOB)) return runs(object);
  if (object.status?.ready || !object.status?.active) return Boolean(object.status?.ready);
  const collection = {
    resource: PODS,
    namespace: object.metadata.namespace,
    labels: selectorText(object.spec?.selector),
  };
  const pods = await listAll(api, collection, { signal }).catch(unlessStatus(403));
  return pods?.objects.some(runs) ?? true;
}
