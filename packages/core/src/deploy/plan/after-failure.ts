// What follows a failed run is planned from its plan and its journal.
import { DEFAULT_GRACE_MS } from '../../await/engine/options.js';
import { holdsData } from '../../model/keep.js';
import { isConfigMapOrSecret } from '../../model/kinds.js';
import { type KubeObject, keyOf, refOf } from '../../model/object.js';
import type { Journal } from '../execute/journal.js';
import type { DeployOptions } from '../options.js';
import { entriesOf, isApplyEntry } from '../ownership/managers.js';
import type { Member } from '../record/member.js';
import type { ReleaseRecord } from '../record/record.js';
import { lastGood } from '../record/revisions.js';
import type { CheckedObject } from '../survey/check.js';
import { differsInContent } from './changes.js';
import { formAt } from './forms.js';
import { isDeletedAfterRunning, isJudgedWithTheRest, splitByOccasion } from './hooks.js';
import { asFound, showsInstallation } from './members.js';
import { type DesiredState, isDeploy, type Plan, type SpentHook } from './plan.js';
import { jobsRunBy, type Result } from './record.js';
import { jobsWarning, restorationOf } from './rollback.js';
import { stepIdOf } from './steps.js';

/** A run that has ended. */
export interface EndedRun {
  readonly plan: Plan;
  readonly journal: Journal;
  readonly result: Result;
}

/** Whether the run has failed by itself, and left a state that is known. Only then does anything follow it. */
export function hasFailedPlainly({ plan, result }: EndedRun): boolean {
  const { outcome, objects, unknownSince, problems, hasRolledOut } = result;
  if (unknownSince || hasRolledOut) return false;
  if (objects.some(({ reason }) => reason === 'Superseded' || reason === 'WriteUnanswered')) return false;
  if (outcome === 'error') return problems !== undefined && plan.problems.length === 0;
  return outcome === 'failed' || outcome === 'timeout';
}

/** The objects that a rollback puts back, each as it was just before its write. */
function writtenBy({ plan, journal }: EndedRun): readonly CheckedObject[] {
  return [...plan.objects.values()]
    .filter(({ hook, desired, manifest }) => !manifest.isUnowned && (!hook || isConfigMapOrSecret(desired)))
    .filter(({ key }) => journal.mayHaveChanged(key))
    .map((object) => journal.asWritten(object));
}

/** A hook that was created for the run, as a Job's script is, changes nothing that was there. */
export function hasChangedAnything(failed: EndedRun): boolean {
  return writtenBy(failed).some(
    ({ hook, check }) => !hook || (check.live && differsInContent(check.live, check.after)),
  );
}

/** The delete policies of the hooks that ran, and the hooks for a failure. `undefined` if there are neither. */
export function desiredByCleanUp(
  { plan, journal, result }: EndedRun,
  options: DeployOptions,
): DesiredState | undefined {
  const { desired } = plan;
  const spentHooks = result.objects.flatMap((report): SpentHook | [] => {
    const whole = plan.objects.get(keyOf(report));
    const { state, after, event } = journal.of(stepIdOf('write', keyOf(report)));
    if (!whole || state !== 'done' || !after) return [];
    const object = formAt(whole, event);
    // A hook that Helm would not have waited for has done its part by being written.
    const hasPassed = report.state === 'ready' || report.state === 'unverified' || isJudgedWithTheRest(object);
    const ending = hasPassed
      ? !object.hook?.isDeletedAtEnd && 'ifSucceeded'
      : (report.state === 'failed' || result.outcome === 'timeout') && 'ifFailed';
    const isGone = journal.of(stepIdOf('remove', object.key)).before?.metadata.uid === after.metadata.uid;
    return !isGone && ending && isDeletedAfterRunning(object, desired, ending) ? { ...object, live: after } : [];
  });
  const hooks = isDeploy(desired.action) && options.hooks !== false ? (desired.release?.hooks ?? []) : [];
  const { manifests } = splitByOccasion(
    hooks.map((object) => ({ object })),
    ['failure'],
  );
  if (spentHooks.length + manifests.length === 0) return undefined;
  return {
    action: 'cleanUp',
    manifests,
    scope: { ...desired.scope, namespaceIsExplicit: false },
    unwritten: [...desired.unwritten, ...Array.from(plan.objects.values(), ({ check }) => check.after)],
    dropped: [],
    spentHooks,
    deleteTimeoutMs: DEFAULT_GRACE_MS,
    policy: { ...desired.policy, deletesData: false },
    membership: desired.membership,
    awaitsAll: true,
    warnings: [],
  };
}

export type WayBack =
  | { readonly is: 'revision'; readonly revision: number }
  /** To what the run found. A first install that has failed deletes nothing. */
  | { readonly is: 'found'; readonly manifests: readonly KubeObject[]; readonly created: readonly Member[] }
  | { readonly is: 'none'; readonly why: string };

/** Where `--rollback-on-failure` goes. `record` is the release's, as the failed run left it. */
export function wayBackFrom(failed: EndedRun, record: ReleaseRecord | undefined): WayBack {
  const { plan, journal } = failed;
  const target = record && lastGood(record.revisions);
  if (record && target) {
    // The trimmed record may hide failed revisions between the two.
    const isThere = target.revision >= (record.revisions.at(-1)?.revision ?? 0) - 1 && !hasChangedAnything(failed);
    if (!isThere) return { is: 'revision', revision: target.revision };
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
    !holdsData(live) && entriesOf(live).some((entry) => isApplyEntry(entry, manager));
  const isUpgrade = !record && lives.some((live) => showsInstallation(live) || wasApplied(live));
  const written = writtenBy(failed);
  const changed = written.filter(
    ({ hook, check: { live, after } }) => live && (isUpgrade || (!hook && differsInContent(live, after))),
  );
  const manifests = record
    ? foundByInstall(plan, record, changed)
    : changed.map(({ check }) => asFound(check, check.live as KubeObject, manager));
  if (!isUpgrade && manifests.length === 0)
    return {
      is: 'none',
      why: `nothing was rolled back or deleted, since ${record ? 'no earlier revision has worked' : 'this was a first install'}`,
    };
  // What is unchanged is still waited for, since it may have been broken by what changed.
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

/** What this try of a first install has changed, and what earlier tries did, as it was before the first of them. */
function foundByInstall(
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

/** `live` has the objects of `readsToRestore`. */
export function desiredByUndo(
  failed: EndedRun,
  { manifests, created }: WayBack & { readonly is: 'found' },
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
    awaitsAll: true,
    warnings: [...jobsWarning(jobsRunBy(plan, journal)), ...restored.warnings],
  };
}
