import { holdersOf } from '../../await/readiness/deletion.js';
import { causeOf } from '../../model/finding.js';
import { describe } from '../../model/hint.js';
import { type KubeObject, refOf } from '../../model/object.js';
import type { KeptObject, ObjectReport, Outcome } from '../../model/report.js';
import type { Journal } from '../plan/journal.js';
import type { Plan } from '../plan/plan.js';
import { idOf, isCheckpoint } from '../plan/steps.js';
import { kept } from '../survey/sparing.js';
import { withoutOwnFinalizer } from './remover.js';

export interface RemovalReport {
  readonly objects: readonly ObjectReport[];
  readonly kept: readonly KeptObject[];
}

/** What became of the objects that the set no longer has. */
export function removalReport(
  plan: Plan,
  journal: Journal,
  outcome: Outcome,
  hintFlags: readonly string[],
): RemovalReport {
  const [objects, spared]: [ObjectReport[], KeptObject[]] = [[], [...plan.kept]];
  const unreached = outcome === 'ready' ? 'what goes before it did not go in time' : 'the run ended before its turn';
  for (const [key, { live, isHook }] of plan.removals) {
    const entry = journal.of(idOf('remove', key));
    const ref = refOf(live);
    if (isHook) continue;
    if (entry.lingering) objects.push(lingering(entry.lingering, outcome, hintFlags));
    else if (entry.state === 'done')
      objects.push({ ...ref, deleted: true, state: 'ready', reason: 'Gone', message: 'deleted', causes: [] });
    else if (entry.state === 'unknown') {
      const message = 'its deletion got no clear answer, so it may be gone';
      objects.push({ ...ref, state: 'progressing', reason: 'WriteUnanswered', message, causes: [] });
    } else spared.push(entry.kept ?? kept(ref, 'Postponed', `${unreached}, so it is left to a later run`));
  }
  return { objects, kept: spared };
}

/** Whether the run got as far as its last deletions, with all that it wrote still well. */
export function isOnlyPruning({ phases }: Plan, journal: Journal, objects: readonly ObjectReport[]): boolean {
  const last = phases.flat().findLast(({ action }) => action !== 'remove');
  const isStillWell = objects.every(({ state, deleted }) => deleted || state === 'ready' || state === 'unverified');
  return last !== undefined && isCheckpoint(last) && journal.of(last.id).state === 'done' && isStillWell;
}

function lingering(object: KubeObject, outcome: Outcome, hintFlags: readonly string[]): ObjectReport {
  const holders = holdersOf(withoutOwnFinalizer(object));
  const base = { ...refOf(object), deleted: true, reason: 'Terminating', message: 'deleted, and not gone yet' };
  // A rollout that went well is not failed by the slow end of what it replaced.
  if (outcome === 'ready')
    return {
      ...base,
      state: 'unverified',
      causes: [],
      warnings: [`it is deleted, but ${holders ?? 'is still stopping'}`],
    };
  const finding = {
    reason: 'HeldByFinalizer',
    severity: 'slow',
    message: `it ${holders}`,
    advice: 'Only the controller that set a finalizer should take it off. See that it is running, and run this again',
    hint: describe(object),
  } as const;
  return { ...base, state: 'progressing', causes: holders ? [causeOf(finding, hintFlags)] : [] };
}
