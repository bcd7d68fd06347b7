import { InputError } from '../../model/errors.js';
import { hookOf } from '../../model/hooks.js';
import { belongsTo } from '../../model/membership.js';
import { type KubeObject, keyOf, refOf } from '../../model/object.js';
import { withPhases } from '../plan/arrange.js';
import { membershipOf } from '../record/address.js';
import type { RevisionEntry } from '../record/record.js';
import { isGood, wayBackIn } from '../record/revisions.js';
import type { Store } from '../record/store.js';
import type { Run } from '../survey/access.js';
import { hasAppliedLabel, otherOwnerOf } from '../survey/membership.js';
import { divide } from './divide.js';
import type { Draft } from './draft.js';
import { removalOptionsFrom } from './draft-apply.js';
import { load, withoutMembers } from './load.js';
import type { ReleaseRunOptions } from './options.js';
import { withRemovals } from './plan-removals.js';
import { checkReturn } from './plan-return.js';
import { withPredecessorsNamed } from './refusals.js';
import { jobsNotice } from './revision-summary.js';

export interface RollbackOptions
  extends Omit<
    ReleaseRunOptions,
    'selector' | 'adopt' | 'allowMassPrune' | 'showSecrets' | 'preflight' | 'checkImages'
  > {
  /** Default: the last good one before the present one. */
  readonly toRevision?: number;
}

/** Plans the return to a stored revision. */
export async function draftRollback(options: RollbackOptions, store: Store, given: Run): Promise<Draft> {
  const { address } = store;
  const { toRevision } = options;
  const stored = await store.require(given.options.signal);
  const named = (revisions: readonly RevisionEntry[]): RevisionEntry | undefined =>
    revisions.find(({ revision, content }) => revision === toRevision && content);
  const { record, revision, objects } = await load(store, stored, given, toRevision === undefined ? wayBackIn : named);
  // Going back further than was meant, because a Secret is missing, must be the user's own choice.
  const isAsMeant = toRevision !== undefined || revision?.revision === wayBackIn(stored.revisions)?.revision;
  if (!revision?.content || !objects || !isAsMeant) {
    const what = toRevision === undefined ? noWayBack(stored.revisions) : `no revision ${toRevision}`;
    const history = store.command('rollout-await', 'history', address.name);
    throw new InputError(`the release "${address.name}" has ${what}. Choose one for --to-revision from: ${history}`);
  }
  if (revision.outcome === 'unawaited')
    given.warn(`revision ${revision.revision} was not waited for, so it is not known to have worked`);
  if (!isGood(revision)) given.warn(`revision ${revision.revision} did not succeed when it was applied`);
  const jobs = record.revisions.flatMap((each) => (each.revision > revision.revision ? (each.jobs ?? []) : []));
  if (jobs.length > 0) given.warn(jobsNotice(jobs));

  const manager = options.fieldManager ?? record.revisions.at(-1)?.manager ?? revision.manager;
  const run = { ...given, options: { ...given.options, fieldManager: manager } };
  const membership = membershipOf(address);
  const occasions = options.hooks === false ? [] : (['rollback'] as const);
  const division = divide(
    objects.map((object) => ({ object })),
    occasions,
    address.namespace,
  );
  const members = new Set(record.members.map(keyOf));
  const whyNotOurs = (live: KubeObject): string | undefined => {
    const owner = otherOwnerOf(live, membership);
    if (owner) return `it belongs to ${owner}`;
    // Labels get copied.
    const isKnown = members.has(keyOf(refOf(live))) || hasAppliedLabel(live, manager) || hookOf(live) !== undefined;
    return belongsTo(live, membership) && isKnown ? undefined : 'it is not part of the release';
  };
  const scheme = { occasions, awaitsAll: options.wait !== false, membership, leftOut: division.idleKeys };
  const writes = await checkReturn(division.due, run, scheme, whyNotOurs);

  const restored = new Set([...objects.map((object) => keyOf(refOf(object))), ...division.hookKeys]);
  const dropped = record.members.filter((member) => !restored.has(keyOf(member)));
  const removing = { ...removalOptionsFrom(options, address.namespace), restores: revision.revision };
  const { plan, forgotten } = await withRemovals(writes, dropped, run, removing);
  const advice = conflictAdvice(record.revisions.at(-1), revision);
  const problems = plan.problems.map((each) =>
    each.reason === 'Conflict' && each.advice ? { ...each, advice } : each,
  );
  return {
    plan: { ...withPhases(withPredecessorsNamed({ ...plan, problems }, options.hintFlags ?? [])), manager },
    action: 'rollback',
    record: withoutMembers(record, (key) => forgotten.has(key) || division.hookKeys.has(key)),
    manager,
    content: { stored: revision.content, pieces: [], objects },
    hooks: division.hooks,
    restores: revision,
  };
}

function noWayBack(revisions: readonly RevisionEntry[]): string {
  const present = revisions.at(-1);
  const good = revisions.filter(isGood);
  return present && isGood(present) && good.length > 1 && !wayBackIn(revisions)
    ? `no good revision that differs from the present one, ${present.revision}`
    : 'no good revision to go back to';
}

/** A change made by hand is no revision, so the last good one before the present may be further back than was meant. */
function conflictAdvice(present: RevisionEntry | undefined, wanted: RevisionEntry): string {
  const force = `Pass --force-conflicts to take this field back to revision ${wanted.revision}`;
  return present && isGood(present) && present.revision !== wanted.revision
    ? `${force}. To undo only what was changed since revision ${present.revision}, add --to-revision=${present.revision}`
    : force;
}
