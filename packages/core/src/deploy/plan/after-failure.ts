// Plans what follows a failed run, from that run's plan and journal: the clean-up of its hooks, and the rollback.
import { DEFAULT_GRACE_MS } from '../../await/engine/options.js';
import { holdsData } from '../../model/keep-markers.js';
import { isConfigMapOrSecret } from '../../model/kinds.js';
import { type KubeObject, keyOf, labelOf, refOf } from '../../model/object.js';
import type { Journal } from '../execute/journal.js';
import type { DeployOptions } from '../options.js';
import { isApplyEntry, managedFieldsOf } from '../ownership/managers.js';
import type { Member } from '../record/member.js';
import type { ReleaseRecord } from '../record/record.js';
import { lastGoodRevision } from '../record/revisions.js';
import type { CheckedObject } from '../survey/check.js';
import { differsInContent } from './changes.js';
import { isAwaitedWithMembers, isDeletedAfterRunning, splitByOccasion } from './hooks.js';
import { manifestBeforeWrite, showsInstallation } from './members.js';
import { type DesiredState, type FinishedHook, isDeploy, type Plan } from './plan.js';
import { jobsRunBy, type RunResult } from './record.js';
import { jobsWarning, restorationOf } from './rollback.js';
import { stepIdOf } from './steps.js';
import { variantAt } from './variants.js';

export interface EndedRun {
  readonly plan: Plan;
  readonly journal: Journal;
  readonly result: RunResult;
}

/**
 * Why no clean-up or rollback may follow this run. It is `undefined` if the rollout itself failed and the state that it
 * left is known.
 */
export function whyNoFollowUp({ plan, result }: EndedRun): string | undefined {
  const { outcome, objects, unknownSince, problems, error, hasRolledOut } = result;
  if (unknownSince) return 'the cluster stopped answering, so the state of the objects is not known';
  if (hasRolledOut) return 'the rollout itself succeeded';
  const superseded = objects.find(({ reason }) => reason === 'Superseded');
  if (superseded) return `another run has since changed ${labelOf(superseded)}`;
  const unanswered = objects.find(({ reason }) => reason === 'WriteUnanswered');
  if (unanswered) return `a write to ${labelOf(unanswered)} got no clear answer, so its state is not known`;
  if (outcome === 'failed' || outcome === 'timeout') return undefined;
  if (outcome !== 'error') return 'the run was interrupted';
  if (plan.problems.length > 0) return 'the run was refused before it wrote anything';
  return problems ? undefined : `the run ended with an error (${error?.reason}) before the rollout had a verdict`;
}

/** The objects that a rollback puts back, each with the check from just before its write. */
function objectsToRestore({ plan, journal }: EndedRun): readonly CheckedObject[] {
  return [...plan.objects.values()]
    .filter(({ hook, desired, manifest }) => !manifest.isUnowned && (!hook || isConfigMapOrSecret(desired)))
    .filter(({ key }) => journal.mayHaveChanged(key))
    .map((object) => journal.asWritten(object));
}

/**
 * Whether the run has changed anything that a rollback would undo. A hook that it only created, such as a ConfigMap
 * with a Job's script, does not count.
 */
export function hasChangedAnything(failed: EndedRun): boolean {
  return objectsToRestore(failed).some(
    ({ hook, check }) => !hook || (check.live && differsInContent(check.live, check.after)),
  );
}

/**
 * The clean-up after a failed run: delete the hooks whose delete policies say so, and run the failure hooks. Returns
 * `undefined` if there is nothing to do.
 */
export function desiredStateForCleanUp(
  { plan, journal, result }: EndedRun,
  options: DeployOptions,
): DesiredState | undefined {
  const { desired } = plan;
  const finishedHooks = result.objects.flatMap((report): FinishedHook | [] => {
    const whole = plan.objects.get(keyOf(report));
    const { state, after, event } = journal.of(stepIdOf('write', keyOf(report)));
    if (!whole || state !== 'done' || !after) return [];
    const object = variantAt(whole, event);
    // Helm waits only for Jobs and Pods, so any other hook has succeeded once it is written.
    const hasPassed = report.state === 'ready' || report.state === 'unverified' || isAwaitedWithMembers(object);
    let ending: 'ifSucceeded' | 'ifFailed' | undefined;
    if (hasPassed) ending = object.hook?.isDeletedAtEnd ? undefined : 'ifSucceeded';
    else if (report.state === 'failed' || result.outcome === 'timeout') ending = 'ifFailed';
    const isGone = journal.of(stepIdOf('remove', object.key)).before?.metadata.uid === after.metadata.uid;
    return !isGone && ending && isDeletedAfterRunning(object, desired, ending) ? { ...object, live: after } : [];
  });
  const hooks = isDeploy(desired.action) && options.hooks !== false ? (desired.release?.hooks ?? []) : [];
  const { manifests } = splitByOccasion(
    hooks.map((object) => ({ object })),
    ['failure'],
  );
  if (finishedHooks.length + manifests.length === 0) return undefined;
  return {
    action: 'cleanUp',
    manifests,
    scope: { ...desired.scope, namespaceIsExplicit: false },
    unwritten: [...desired.unwritten, ...Array.from(plan.objects.values(), ({ check }) => check.after)],
    dropped: [],
    finishedHooks,
    deleteTimeoutMs: DEFAULT_GRACE_MS,
    policy: { ...desired.policy, deletesData: false },
    membership: desired.membership,
    waitsForAll: true,
    warnings: [],
  };
}

export type RollbackTarget =
  | { readonly is: 'revision'; readonly revision: number }
  /** Back to the objects as the run found them. `created` is empty after a first install, which is never deleted. */
  | { readonly is: 'found'; readonly manifests: readonly KubeObject[]; readonly created: readonly Member[] }
  | { readonly is: 'none'; readonly why: string };

/** What `--rollback-on-failure` goes back to. `record` is the release's record as the failed run left it. */
export function rollbackTargetAfter(failed: EndedRun, record: ReleaseRecord | undefined): RollbackTarget {
  const { plan, journal } = failed;
  const target = record && lastGoodRevision(record.revisions);
  if (record && target) {
    // Revision numbers are compared, because failed revisions may have been trimmed from the record.
    const isAlreadyAtTarget =
      target.revision >= (record.revisions.at(-1)?.revision ?? 0) - 1 && !hasChangedAnything(failed);
    if (!isAlreadyAtTarget) return { is: 'revision', revision: target.revision };
    return {
      is: 'none',
      why: `nothing was rolled back, since the objects are still those of revision ${target.revision}`,
    };
  }
  if (!record && !hasChangedAnything(failed))
    return { is: 'none', why: 'nothing was rolled back, since nothing had been changed' };

  const { manager } = plan.desired.policy.adoption;
  const lives = [...plan.objects.values()].flatMap(({ hook, check }) => (!hook && check.live) || []);
  const wasApplied = (live: KubeObject): boolean =>
    !holdsData(live) && managedFieldsOf(live).some((entry) => isApplyEntry(entry, manager));
  const isUpgrade = !record && lives.some((live) => showsInstallation(live) || wasApplied(live));
  const written = objectsToRestore(failed);
  const changed = written.filter(
    ({ hook, check: { live, after } }) => live && (isUpgrade || (!hook && differsInContent(live, after))),
  );
  const manifests = record
    ? manifestsBeforeInstall(plan, record, changed)
    : changed.map(({ check }) => manifestBeforeWrite(check, check.live as KubeObject, manager));
  if (!isUpgrade && manifests.length === 0)
    return {
      is: 'none',
      why: `nothing was rolled back or deleted, since ${record ? 'no earlier revision has worked' : 'this was a first install'}`,
    };
  // Unchanged objects are applied too, so that the undo waits for them: the changed ones may have broken them.
  const unchanged = [...plan.objects.values()].flatMap(({ key, hook, check }) =>
    isUpgrade && !hook && journal.of(stepIdOf('write', key)).state === 'done' && !journal.mayHaveChanged(key)
      ? check.desired
      : [],
  );
  const created = written.flatMap(({ key, hook, desired, check }): Member | [] => {
    const { after } = journal.of(stepIdOf('write', key));
    return isUpgrade && !hook && !check.live && after
      ? { ...refOf(desired), uid: after.metadata.uid, manager, ownership: { state: 'creating' } }
      : [];
  });
  return { is: 'found', manifests: [...manifests, ...unchanged], created };
}

/**
 * The manifests that put back the objects which any try of a first install has changed, as they were before the first
 * try.
 */
function manifestsBeforeInstall(
  { desired, objects, removals }: Plan,
  { members }: ReleaseRecord,
  changed: readonly CheckedObject[],
): readonly KubeObject[] {
  const earlier = desired.release?.record.members
    .map(keyOf)
    .filter((key) => objects.get(key)?.check.live ?? removals.get(key)?.withdrawal);
  const keys = new Set([...changed.map(({ key }) => key), ...(earlier ?? [])]);
  return members.flatMap(
    ({ ownership, ...ref }) => (keys.has(keyOf(ref)) && ownership.state === 'adopting' && ownership.asFound) || [],
  );
}

/** The desired state that undoes a failed run. `live` holds the objects that `refsNeededToRestore` names. */
export function desiredStateForUndo(
  failed: EndedRun,
  { manifests, created }: RollbackTarget & { readonly is: 'found' },
  live: ReadonlyMap<string, KubeObject>,
): DesiredState {
  const { plan, journal } = failed;
  const restored = restorationOf(manifests, live);
  const handled = new Set([...manifests.map(refOf), ...created].map(keyOf));
  const untouched = [...plan.objects.values()].filter(({ key }) => !handled.has(key) && !journal.mayHaveChanged(key));
  return {
    action: 'undo',
    manifests: restored.manifests,
    scope: { ...plan.desired.scope, namespaceIsExplicit: false },
    unwritten: [...restored.unwritten, ...untouched.flatMap(({ check }) => check.live ?? [])],
    dropped: created,
    deleteTimeoutMs: plan.desired.deleteTimeoutMs,
    policy: { adoption: { ...plan.desired.policy.adoption, from: [] } },
    waitsForAll: true,
    warnings: [...jobsWarning(jobsRunBy(plan, journal)), ...restored.warnings],
  };
}
