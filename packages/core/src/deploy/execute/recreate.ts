// The steps that delete an object so that it can be created again.

import { DEFAULT_GRACE_MS } from '../../await/engine/options.js';
import { pollUntil } from '../../cluster/abort.js';
import { listAll } from '../../cluster/list.js';
import { formatDuration } from '../../model/duration.js';
import { InputError, unlessStatus } from '../../model/errors.js';
import { valueAt } from '../../model/json.js';
import { isKind, JOB, type Pod, runsToCompletion } from '../../model/kinds.js';
import { type KubeObject, labelOf, refOf } from '../../model/object.js';
import { isLive, reportedContainers } from '../../model/pod.js';
import { selectorText } from '../../model/selector.js';
import { withoutOwnFinalizer } from '../object-reports.js';
import { recreatePolicyOf } from '../plan/recreation.js';
import { type Step, stepIdOf } from '../plan/steps.js';
import type { ObjectAccess } from '../survey/access.js';
import { PODS } from '../survey/blocking-pods.js';
import type { CheckedObject } from '../survey/check.js';
import { protectClaims } from './claims.js';
import { accessFor, askToRecreate, withCurrentCheck } from './current-check.js';
import type { Execution } from './execute.js';

/** A deletion that takes longer than this is probably held up, and gets a warning. */
export const SLOW_DELETION_MS = 10_000;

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
    const { finalizers = [] } = withoutOwnFinalizer(live).metadata;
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
