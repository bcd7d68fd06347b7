import type { AwaitOptions } from '../await/live/session.js';
import { keyOf, labelOf, type ObjectRef, refOf } from '../model/object.js';
import type { ObjectReport, Report } from '../model/report.js';
import { count } from '../model/text.js';
import { byState } from '../model/urgency.js';
import { isOnlyPruning, removalReport } from './execute/removal-report.js';
import { appliedObject } from './execute/written.js';
import type { Journal } from './plan/journal.js';
import { forecastsIn, type Plan } from './plan/plan.js';
import { problemTally } from './plan/problems.js';
import { idOf, isCheckpoint } from './plan/steps.js';
import type { Item } from './survey/items.js';

type Said = Pick<ObjectReport, 'state' | 'reason' | 'message' | 'causes'>;

const PASSING = new Set(['ready', 'unverified']);

const NOT_AWAITED: Said = {
  state: 'unverified',
  reason: 'NotAwaited',
  message: 'written, and not waited for',
  causes: [],
};

/** What was written comes from the journal, and how it fares from the engine's verdicts. */
export function reportOf(
  plan: Plan,
  journal: Journal,
  verdicts: Report,
  { signal, hintFlags = [] }: Pick<AwaitOptions, 'signal' | 'hintFlags'>,
): Report {
  const judged = new Map(verdicts.objects.map((object) => [keyOf(object), object]));
  const items = Array.from(plan.objects.values(), ({ item }) => item);
  const gates = verdicts.objects.filter((object) => !plan.objects.has(keyOf(object)));
  const ending = endingOf(plan, journal, verdicts, signal?.aborted === true);
  const removed = removalReport(plan, journal, ending.outcome, hintFlags);
  const hasWaves = plan.phases.some((phase) => phase.some(isCheckpoint));
  const blocker = hasWaves ? verdicts.objects.toSorted(byState).find(({ state }) => !PASSING.has(state)) : undefined;
  return {
    ...verdicts,
    objects: [
      ...items.map((item) => ({ ...objectReport(item, journal, judged, blocker), ...forecastsIn(plan, item.key) })),
      ...gates,
      ...removed.objects,
    ],
    ...ending,
    ...(removed.kept.length > 0 && plan.problems.length === 0 && { kept: removed.kept }),
  };
}

function endingOf(
  plan: Plan,
  journal: Journal,
  verdicts: Report,
  isInterrupted: boolean,
): Pick<Report, 'outcome' | 'problems' | 'error'> {
  const items = Array.from(plan.objects.values(), ({ item }) => item);
  const problems = [...plan.problems, ...journal.problems];
  if (problems.length > 0) {
    const touched = items.filter((item) => mayHaveChanged(item, journal)).length;
    const hasRemoved = [...plan.removals.keys()].some((key) => journal.of(idOf('remove', key)).state !== 'notDone');
    const consequence =
      touched > 0
        ? `${touched} of ${count(items.length, 'object')} had been written. Mend it and apply again to finish`
        : hasRemoved
          ? 'some objects had been deleted. Mend it and run this again to finish'
          : 'nothing was written';
    return {
      outcome: 'error',
      problems,
      error: { reason: 'Refused', message: `${problemTally(problems)}; ${consequence}` },
    };
  }
  if (verdicts.outcome === 'error') return { outcome: 'error' };
  if (isInterrupted) return { outcome: 'interrupted' };
  if (journal.overwritten.size > 0) return { outcome: 'failed' };
  // The slow end of what a rollout has replaced is no failure of it. An uninstall has no other task, and no such patience.
  const isPatient = Number.isFinite(plan.removalRules.patienceMs) && !verdicts.unknownSince;
  if (verdicts.outcome !== 'failed' && isPatient && isOnlyPruning(plan, journal, verdicts.objects))
    return { outcome: 'ready' };
  // The engine knows only of what was written before the deadline.
  const isCutShort = journal.isCutShort || items.some(({ key }) => journal.of(idOf('write', key)).state !== 'done');
  return { outcome: isCutShort && verdicts.outcome === 'ready' ? 'timeout' : verdicts.outcome };
}

function objectReport(
  item: Item,
  journal: Journal,
  judged: ReadonlyMap<string, ObjectReport>,
  blocker: ObjectRef | undefined,
): ObjectReport {
  const { key, desired, manifest } = item;
  const base = { ...refOf(desired), ...(manifest.place && { source: manifest.place }) };
  const { state, migrated } = journal.of(idOf('write', key));
  if (state !== 'done')
    return {
      ...base,
      state: 'progressing',
      ...whyUnwritten(item, journal, judged, blocker),
      causes: [],
      ...(migrated && { migrated }),
      ...(journal.isLeftDeleted(key) && { deleted: true }),
    };
  const verdict = judged.get(key) ?? NOT_AWAITED;
  const field = journal.overwritten.get(key);
  return {
    ...base,
    ...verdict,
    ...(field && verdict.reason !== 'Superseded' && superseded(field)),
    ...appliedObject(item, journal),
  };
}

function superseded(field: string): Said {
  const message = `superseded by another run under the same field manager, which has changed ${field}`;
  const advice = 'The set may now be a mix of both runs. Apply the version that you want once the other run has ended';
  return {
    state: 'failed',
    reason: 'Superseded',
    message,
    causes: [{ reason: 'Superseded', severity: 'fatal', message, advice }],
  };
}

function whyUnwritten(
  { key, gates }: Item,
  journal: Journal,
  judged: ReadonlyMap<string, ObjectReport>,
  blocker: ObjectRef | undefined,
): Pick<Said, 'reason' | 'message'> {
  const [write, deletion] = [journal.of(idOf('write', key)), journal.of(idOf('delete', key))];
  if (write.state === 'unknown')
    return { reason: 'WriteUnanswered', message: 'a write got no clear answer, so it may have been stored' };
  if (deletion.state === 'unknown')
    return { reason: 'WriteUnanswered', message: 'its deletion got no clear answer, so it may be gone' };
  if (deletion.state === 'done') return { reason: 'NotWritten', message: 'deleted, and not yet created again' };
  if (write.migrated) return { reason: 'NotWritten', message: 'migrated, but the manifest was not applied' };
  const gate = gates.find((ref) => (judged.get(keyOf(ref))?.state ?? 'ready') !== 'ready') ?? blocker;
  return { reason: 'NotWritten', message: gate ? `not written, since ${labelOf(gate)} is not ready` : 'not written' };
}

export function mayHaveChanged({ key }: Item, journal: Journal): boolean {
  const { state, change = 'unchanged', migrated } = journal.of(idOf('write', key));
  return (
    state === 'unknown' ||
    change !== 'unchanged' ||
    migrated === true ||
    journal.of(idOf('delete', key)).state !== 'notDone'
  );
}
