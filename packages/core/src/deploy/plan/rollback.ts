import { InputError } from '../../model/errors.js';
import { hookOf } from '../../model/hooks.js';
import { isConfigMapOrSecret } from '../../model/kinds.js';
import { belongsTo } from '../../model/membership.js';
import { type KubeObject, keyOf, keyOfObject, labelOf, type ObjectRef, refOf } from '../../model/object.js';
import type { Problem } from '../../model/report.js';
import { kubectl } from '../../model/text.js';
import type { DeployOptions } from '../options.js';
import { membershipOf } from '../ownership/address.js';
import { adoptionFrom } from '../ownership/adoption.js';
import { preexistingMembers } from '../record/member.js';
import type { RevisionEntry } from '../record/record.js';
import { defaultRollbackTarget, isGoodRevision, restorableRevisions } from '../record/revisions.js';
import type { CheckedObject } from '../survey/check.js';
import type { StoredRelease } from '../survey/release.js';
import type { Survey } from '../survey/survey.js';
import { waitAndPruneSettings } from './apply.js';
import { buildPlan, type PlanContext } from './build-plan.js';
import { differsInContent, overwritesValues } from './changes.js';
import {
  possibleKeysOf,
  possibleKeysOfAll,
  RESTORE_EVENT,
  runsAtDeploy,
  runsAtUpgrade,
  splitByOccasion,
} from './hooks.js';
import type { DesiredState, Plan, ScheduledManifest } from './plan.js';
import { problem } from './problems.js';
import { dependsOnLive, safeToRestore } from './safe-restore.js';

/** The revision that a rollback goes to, if there is one. */
export function rollbackTargetIn(
  revisions: readonly RevisionEntry[],
  toRevision: number | undefined,
): RevisionEntry | undefined {
  return toRevision === undefined
    ? defaultRollbackTarget(revisions)
    : restorableRevisions(revisions).find(({ revision }) => revision === toRevision);
}

/** The objects that must be read before these manifests can be restored. */
export function refsNeededToRestore(objects: readonly KubeObject[], namespace: string): readonly ObjectRef[] {
  return objects.filter(dependsOnLive).map((object) => ({ ...(hookOf(object) && { namespace }), ...refOf(object) }));
}

/**
 * Adjusts earlier manifests so that they can be applied now. `live` holds the objects that `refsNeededToRestore` names.
 */
export function restorationOf(
  objects: readonly KubeObject[],
  live: ReadonlyMap<string, KubeObject>,
): Pick<DesiredState, 'manifests' | 'unwritten' | 'warnings'> {
  const manifests: ScheduledManifest[] = [];
  const unwritten: KubeObject[] = [];
  const warnings: string[] = [];
  for (const object of objects) {
    const now = live.get(keyOfObject(object));
    const { manifest, note } = safeToRestore(object, now);
    if (note) warnings.push(`${labelOf(refOf(object))} ${note}`);
    if (manifest) manifests.push({ object: manifest, events: hookOf(manifest) ? [RESTORE_EVENT] : [] });
    // A Job that is not run again has its spec removed, so that it keeps no ConfigMap or Secret from being pruned.
    else unwritten.push(now ?? { ...object, spec: undefined });
  }
  return { manifests, unwritten, warnings };
}

export function desiredStateForRollback(
  stored: StoredRelease,
  live: ReadonlyMap<string, KubeObject>,
  options: DeployOptions,
): DesiredState {
  const { address, record, revision, manifests: objects } = stored;
  const { toRevision } = options;
  // If the wanted revision's Secrets are missing, we do not go further back unless the user chooses to.
  if (!revision || !objects || stored.isFallback) {
    const history = kubectl(address.namespace, 'rollout-await', 'history', address.name, ...(options.hintFlags ?? []));
    const what =
      toRevision === undefined
        ? whyNoTarget(record.revisions, stored.isFallback)
        : whyNotRestorable(record.revisions, toRevision);
    throw new InputError(`the release "${address.name}" has ${what}. Choose one for --to-revision from: ${history}`);
  }
  const hooks = objects.filter((object) => hookOf(object));
  const scheduled = splitByOccasion(
    hooks.map((object) => ({ object })),
    options.hooks === false ? [] : ['rollback'],
  );
  const skippedHooks = scheduled.unwritten.map((hook) => ({
    ...hook,
    metadata: { namespace: address.namespace, ...hook.metadata },
  }));
  const members = objects.filter((object) => !hookOf(object));
  const taken = new Set([
    ...members.map(keyOfObject),
    ...scheduled.manifests.flatMap(({ object }) => possibleKeysOf(object, address.namespace)),
  ]);
  // Among hooks of the same name, the last one in the list was written last, so its content is restored.
  const overwritten = skippedHooks.filter(
    (hook) => !taken.has(keyOfObject(hook)) && isOverwrittenConfig(hook, live.get(keyOfObject(hook))),
  );
  const configHooks = [...new Map(overwritten.map((hook) => [keyOfObject(hook), hook])).values()];
  const restored = restorationOf([...members, ...configHooks], live);

  const written = [...restored.manifests, ...scheduled.manifests].map(({ object }) => object);
  const keptKeys = possibleKeysOfAll([...members, ...written, ...hooks.filter(runsAtDeploy)], address.namespace);
  const jobs = record.revisions.flatMap((each) => (each.revision > revision.revision ? (each.jobs ?? []) : []));
  const manager = options.fieldManager ?? record.revisions.at(-1)?.manager ?? revision.manager;
  const membership = membershipOf(address);
  return {
    action: 'rollback',
    manifests: [...restored.manifests, ...scheduled.manifests],
    // The manifests were stored with their namespaces, so -n does not apply to them.
    scope: { namespace: address.namespace, namespaceIsExplicit: false },
    unwritten: [...restored.unwritten, ...skippedHooks.filter((hook) => !configHooks.includes(hook))],
    dropped: record.members.filter((member) => !keptKeys.has(keyOf(member))),
    ...waitAndPruneSettings(options),
    policy: {
      adoption: { ...adoptionFrom({ ...options, fieldManager: manager }), ...preexistingMembers(record.members) },
      membership,
      deletesData: options.pruneData,
      rollbackRevision: revision.revision,
    },
    membership,
    release: { address, action: 'rollback', record, stored: objects, hooks, restores: revision },
    warnings: [
      ...(revision.outcome === 'unawaited'
        ? [`revision ${revision.revision} was not waited for, so it is not known to have worked`]
        : []),
      ...(isGoodRevision(revision) ? [] : [`revision ${revision.revision} did not succeed when it was applied`]),
      ...jobsWarning(jobs),
      ...restored.warnings,
    ],
  };
}

/**
 * Whether this hook is a ConfigMap or Secret that later upgrades have overwritten. One that only an install writes is
 * never restored, because a later render of it holds a generated password that was never in use.
 */
function isOverwrittenConfig(hook: KubeObject, live: KubeObject | undefined): boolean {
  if (!isConfigMapOrSecret(hook) || !runsAtDeploy(hook)) return false;
  return live ? runsAtUpgrade(live) || !hookOf(live) : runsAtUpgrade(hook) && !hookOf(hook)?.deletes.ifSucceeded;
}

export function jobsWarning(jobs: readonly string[]): readonly string[] {
  return jobs.length > 0
    ? [`the work of ${[...new Set(jobs)].join(', ')} is not undone: a rollback restores objects, and not data`]
    : [];
}

/** Plans a rollback to a revision, or the `undo` of a failed run that has no revision to go back to. */
export function planRollback(desired: DesiredState, survey: Survey, context: PlanContext): Plan {
  const { membership, release } = desired;
  const taken = survey.objects.filter(({ check }) => membership && check.otherOwner);
  const isOutsideRelease = (live: KubeObject): boolean => membership !== undefined && !belongsTo(live, membership);
  // If the failed run never wrote an object that it found, there is nothing to undo in that object.
  const isAsFound = ({ check: { live, after } }: CheckedObject): boolean =>
    release?.restores?.action === 'found' &&
    live !== undefined &&
    isOutsideRelease(live) &&
    !differsInContent(live, after);
  const objects = survey.objects.filter((object) => !taken.includes(object) && !isAsFound(object));
  const plan = buildPlan(desired, survey, objects, context);
  const refused = new Set(plan.problems.map(keyOf));
  const overwritesOthers = objects.flatMap(({ key, manifest, hook, check: { live, after } }): Problem | [] => {
    if (!live || hook || !isOutsideRelease(live) || context.forceConflicts || refused.has(key)) return [];
    if (!overwritesValues(live, after)) return [];
    const message = `it is not part of the release now, and differs from revision ${release?.restores?.revision}`;
    return problem(manifest, 'OwnedByAnother', message, { advice: 'Pass --force-conflicts to overwrite it' });
  });
  return {
    ...plan,
    problems: [...plan.problems.map((each) => withRollbackAdvice(each, desired)), ...overwritesOthers],
    warnings: [
      ...plan.warnings,
      ...taken.map(
        ({ desired, check }) => `${labelOf(refOf(desired))} is left as it is: it belongs to ${check.otherOwner}`,
      ),
    ],
  };
}

function withRollbackAdvice(problem: Problem, { release }: DesiredState): Problem {
  if (problem.reason === 'Immutable')
    return {
      ...problem,
      advice:
        'A rollback cannot undo this. Apply files that keep the present value, or that have the object created again',
    };
  if (problem.reason !== 'Conflict' || !problem.advice || !release?.restores) return problem;
  // A change made by hand is not a revision. A user who wants to undo only that must name the present revision.
  const present = release.record.revisions.at(-1);
  const force = `Pass --force-conflicts to take this field back to revision ${release.restores.revision}`;
  const advice =
    present && isGoodRevision(present) && present.revision !== release.restores.revision
      ? `${force}. To undo only what was changed since revision ${present.revision}, add --to-revision=${present.revision}`
      : force;
  return { ...problem, advice };
}

/** Completes "the release has ...", for a rollback without `--to-revision`. */
function whyNoTarget(revisions: readonly RevisionEntry[], hasLostSecrets: boolean): string {
  if (hasLostSecrets)
    return 'no good revision to go back to by default, since the Secrets of the latest one are missing';
  const present = revisions.at(-1);
  return present &&
    isGoodRevision(present) &&
    restorableRevisions(revisions).filter(isGoodRevision).length > 1 &&
    !defaultRollbackTarget(revisions)
    ? `no good revision that differs from the present one, ${present.revision}`
    : 'no good revision to go back to';
}

/** Completes "the release has ...", for a `--to-revision` that cannot be restored. */
function whyNotRestorable(revisions: readonly RevisionEntry[], toRevision: number): string {
  const entry = revisions.find(({ revision }) => revision === toRevision);
  const refusal = `no revision ${toRevision} to go back to`;
  if (!entry) return `${refusal}: it is not in the history`;
  if (entry.action === 'uninstall') return `${refusal}: it is an uninstall`;
  if (!entry.content) return `${refusal}: the Secrets that stored its manifests are missing`;
  return `${refusal}: it is from before the install, so going back to it would delete the application`;
}
