import { HIDDEN } from '../../mask/masker.js';
import { hookOf } from '../../model/hooks.js';
import { containersOf, runsToAnEnd, templateOf } from '../../model/kinds.js';
import { type KubeObject, labelOf, type ObjectRef, refOf } from '../../model/object.js';
import { titleOf } from '../../model/reasons.js';
import { oneLine } from '../../model/text.js';
import { byStateAndCauses } from '../../model/urgency.js';
import type { Ended } from '../execute/carry-out.js';
import { isOnlyPruning } from '../execute/removal-report.js';
import { idOf } from '../plan/steps.js';
import type { ReleaseRevision, RevisionChanges } from '../record/record.js';

const [MAX_NAMED, MAX_IMAGES, MAX_CAUSE_LENGTH] = [10, 50, 200];

export function changesOf(objects: readonly (ObjectRef & { readonly change?: string })[]): RevisionChanges {
  const changed = objects.filter(({ change }) => change !== undefined && change !== 'unchanged');
  const tally = (word: string): number => changed.filter(({ change }) => change === word).length;
  return {
    created: tally('created'),
    updated: tally('updated'),
    deleted: tally('deleted'),
    objects: changed.slice(0, MAX_NAMED).map(labelOf),
  };
}

export function imagesOf(objects: readonly KubeObject[]): readonly string[] {
  const containers = objects.flatMap((object) => (hookOf(object) ? [] : containersOf(templateOf(object))));
  return [
    ...new Set(containers.flatMap((container) => (typeof container?.image === 'string' ? container.image : []))),
  ].slice(0, MAX_IMAGES);
}

export function jobsRunBy({ plan, journal }: Ended): readonly string[] {
  const jobs = [...plan.objects.values()].filter(({ item }) => {
    const isNew =
      journal.of(idOf('write', item.key)).change === 'created' || journal.of(idOf('delete', item.key)).state === 'done';
    return runsToAnEnd(item.desired) && isNew;
  });
  return jobs.slice(0, MAX_NAMED).map(({ item }) => labelOf(refOf(item.desired)));
}

export function jobsNotice(jobs: readonly string[]): string {
  return `what ${[...new Set(jobs)].join(', ')} did is not undone: a rollback restores objects, and not data`;
}

/** Whether the objects and hooks all passed, whatever then became of the pruning. */
export function hasRolledOut({ plan, journal, report }: Ended): boolean {
  if (report.outcome === 'ready' || report.outcome === 'failed') return report.outcome === 'ready';
  return isOnlyPruning(plan, journal, report.objects);
}

export function outcomeOf(ended: Ended): ReleaseRevision['outcome'] {
  const { plan, report } = ended;
  if (hasRolledOut(ended) && !plan.scheme.occasions.includes('delete'))
    return plan.scheme.awaitsAll ? 'ready' : 'unawaited';
  return report.outcome === 'pending' ? 'interrupted' : report.outcome;
}

/** One line, with no log and no Secret value, whatever the run itself may show. */
export function causeOf({ report, masker }: Ended): ReleaseRevision['cause'] {
  const line = (text: string): string =>
    oneLine(
      masker.values.replaceIn(text.split('\n')[0] ?? '', () => HIDDEN),
      MAX_CAUSE_LENGTH,
    );
  const [problem] = report.problems ?? [];
  // A refusal may quote a value in a form that only the masker of refusals knows, and --show-secrets turns that off.
  if (problem)
    return { reason: problem.reason, message: `${labelOf(problem)} could not be written (${problem.reason})` };
  if (report.error) return { reason: report.error.reason, message: line(report.error.message) };
  const [worst] = report.objects
    .filter(({ state, reason }) => state !== 'ready' && state !== 'unverified' && reason !== 'NotWritten')
    .sort(byStateAndCauses);
  if (!worst || report.outcome === 'interrupted') return undefined;
  const [cause] = worst.causes;
  const what = cause ? `${titleOf(cause.reason)}: ${cause.message}` : worst.message;
  return { reason: cause?.reason ?? worst.reason, message: line(`${labelOf(worst)}: ${what}`) };
}
