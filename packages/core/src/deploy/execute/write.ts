// The steps that write an object, and those that delete one to make room for its successor.

import { DEFAULT_GRACE_MS } from '../../await/engine/options.js';
import { pollUntil, sleep } from '../../cluster/abort.js';
import { listAll } from '../../cluster/list.js';
import { backoffMs } from '../../cluster/retry.js';
import { formatDuration } from '../../model/duration.js';
import { ApiError, InputError, unlessStatus } from '../../model/errors.js';
import { sharingWith, valueAt } from '../../model/json.js';
import { isKind, JOB, type Pod, runsToAnEnd } from '../../model/kinds.js';
import { type KubeObject, keyOf, labelOf, refOf } from '../../model/object.js';
import { isLive, reportedContainers } from '../../model/pod.js';
import { selectorText } from '../../model/selector.js';
import { noticeableAt } from '../ownership/overwritten.js';
import { differsInContent, migrates, needsWrite } from '../plan/changes.js';
import type { Candidate, Delete, Keep } from '../plan/may-delete.js';
import { problemsOf } from '../plan/problems-of-check.js';
import { recreatePolicyOf } from '../plan/recreation.js';
import { type Step, stepIdOf } from '../plan/steps.js';
import { accessTo, type ObjectAccess } from '../survey/access.js';
import { PODS } from '../survey/blocking-pods.js';
import { type Check, type CheckedObject, check } from '../survey/check.js';
import { planHandover } from '../survey/handover.js';
import { type Cancellation, journalled } from './cancellation.js';
import { releaseClaims } from './claims.js';
import type { Execution } from './execute.js';
import { handOver } from './migrate.js';

/** How long the server may take to notice a new schema, role or account. */
const PROPAGATION_MS = 10_000;
/** Longer than a deletion takes when nothing holds it up. */
export const QUIET_MS = 10_000;
/** A deleted object's port, address and share of a quota are freed a moment after it has gone. */
const STILL_HELD = /already allocated|exceeded quota/;

export function cancellationFor(
  { restores, ref }: Step,
  { toRecreate, cancellation, lastCancellation }: Execution,
): Cancellation {
  return restores !== undefined && toRecreate.has(keyOf(ref)) ? lastCancellation : cancellation;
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
    journalled(execution.run, execution.journal, stepIdOf(what, key), cancellationFor(step, execution)),
  );
}

/** Migrates, then applies once: applying first would roll out a template that still has the leftovers. */
export async function write(step: Step, object: CheckedObject, execution: Execution): Promise<boolean> {
  const { journal, toRecreate } = execution;
  const id = stepIdOf('write', object.key);
  // Another release of the chart may have created it meanwhile, and perhaps in a newer version.
  const theirs = object.manifest.isUnowned && (await accessFor(step, 'write', object, execution).endpoint.get());
  if (theirs) {
    journal.note(id, { state: 'done', before: theirs, after: theirs, change: 'unchanged' });
    return true;
  }
  // What an early form of a member has changed is part of the member's change.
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
    const waitMs = live && !recreates ? noticeableAt(live, current.after, adoption.manager, now) - now : 0;
    if (waitMs > 0) await sleep(waitMs, signal);
    const after = await endpoint.apply(desired, { manager: adoption.manager, force: force || current.takesMarks });
    // The check knows best what our apply changes: the answer also holds what others did meanwhile.
    journal.note(id, { state: 'done', after: sharingWith(after, current.after), change });
    toRecreate.delete(object.key);
  });
}

async function migrate(
  step: Step,
  object: CheckedObject,
  current: Check & { readonly live: KubeObject },
  execution: Execution,
): Promise<void> {
  const { live, desired } = current;
  const access = accessFor(step, 'migrate', object, execution);
  const { handover } = await handOver(access, live, access.adoption.manager, async (fresh) => {
    if (fresh === live && current.handover) return current.handover;
    const planned = await planHandover(access, fresh, desired);
    // Once the handover is done, it no longer shows whose the fields were.
    if (planned.from.length > 0) await noteFound(object, { ...current, live: fresh, handover: planned }, execution);
    return planned;
  });
  // A patch whose answer was lost is found to be done on the next try.
  const state = migrates({ live, handover: handover ?? current.handover }) ? 'done' : 'notDone';
  execution.journal.note(stepIdOf('migrate', object.key), { state });
}

/** It is also done if the object turns out not to need deleting. */
export async function deleteToRecreate(step: Step, object: CheckedObject, execution: Execution): Promise<boolean> {
  const { journal, toRecreate } = execution;
  const id = stepIdOf('delete', object.key);
  const mayBeAtWork = runsToAnEnd(object.desired) && (object.hook || recreatePolicyOf(object.desired) === 'always');
  return withCurrentCheck(step, object, execution, async (current) => {
    const { live, desired: manifest } = current;
    if (!live || !current.recreates) return;
    const access = accessFor(step, 'delete', object, execution);
    const hasWaited = mayBeAtWork && (await untilIdle(access, live, execution));
    const deletion = hasWaited
      ? await askToRecreate({ purpose: 'recreate', live, manifest }, performance.now(), execution)
      : current.deletion;
    if (deletion?.is !== 'delete') throw new InputError(`it cannot be created again, since ${deletion?.message}`);
    journal.note(id, { before: live });
    await releaseClaims(object.resource, live, deletion, execution);
    await access.endpoint.remove(live.metadata.uid);
    journal.note(id, { state: 'done' });
    toRecreate.set(object.key, current);
    // A hook may have been written once already.
    journal.note(stepIdOf('write', object.key), { state: 'notDone' });
  });
}

export async function untilGone(step: Step, object: CheckedObject, execution: Execution): Promise<true> {
  const { state, before } = execution.journal.of(stepIdOf('delete', object.key));
  if (state !== 'done' || !before) return true;
  const { endpoint, signal } = accessFor(step, 'gone', object, execution);
  const began = performance.now();
  await pollUntil(async () => {
    const live = await endpoint.get();
    if (!live || live.metadata.uid !== before.metadata.uid) return true;
    const finalizers = (live.metadata.finalizers ?? []).filter((name) => name !== 'foregroundDeletion');
    const holders = finalizers.length > 0 ? `the finalizers ${finalizers.join(', ')}` : 'its dependants';
    if (performance.now() - began > QUIET_MS)
      execution.run.warn(
        `${labelOf(step.ref)} cannot be created again until it has gone, and its deletion waits for ${holders}`,
      );
    return false;
  }, signal);
  return true;
}

/** Acts on a check that is new enough, and tries again while the refusal is one that the set itself will fix. */
async function withCurrentCheck(
  step: Step,
  object: CheckedObject,
  execution: Execution,
  act: (current: Check) => Promise<void>,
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
      const isLag =
        object.prerequisites.some(({ refusals }) => refusals.test(error.message)) ||
        (toRecreate.has(object.key) && STILL_HELD.test(error.message));
      const backends = await execution.webhookBackendsOf(error);
      if (backends.length > 0) {
        const gist = error.message.replace(/^.*?(failed calling webhook "[^"]*").*/s, '$1');
        run.warn(`${labelOf(step.ref)} waits for its webhook: ${run.masker.text(gist)}`);
        schedule.defer(step.id, backends);
        execution.advance();
      } else if (!isLag || performance.now() - began > PROPAGATION_MS) throw error;
      await sleep(backoffMs(Math.min(tries, 4)), cancellationFor(step, execution).halted);
    }
  }
}

/** `undefined` if a new check finds problems, which go in the journal. */
async function currentCheck(
  step: Step,
  object: CheckedObject,
  isRetry: boolean,
  since: number,
  execution: Execution,
): Promise<Check | undefined> {
  const { plan, run, journal } = execution;
  const { policy, membership } = plan.desired;
  const recreating = execution.toRecreate.get(object.key);
  // What was checked before a gate may be minutes old. What deletes or overwrites goes by no earlier check at all.
  const isOld =
    isRetry ||
    step.isLate ||
    execution.hasOldChecks ||
    step.event ||
    object.forms ||
    object.unchecked ||
    object.gates.length > 0;
  const destroys = step.action === 'delete' || object.check.recreates || object.check.conflicts.length > 0;
  if (recreating || !(isOld || destroys)) return recreating ?? object.check;
  const mayDelete = (candidate: Candidate): Promise<Keep | Delete> => askToRecreate(candidate, since, execution);
  const current = await check(accessFor(step, 'write', object, execution), object, {
    membership,
    isRollback: policy.restores !== undefined,
    mayDelete,
  });
  if (current.refusal && (current.deletion?.is ?? 'delete') === 'delete') throw current.refusal;
  const problems = problemsOf(
    { ...object, check: current, unchecked: undefined },
    { policy, forceConflicts: run.options.forceConflicts, masker: run.masker },
  );
  journal.problems.push(...problems);
  if (problems.length > 0) return undefined;
  const { state, after } = journal.of(stepIdOf('write', object.key));
  const isUntouched = state === 'notDone' && !after && !journal.mayHaveChanged(object.key);
  const isEarlyForm = step.event !== undefined && !object.hook;
  if (isUntouched && !isEarlyForm && !isOwnNamespace(object, execution)) await noteFound(object, current, execution);
  return current;
}

function askToRecreate(
  candidate: Candidate,
  since: number,
  { plan, surroundings, stayingFor }: Execution,
): Promise<Keep | Delete> {
  return surroundings.ask(candidate, plan.desired.policy, stayingFor('hook'), since);
}

/** The run has created it already, for the record. */
function isOwnNamespace({ key }: CheckedObject, { journal }: Execution): boolean {
  return journal.of(stepIdOf('createNamespace', key)).state !== 'notDone';
}

/** What is there now is what a rollback must bring back, so the record hears of it before it is overwritten. */
async function noteFound(object: CheckedObject, current: Check, execution: Execution): Promise<void> {
  const { live: known } = execution.journal.asWritten(object).check;
  execution.journal.note(stepIdOf('write', object.key), { check: current });
  const isNews = current.live && (!known || differsInContent(known, current.live));
  if (isNews && !runsToAnEnd(object.desired)) await execution.saveProgress();
}

/** Gives a Job's earlier run some time to end, since deleting it could cut a migration in half. Resolves to whether it waited. */
async function untilIdle(
  access: ObjectAccess,
  live: KubeObject,
  { run, waiter, cancellation }: Execution,
): Promise<boolean> {
  if (!(await isAtWork(access, live))) return false;
  const { graceMs = DEFAULT_GRACE_MS } = waiter.session.engine.settings;
  const began = performance.now();
  run.warn(
    `${labelOf(refOf(live))} is still running from before, and gets ${formatDuration(graceMs)} (--grace) to end before it is replaced`,
  );
  await pollUntil(
    async () => performance.now() - began >= graceMs || !(await isAtWork(access, await access.endpoint.get())),
    cancellation.halted,
  );
  return true;
}

/** One whose pod cannot start is not at work. One whose init container runs is, though its pod is Pending and unready. */
async function isAtWork({ api, signal }: ObjectAccess, object: KubeObject | undefined): Promise<boolean> {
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
