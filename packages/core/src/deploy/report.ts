// What was written comes from the journal, and how it fares from the engine's verdicts.
import { holdersOf } from '../await/readiness/deletion.js';
import { HIDDEN, type Masker } from '../mask/masker.js';
import type { ErrorReport } from '../model/errors.js';
import { causeOf } from '../model/finding.js';
import { describe, hintText, withFlags } from '../model/hint.js';
import { type KubeObject, keyOf, labelOf, type ObjectRef, refOf } from '../model/object.js';
import { titleOf } from '../model/reasons.js';
import {
  API_VERSION,
  type AppliedObject,
  type Cause,
  type ObjectReport,
  type Outcome,
  type Report,
} from '../model/report.js';
import { count, oneLine } from '../model/text.js';
import { byState, byStateAndCauses } from '../model/urgency.js';
import type { Journal } from './execute/journal.js';
import { hasChangedAnything, hasFailedPlainly } from './plan/after-failure.js';
import { findingsOf, identityOf, type Kept, keptObjectOf, type Plan, releaseSummaryOf } from './plan/plan.js';
import { problemTally } from './plan/problems.js';
import type { Result } from './plan/record.js';
import { isCheckpoint, stepIdOf } from './plan/steps.js';
import type { ReleaseRecord } from './record/record.js';
import type { SetObject } from './survey/set.js';

type Verdict = Pick<ObjectReport, 'state' | 'reason' | 'message' | 'causes'>;

const MAX_CAUSE_LENGTH = 200;
const NOT_AWAITED: Verdict = {
  state: 'unverified',
  reason: 'NotAwaited',
  message: 'written, and not waited for',
  causes: [],
};
const EXPIRED: Verdict = {
  state: 'ready',
  reason: 'Complete',
  message: 'it has run as it is, and its TTL has removed it',
  causes: [],
};

/** One plan, carried out as far as it got. */
export interface Attempt {
  /** Absent if the run ended before it had one. */
  readonly plan: Plan | undefined;
  readonly journal: Journal;
  readonly result: Result;
  readonly durationMs: number;
  readonly warnings: ReadonlySet<string>;
  /** As the attempt left it, if it got as far as the record. */
  readonly record: ReleaseRecord | undefined;
}

/** The report of a whole command: its own plan, the clean-up of its hooks after a failure, and its rollback. */
export function reportOf(
  main: Attempt,
  cleanUp: Attempt | undefined,
  rollback: Attempt | undefined,
  hint: readonly string[] | undefined,
): Report {
  const { plan, journal, result, record } = main;
  const { outcome, error, problems, kept, unknownSince } = result;
  const isStale = (object: ObjectReport, { hintParts }: Cause): boolean => {
    if (cleanUp?.journal.of(stepIdOf('remove', keyOf(object))).state === 'done') return true;
    const isWayBack = hintParts?.verb === 'rollout undo' || hintParts?.object.type === 'release';
    return (
      rollback !== undefined && (isWayBack || (rollback.result.outcome === 'ready' && hintParts?.object.type === 'pod'))
    );
  };
  // These commands would no longer work, or have been carried out.
  const withoutHint = ({ hint, hintParts, advice, ...cause }: Cause): Cause => cause;
  const objects = result.objects.map((object) =>
    object.causes.length > 0
      ? { ...object, causes: object.causes.map((cause) => (isStale(object, cause) ? withoutHint(cause) : cause)) }
      : object,
  );
  const warnings = [...new Set([...main.warnings, ...(cleanUp?.warnings ?? [])])];
  const release = plan && releaseSummaryOf(plan);
  const wayBack = hint && record && plan?.wayBack;
  const suggestsWayBack =
    wayBack && hasFailedPlainly({ plan, journal, result }) && hasChangedAnything({ plan, journal, result });
  return {
    apiVersion: API_VERSION,
    kind: 'Report',
    outcome,
    durationMs: main.durationMs + (cleanUp?.durationMs ?? 0),
    objects: [...objects, ...(cleanUp?.result.objects.filter((object) => !plan?.objects.has(keyOf(object))) ?? [])],
    ...(error && { error }),
    ...(problems && { problems }),
    ...(unknownSince && { unknownSince }),
    ...(warnings.length > 0 && { warnings }),
    ...(kept && { kept }),
    ...(release && {
      release: {
        ...release,
        revision: record?.revisions.at(-1)?.revision,
        ...(suggestsWayBack && { hint: hintText(withFlags(wayBack, hint)) }),
      },
    }),
    ...(rollback && { rollback: reportOf(rollback, undefined, undefined, undefined) }),
  };
}

interface Circumstances {
  readonly isInterrupted: boolean;
  readonly hintFlags: readonly string[];
  readonly masker: Masker;
}

export function resultOf(
  plan: Plan | undefined,
  journal: Journal,
  verdicts: Report,
  { isInterrupted, hintFlags, masker }: Circumstances,
): Result {
  const { error, unknownSince } = verdicts;
  if (!plan) {
    const outcome = isInterrupted && verdicts.outcome !== 'error' ? 'interrupted' : verdicts.outcome;
    return { outcome, objects: [], error, unknownSince, hasRolledOut: false };
  }
  const judged = new Map(verdicts.objects.map((object) => [keyOf(object), object]));
  const hasWaves = plan.phases.some((phase) => phase.some(isCheckpoint));
  const blocker = hasWaves ? verdicts.objects.toSorted(byState).find((object) => !passes(object)) : undefined;
  const written = [
    ...Array.from(plan.objects.values(), (object) => ({
      ...objectReportOf(object, journal, judged, blocker),
      ...findingsOf(plan, object.key),
    })),
    ...plan.expired.map((object): ObjectReport => ({ ...identityOf(object), change: 'unchanged', ...EXPIRED })),
    ...verdicts.objects.filter((object) => !plan.objects.has(keyOf(object))),
  ];
  // The run got as far as its last deletions, with all that it wrote still well.
  const last = plan.phases.flat().findLast(({ action }) => action !== 'remove');
  const isOnlyPruning =
    last !== undefined && isCheckpoint(last) && journal.of(last.id).state === 'done' && written.every(passes);
  const ending = endingOf(plan, journal, verdicts, isInterrupted, isOnlyPruning);
  const removed = removalsOf(plan, journal, ending.outcome, hintFlags);
  const unfinished =
    ending.outcome === 'ready' && plan.desired.action === 'uninstall' && unfinishedUninstall(removed.kept);
  const outcome = unfinished ? 'error' : ending.outcome;
  const result = {
    error,
    ...ending,
    ...(unfinished && { error: unfinished }),
    outcome,
    objects: [...written, ...removed.objects],
    kept: removed.kept.length > 0 && plan.problems.length === 0 ? removed.kept.map(keptObjectOf) : undefined,
    unknownSince,
    hasRolledOut: outcome === 'ready' || (outcome !== 'failed' && isOnlyPruning),
  };
  return { ...result, cause: storedCauseOf(result, masker) };
}

function passes({ state }: ObjectReport): boolean {
  return state === 'ready' || state === 'unverified';
}

function endingOf(
  plan: Plan,
  journal: Journal,
  verdicts: Report,
  isInterrupted: boolean,
  isOnlyPruning: boolean,
): Pick<Report, 'outcome' | 'problems' | 'error'> {
  const keys = [...plan.objects.keys()];
  const problems = [...plan.problems, ...journal.problems];
  if (problems.length > 0) {
    const touched = keys.filter((key) => journal.mayHaveChanged(key)).length;
    const hasRemoved = [...plan.removals.keys()].some((key) => journal.of(stepIdOf('remove', key)).state !== 'notDone');
    const consequence =
      touched > 0
        ? `${touched} of ${count(keys.length, 'object')} had been written. Fix it and apply again to finish`
        : hasRemoved
          ? 'some objects had been deleted. Fix it and run this again to finish'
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
  // The slow end of what a rollout has replaced is no failure of it. An uninstall waits for deletions until the timeout.
  if (verdicts.outcome !== 'failed' && isOnlyPruning && plan.desired.action !== 'uninstall' && !verdicts.unknownSince)
    return { outcome: 'ready' };
  // The engine knows only of what was written before the deadline.
  const isCutShort = journal.isCutShort || keys.some((key) => journal.of(stepIdOf('write', key)).state !== 'done');
  return { outcome: isCutShort && verdicts.outcome === 'ready' ? 'timeout' : verdicts.outcome };
}

function unfinishedUninstall(kept: readonly Kept[]): ErrorReport | undefined {
  const [first, ...more] = kept.filter(({ isPending }) => isPending);
  const names = first && `${labelOf(first)}${more.length > 0 ? ` and ${count(more.length, 'other object')}` : ''}`;
  return names
    ? {
        reason: 'Refused',
        message: `${names} could not be deleted, so the release's record stays. Run this again to finish`,
      }
    : undefined;
}

/** What was done to an object that has been written. */
export function appliedObjectOf({ key, desired }: SetObject, journal: Journal): AppliedObject {
  const { change = 'unchanged', event } = journal.of(stepIdOf('write', key));
  const isDone = (what: 'migrate' | 'delete'): boolean => journal.of(stepIdOf(what, key)).state === 'done';
  return {
    ...refOf(desired),
    change,
    ...(isDone('migrate') && { migrated: true }),
    ...(isDone('delete') && { recreated: true }),
    ...(event && { hook: event }),
  };
}

function objectReportOf(
  object: SetObject,
  journal: Journal,
  judged: ReadonlyMap<string, ObjectReport>,
  blocker: ObjectRef | undefined,
): ObjectReport {
  const { key } = object;
  if (journal.of(stepIdOf('write', key)).state !== 'done')
    return {
      ...identityOf(object),
      state: 'progressing',
      ...whyUnwritten(object, journal, judged, blocker),
      causes: [],
      ...(journal.of(stepIdOf('migrate', key)).state === 'done' && { migrated: true }),
      ...(journal.isLeftDeleted(key) && { deleted: true }),
    };
  const verdict = judged.get(key) ?? NOT_AWAITED;
  const field = journal.overwritten.get(key);
  return {
    ...identityOf(object),
    ...verdict,
    ...(field && verdict.reason !== 'Superseded' && superseded(field)),
    ...appliedObjectOf(object, journal),
  };
}

function superseded(field: string): Verdict {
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
  { key, gates }: SetObject,
  journal: Journal,
  judged: ReadonlyMap<string, ObjectReport>,
  blocker: ObjectRef | undefined,
): Pick<Verdict, 'reason' | 'message'> {
  const stateOf = (what: Parameters<typeof stepIdOf>[0]): string => journal.of(stepIdOf(what, key)).state;
  if (stateOf('write') === 'unknown' || stateOf('migrate') === 'unknown' || stateOf('retainClaims') === 'unknown')
    return { reason: 'WriteUnanswered', message: 'a write got no clear answer, so it may have been stored' };
  if (stateOf('delete') === 'unknown')
    return { reason: 'WriteUnanswered', message: 'its deletion got no clear answer, so it may be gone' };
  if (stateOf('delete') === 'done') return { reason: 'NotWritten', message: 'deleted, and not yet created again' };
  if (stateOf('migrate') === 'done')
    return { reason: 'NotWritten', message: 'migrated, but the manifest was not applied' };
  const gate = gates.find((ref) => (judged.get(keyOf(ref))?.state ?? 'ready') !== 'ready') ?? blocker;
  return { reason: 'NotWritten', message: gate ? `not written, since ${labelOf(gate)} is not ready` : 'not written' };
}

/** What became of the objects that the set no longer has. */
function removalsOf(
  plan: Plan,
  journal: Journal,
  outcome: Outcome,
  hintFlags: readonly string[],
): { readonly objects: readonly ObjectReport[]; readonly kept: readonly Kept[] } {
  const objects: ObjectReport[] = [];
  const kept = [...plan.kept];
  const holdup = [...plan.removals.keys()].map((key) => journal.of(stepIdOf('remove', key)).terminating).find(Boolean);
  const why =
    holdup && outcome === 'ready' ? `${labelOf(refOf(holdup))} is still terminating` : 'the run ended before its turn';
  for (const [key, { live, withdrawal }] of plan.removals) {
    const entry = journal.of(stepIdOf('remove', key));
    const ref = refOf(live);
    if (entry.terminating) objects.push(terminatingReportOf(entry.terminating, outcome, hintFlags));
    else if (entry.state === 'done' && withdrawal)
      kept.push({ ...ref, reason: 'NotOurs', message: withdrawal.message });
    else if (entry.state === 'done')
      objects.push({ ...ref, deleted: true, state: 'ready', reason: 'Gone', message: 'deleted', causes: [] });
    else if (entry.state === 'unknown') {
      const message = withdrawal
        ? 'a write got no clear answer, so it may have been stored'
        : 'its deletion got no clear answer, so it may be gone';
      objects.push({ ...ref, state: 'progressing', reason: 'WriteUnanswered', message, causes: [] });
    } else
      kept.push(
        entry.kept ?? { ...ref, reason: 'Postponed', message: `${why}, so it is left to a later run`, isPending: true },
      );
  }
  return { objects, kept };
}

/** `foregroundDeletion` is only our own wish to see its pods go first. */
export function withoutOwnFinalizer(object: KubeObject): KubeObject {
  const finalizers = object.metadata.finalizers?.filter((name) => name !== 'foregroundDeletion');
  return { ...object, metadata: { ...object.metadata, finalizers } };
}

function terminatingReportOf(object: KubeObject, outcome: Outcome, hintFlags: readonly string[]): ObjectReport {
  const holders = holdersOf(withoutOwnFinalizer(object));
  const base = { ...refOf(object), deleted: true, reason: 'Terminating', message: 'deleted, and not gone yet' };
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

/** One line, with no log and no Secret value, whatever the run itself may show. */
function storedCauseOf({ problems, error, objects, outcome }: Result, masker: Masker): Result['cause'] {
  const line = (text: string): string =>
    oneLine(
      masker.values.replaceIn(text.split('\n')[0] ?? '', () => HIDDEN),
      MAX_CAUSE_LENGTH,
    );
  const [problem] = problems ?? [];
  // A refusal may quote a value in a form that only the masker of refusals knows, and --show-secrets turns that off.
  if (problem)
    return { reason: problem.reason, message: `${labelOf(problem)} could not be written (${problem.reason})` };
  if (error) return { reason: error.reason, message: line(error.message) };
  const [worst] = objects.filter((object) => !passes(object) && object.reason !== 'NotWritten').sort(byStateAndCauses);
  if (!worst || outcome === 'interrupted') return undefined;
  const [cause] = worst.causes;
  const what = cause ? `${titleOf(cause.reason)}: ${cause.message}` : worst.message;
  return { reason: cause?.reason ?? worst.reason, message: line(`${labelOf(worst)}: ${what}`) };
}
