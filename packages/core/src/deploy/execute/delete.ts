// The steps that delete an object for good, or take the release's fields out of one.
import { finalizersText } from '../../await/readiness/deletion.js';
import { revisionHashOf } from '../../await/readiness/history.js';
import { hasObserved } from '../../await/readiness/verdict.js';
import { pollUntil, sleep } from '../../cluster/abort.js';
import type { Resource } from '../../cluster/cluster.js';
import { hasStatus } from '../../model/errors.js';
import { templateOf } from '../../model/kinds.js';
import { isBuiltIn, type KubeObject, keyOf, keyOfObject, labelOf, refOf } from '../../model/object.js';
import { withoutOwnFinalizer } from '../object-reports.js';
import { lastAppliedTextOf } from '../ownership/last-applied.js';
import { isApplyEntry, managedFieldsOf } from '../ownership/managers.js';
import { withdrawalManifestOf } from '../plan/deletions.js';
import type { DeletionCandidate, KeepDecision } from '../plan/may-delete.js';
import type { Removal } from '../plan/plan.js';
import { type Step, stepIdOf } from '../plan/steps.js';
import { variantAt } from '../plan/variants.js';
import { accessTo, type ObjectAccess } from '../survey/access.js';
import { brokenPodsOf, PODS, waitsOnBrokenPods } from '../survey/blocking-pods.js';
import type { CheckedObject } from '../survey/check.js';
import { withJournal } from './cancellation.js';
import { protectClaims } from './claims.js';
import type { Execution } from './execute.js';
import { handOver } from './migrate.js';
import { SLOW_DELETION_MS } from './recreate.js';

/**
 * How long to wait for the pods of a deleted workload to start terminating, before asking again whether they use an
 * object.
 */
const SETTLING_MS = 2000;
/** A little longer than a pod's default termination grace period. */
const STOPPING_MS = 40_000;
/**
 * How often a deletion is tried with a resourceVersion precondition. After that only the UID is required, since an
 * object whose status keeps changing could otherwise never be deleted.
 */
const GUARDED_TRIES = 5;

/** The object of a `remove` step: a dropped member, which has a `removal`, or a finished hook. */
interface RemovalTarget {
  readonly resource: Resource;
  readonly live: KubeObject;
  readonly removal?: Removal;
  candidateOf(live: KubeObject): DeletionCandidate;
}

/**
 * Takes a `remove` step. `mayDelete` is asked again first, since the plan may be minutes old. Resolves to whether the
 * later steps may begin.
 */
export async function removeObject({ ref }: Step, execution: Execution): Promise<boolean> {
  const { run, journal, waiter, cancellation, limit } = execution;
  const id = stepIdOf('remove', keyOf(ref));
  const target = removalTargetOf(keyOf(ref), execution);
  // Once the run has its verdict, no deletion begins.
  const attempt = (since: number): Promise<KeepDecision | boolean> =>
    limit(async () => !waiter.isClosed && removeNow(target, since, execution));
  let result = await attempt(performance.now());
  if (typeof result === 'object' && result.reason === 'InUse' && result.isPending) {
    const since = performance.now() + SETTLING_MS / 2;
    result = await sleep(SETTLING_MS, cancellation.halted).then(() => attempt(since));
  }
  if (typeof result === 'object') {
    journal.note(id, {
      state: 'notDone',
      kept: { ...ref, ...result, ...(result.is === 'withdraw' && { reason: 'Postponed', isPending: true }) },
    });
    if (!target.removal)
      run.warn(`${labelOf(ref)} is not deleted, though its delete policy says so: ${result.message}`);
  }
  if (result !== true || target.removal?.withdrawal) return result !== false;
  const ending = await waitUntilRemoved(target, execution);
  if (ending === 'gone') waiter.notify({ type: 'deleted', object: ref });
  // Later deletions wait for a finalizer, which may need those objects. Pods that are only slow to stop do not.
  return ending !== 'held';
}

function removalTargetOf(key: string, { plan, journal }: Execution): RemovalTarget {
  const removal = plan.removals.get(key);
  if (removal)
    return {
      ...removal,
      removal,
      candidateOf: (live) => ({ purpose: 'prune', live, member: removal.member, manifest: removal.manifest }),
    };
  const { after, event } = journal.of(stepIdOf('write', key));
  const hook = plan.desired.finishedHooks?.find((each) => each.key === key) ?? {
    ...variantAt(plan.objects.get(key) as CheckedObject, event),
    live: after as KubeObject,
  };
  return {
    ...hook,
    candidateOf: (live) => ({ purpose: 'hook', live, manifest: hook.desired, uid: hook.live.metadata.uid }),
  };
}

function accessFor({ resource, live }: RemovalTarget, { run, journal, cancellation }: Execution): ObjectAccess {
  return accessTo(resource, live, withJournal(run, journal, stepIdOf('remove', keyOfObject(live)), cancellation));
}

async function removeNow(target: RemovalTarget, since: number, execution: Execution): Promise<KeepDecision | true> {
  const { plan, journal, deletionContext } = execution;
  const { resource, removal } = target;
  const id = stepIdOf('remove', keyOfObject(target.live));
  const access = accessFor(target, execution);
  for (let tries = 1; ; tries++) {
    const live = await access.endpoint.get();
    if (!live) {
      journal.note(id, { state: 'done' });
      return true;
    }
    const candidate = target.candidateOf(live);
    const answer = await deletionContext.ask(
      candidate,
      plan.desired.policy,
      execution.remainingFor(removal ? 'prune' : 'hook'),
      since,
    );
    if (removal?.withdrawal && answer.is !== 'keep') {
      journal.note(id, { before: live, after: await withdraw(access, live, removal), state: 'done' });
      return true;
    }
    if (answer.is !== 'delete') return answer;
    if (!removal || !plan.desired.policy.deletesData) await protectClaims(resource, live, answer, execution);
    try {
      // A workload is deleted in the foreground, so that its pods are gone before the objects that they use are
      // deleted.
      const inBackground = !(isBuiltIn(live) && templateOf(live));
      const resourceVersion = tries < GUARDED_TRIES ? live.metadata.resourceVersion : undefined;
      await access.endpoint.remove(live.metadata.uid, { resourceVersion, inBackground });
      journal.note(id, { state: 'done', before: live, terminating: live });
      return true;
    } catch (error) {
      if (!hasStatus(error, 409) || tries > GUARDED_TRIES) throw error;
    }
  }
}

/**
 * Takes the release's fields out of an object. The values that remain are left without an owner, so that they do not
 * conflict with anyone's next apply.
 */
async function withdraw(access: ObjectAccess, live: KubeObject, { member, withdrawal }: Removal): Promise<KubeObject> {
  const { manager } = member;
  const after = await access.endpoint.apply(withdrawalManifestOf(member, live, withdrawal?.restoresValues === true), {
    manager,
  });
  await handOver(access, after, manager, (fresh) => {
    const others = managedFieldsOf(fresh).filter((entry) => !isApplyEntry(entry, manager));
    return {
      entries: others.length > 0 ? others : managedFieldsOf(fresh),
      annotation: lastAppliedTextOf(fresh),
      from: [],
    };
  });
  return after;
}

/**
 * Waits for a deleted object to go. `held` means that a finalizer outlasted the wait, and `stopping` that its pods did.
 */
async function waitUntilRemoved(target: RemovalTarget, execution: Execution): Promise<'gone' | 'stopping' | 'held'> {
  const { plan, run, journal, waiter, cancellation, limit } = execution;
  const { deleteTimeoutMs } = plan.desired;
  const began = performance.now();
  let ending: 'gone' | 'stopping' | 'held' | undefined;
  await pollUntil(async () => {
    if (waiter.isClosed) return true;
    const live = await limit(() => accessFor(target, execution).endpoint.get());
    const terminating = live?.metadata.uid === target.live.metadata.uid ? live : undefined;
    journal.note(stepIdOf('remove', keyOfObject(target.live)), { terminating });
    const waitedMs = performance.now() - began;
    const holders = terminating && finalizersText(withoutOwnFinalizer(terminating));
    if (holders && waitedMs > SLOW_DELETION_MS) run.warn(`${labelOf(refOf(target.live))} is deleted, but ${holders}`);
    if (!terminating) ending = 'gone';
    else if (waitedMs > (holders ? deleteTimeoutMs : Math.max(deleteTimeoutMs, STOPPING_MS)))
      ending = holders ? 'held' : 'stopping';
    return ending !== undefined;
  }, cancellation.halted);
  return ending ?? 'held';
}

/**
 * Deletes a StatefulSet's unready pods of the failed revision. Its controller then creates them from the new template.
 */
export async function deleteBrokenPods(
  { key, resource, desired }: CheckedObject,
  { plan, run, journal, cancellation }: Execution,
): Promise<true> {
  const access = accessTo(resource, desired, withJournal(run, journal, stepIdOf('unblock', key), cancellation));
  await pollUntil(async () => {
    const set = await access.endpoint.get();
    if (!set || !waitsOnBrokenPods(set)) return true;
    // Until the controller has seen the new template, it would create the pod again from the broken one.
    if (!hasObserved(set.status, set.metadata)) return false;
    const good = [plan.blockingPods.get(key)?.goodRevision, set.status?.updateRevision];
    for (const pod of await brokenPodsOf(access, set)) {
      if (good.includes(revisionHashOf(pod))) continue;
      const id = stepIdOf('unblock', keyOfObject(pod));
      try {
        await accessTo(PODS, pod, withJournal(run, journal, id, cancellation)).endpoint.remove(pod.metadata.uid, {
          inBackground: true,
        });
        journal.note(id, { state: 'done', before: pod });
        run.warn(
          `${labelOf(refOf(pod))} was deleted: it was broken, and ${labelOf(refOf(set))} replaces no pod that is unready`,
        );
      } catch (error) {
        // A 409 means that the pod has been replaced meanwhile.
        if (!hasStatus(error, 409)) throw error;
      }
    }
    return true;
  }, access.signal);
  return true;
}
