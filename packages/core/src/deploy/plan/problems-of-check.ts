import type { Masker } from '../../mask/masker.js';
import { marksOf } from '../../model/membership.js';
import type { Problem } from '../../model/report.js';
import type { PreviewOptions } from '../options.js';
import { MAX_LISTED_CONFLICTS } from '../ownership/conflicts.js';
import { entriesOf, isControlPlane } from '../ownership/managers.js';
import type { Check } from '../survey/check-object.js';
import type { Checked } from '../survey/check-set.js';
import { maskedConflict } from '../survey/masking.js';
import { conflictProblem, problem, problemsFrom, unlistedConflictsProblem } from './problems.js';
import { displacesStranger } from './recreation.js';

/** Why a checked object cannot be written. */
export function problemsOf(
  { item, check, unchecked }: Checked,
  { forceConflicts }: PreviewOptions,
  masker: Masker,
): readonly Problem[] {
  if (check.otherOwner && item.membership && !item.adopts) {
    const [home, name] = (check.live && marksOf(check.live).title?.split('/')) ?? [];
    const [ownHome, ownName] = item.membership.title.split('/');
    const advice =
      name === ownName && home !== ownHome
        ? `If that is the release that you mean, pass -n ${home}`
        : 'Leave it out of this set, or pass --adopt to move it to this release';
    return [problem(item.manifest, 'OwnedByAnother', `it belongs to ${check.otherOwner}`, { advice })];
  }
  if (displacesStranger(item, check.live)) {
    const advice = 'Rename the hook, or pass --adopt to let it delete that object';
    return [
      problem(item.manifest, 'OwnedByAnother', 'an object of this name exists, and is neither a hook nor a member', {
        advice,
      }),
    ];
  }
  const refusals = check.refusal && !unchecked ? problemsFrom(item.manifest, check.refusal, masker, check.live) : [];
  const conflicts = forceConflicts ? [] : check.conflicts;
  const unlisted = conflicts.slice(MAX_LISTED_CONFLICTS);
  return [
    ...conflicts
      .slice(0, MAX_LISTED_CONFLICTS)
      .map((conflict) => conflictProblem(item.manifest, maskedConflict(conflict, item.desired, masker))),
    ...(unlisted.length > 0 ? [unlistedConflictsProblem(item.manifest, unlisted)] : []),
    ...refusals.map((problem) => withClashAdvice(problem, check)),
  ];
}

/** The server validates the manifest together with what others keep, so it may blame a field that is not in it. */
function withClashAdvice(problem: Problem, { live, handover }: Check): Problem {
  const isClash = /may not (specify more than|be specified when)|Duplicate value/.test(problem.message);
  if (!live || !isClash) return problem;
  const managers = (handover?.entries ?? entriesOf(live)).flatMap(({ manager, subresource }) =>
    subresource || isControlPlane(manager) ? [] : `"${manager}"`,
  );
  const advice = `If the manifest does not have both, one is a live field that another manager keeps (the managers: ${[...new Set(managers)].join(', ') || 'none'}). Remove it with kubectl edit, or adopt it with --from=MANAGER`;
  return { ...problem, advice };
}
