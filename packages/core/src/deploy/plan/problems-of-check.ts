import type { Masker } from '../../mask/masker.js';
import { completionOf } from '../../model/completion.js';
import { readMembership } from '../../model/membership.js';
import { isBuiltIn, type KubeObject } from '../../model/object.js';
import type { Problem } from '../../model/report.js';
import { type LocatedConflict, MAX_LISTED_CONFLICTS } from '../ownership/conflicts.js';
import { isControlPlane, managedFieldsOf } from '../ownership/managers.js';
import type { ApplyCheck, CheckedObject } from '../survey/check.js';
import { type DeletionPolicy, mayDelete, NO_CONTEXT } from './may-delete.js';
import { conflictProblem, failedReadAdvice, problem, problemsOfRefusal, unlistedConflictsProblem } from './problems.js';
import { undeletedHookAdvice } from './recreation.js';
import { remainingObjectsOf } from './remaining-objects.js';

/** What decides whether a check's result is a problem. */
export interface ProblemContext {
  readonly policy: DeletionPolicy;
  readonly forceConflicts?: boolean | undefined;
  readonly masker: Masker;
}

/** The reasons why a checked object cannot be written. */
export function problemsOfCheck(
  object: CheckedObject,
  { policy, forceConflicts, masker }: ProblemContext,
): readonly Problem[] {
  const { manifest, desired, check, unchecked } = object;
  const refused = ownershipProblemOf(object, policy) ?? recreationProblemOf(object, policy);
  if (refused) return [refused];
  const refusals = check.refusal && !unchecked ? problemsOfRefusal(manifest, check.refusal, masker, check.live) : [];
  const conflicts = forceConflicts ? [] : check.conflicts;
  const unlisted = conflicts.slice(MAX_LISTED_CONFLICTS);
  return [
    ...listedConflicts(conflicts, desired, masker).map((conflict) => conflictProblem(manifest, conflict)),
    ...(unlisted.length > 0 ? [unlistedConflictsProblem(manifest, unlisted)] : []),
    ...refusals.map((each) => withClashAdvice(each, check)),
  ];
}

/** The first few conflicts, with Secret values masked. */
export function listedConflicts(
  all: readonly LocatedConflict[],
  object: KubeObject,
  masker: Masker,
): readonly LocatedConflict[] {
  return all.slice(0, MAX_LISTED_CONFLICTS).map((conflict) => {
    const path = conflict.steps.map((step) => step.slice(2));
    const [live, desired] = masker.field(object, path, conflict.path, [conflict.live, conflict.desired]);
    return { ...conflict, live, desired };
  });
}

function ownershipProblemOf(
  { manifest, desired, hook, check: { live, otherOwner } }: CheckedObject,
  policy: DeletionPolicy,
): Problem | undefined {
  const { membership, adopts } = policy;
  if (!live || !membership || adopts) return undefined;
  if (otherOwner) {
    const [home, name] = readMembership(live).title?.split('/') ?? [];
    const [ownHome, ownName] = membership.title.split('/');
    const advice =
      name === ownName && home !== ownHome
        ? 'If that is the release that you mean, leave out -n. Otherwise leave this object out of the set'
        : 'Leave it out of this set, or pass --adopt to move it to this release';
    return problem(manifest, 'OwnedByAnother', `it belongs to ${otherOwner}`, { advice });
  }
  // An object that is overwritten by a hook is later deleted as a hook: now, after this run, or before the next.
  if (!hook || (isBuiltIn(desired) && !Object.values(hook.deletes).includes(true))) return undefined;
  const ask = (object: KubeObject): ReturnType<typeof mayDelete> =>
    mayDelete({ purpose: 'recreate', live: object, manifest: desired }, NO_CONTEXT, policy, remainingObjectsOf([]));
  const answer = ask(live);
  if (answer.is === 'delete' || answer.reason !== 'NotOurs' || ask(desired).is !== 'delete') return undefined;
  return problem(manifest, 'OwnedByAnother', answer.message, { advice: HOOK_NAME_TAKEN_ADVICE });
}

const HOOK_NAME_TAKEN_ADVICE = 'Rename the hook, or pass --adopt to let it delete that object';

function recreationProblemOf(
  { manifest, desired, hook, check }: CheckedObject,
  { membership }: DeletionPolicy,
): Problem | undefined {
  const { live, deletion, refusal } = check;
  if (hook && membership && live && !deletion && !refusal && completionOf(live) === 'failed')
    return problem(manifest, 'InvalidInput', 'its last run failed, and is still there', {
      advice: undeletedHookAdvice(desired),
    });
  if (!refusal || !deletion || deletion.is === 'delete') return undefined;
  const message = `it would have to be deleted and created again, but ${deletion.message}`;
  if (deletion.reason === 'NotOurs')
    return problem(manifest, 'OwnedByAnother', message, {
      advice: hook && membership ? HOOK_NAME_TAKEN_ADVICE : 'Undo the change, or give it another name',
    });
  const advice =
    deletion.reason === 'Unknown'
      ? failedReadAdvice(deletion.message)
      : 'Undo the change or, if that may be lost, delete the object yourself';
  return problem(manifest, 'InvalidInput', message, { advice });
}

/**
 * Adds advice where the server refuses two fields that exclude each other. It validates the manifest merged with other
 * managers' fields, so one of the two may not be in the manifest.
 */
function withClashAdvice(problem: Problem, { live, handover }: ApplyCheck): Problem {
  const isClash = /may not (specify more than|be specified when)|Duplicate value/.test(problem.message);
  if (!live || !isClash) return problem;
  const managers = (handover?.entries ?? managedFieldsOf(live)).flatMap(({ manager, subresource }) =>
    subresource || isControlPlane(manager) ? [] : `"${manager}"`,
  );
  const advice = `If the manifest does not have both, one is a live field that another manager keeps (the managers: ${[...new Set(managers)].join(', ') || 'none'}). Remove it with kubectl edit, or adopt it with --from=MANAGER`;
  return { ...problem, advice };
}
