import type { Masker } from '../mask/masker.js';
import { hintText, withFlags } from '../model/hint.js';
import { keyOf, labelOf } from '../model/object.js';
import { titleOf } from '../model/reasons.js';
import { API_VERSION, type Cause, type ObjectReport, type Report, TEST_WORDS } from '../model/report.js';
import { count, oneLine } from '../model/text.js';
import { byState, byStateAndCauses } from '../model/urgency.js';
import type { Journal } from './execute/journal.js';
import { objectReportOf, removalReportsOf, testResultOf } from './object-reports.js';
import { hasChangedAnything, whyNoFollowUp } from './plan/after-failure.js';
import { keptObjectOf, type Plan, preflightFieldOf, refWithSourceOf, releaseSummaryOf } from './plan/plan.js';
import { problemCountText } from './plan/problems.js';
import type { RunResult } from './plan/record.js';
import { isCheckpoint, stepIdOf } from './plan/steps.js';
import { unfinishedUninstallError } from './plan/uninstall.js';
import type { ReleaseRecord } from './record/record.js';

const MAX_CAUSE_LENGTH = 200;
const EXPIRED = {
  state: 'ready',
  reason: 'Complete',
  message: 'it has already run with this spec, and its TTL has removed it',
  causes: [],
} as const;

/** One plan, executed as far as it got. */
export interface Attempt {
  /** `undefined` if the run ended before it had a plan. */
  readonly plan: Plan | undefined;
  readonly journal: Journal;
  readonly result: RunResult;
  readonly durationMs: number;
  readonly warnings: ReadonlySet<string>;
  /** The release's record as the attempt left it, if it wrote one. */
  readonly record: ReleaseRecord | undefined;
}

/**
 * The report of a whole command: the main attempt, the clean-up of its hooks after a failure, and its rollback.
 *
 * `hintFlags` are the flags for the rollback command that the report suggests. Without them it suggests none.
 */
export function reportOf(
  main: Attempt,
  cleanUp: Attempt | undefined,
  rollback: Attempt | undefined,
  hintFlags: readonly string[] | undefined,
): Report {
  const { plan, journal, result, record } = main;
  const { outcome, error, problems, kept, unknownSince } = result;
  // A hint is stale if its object has been deleted, or if it suggests the rollback that has now been made.
  const isStale = (object: ObjectReport, { hintParts }: Cause): boolean => {
    if (cleanUp?.journal.of(stepIdOf('remove', keyOf(object))).state === 'done') return true;
    const isRollbackHint = hintParts?.verb === 'rollout undo' || hintParts?.object.type === 'release';
    return (
      rollback !== undefined &&
      (isRollbackHint || (rollback.result.outcome === 'ready' && hintParts?.object.type === 'pod'))
    );
  };
  const withoutHint = ({ hint, hintParts, advice, ...cause }: Cause): Cause => cause;
  const objects = result.objects.map((object) =>
    object.causes.length > 0
      ? { ...object, causes: object.causes.map((cause) => (isStale(object, cause) ? withoutHint(cause) : cause)) }
      : object,
  );
  const warnings = [...new Set([...main.warnings, ...(cleanUp?.warnings ?? [])])];
  const release = plan && releaseSummaryOf(plan);
  const rollbackCommand = hintFlags && record && plan?.rollbackCommand;
  const suggestsRollback =
    rollbackCommand && !whyNoFollowUp({ plan, journal, result }) && hasChangedAnything({ plan, journal, result });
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
        ...(outcome === 'ready' && { notes: plan.desired.release?.chart?.notes }),
        ...(suggestsRollback && { hint: hintText(withFlags(rollbackCommand, hintFlags)) }),
      },
    }),
    ...(rollback && { rollback: reportOf(rollback, undefined, undefined, undefined) }),
  };
}

interface ResultContext {
  readonly isInterrupted: boolean;
  readonly hintFlags: readonly string[];
  readonly masker: Masker;
}

export function runResultOf(
  plan: Plan | undefined,
  journal: Journal,
  verdicts: Report,
  { isInterrupted, hintFlags, masker }: ResultContext,
): RunResult {
  const { error, unknownSince } = verdicts;
  if (!plan) {
    const outcome = isInterrupted && verdicts.outcome !== 'error' ? 'interrupted' : verdicts.outcome;
    return { outcome, objects: [], error, unknownSince, hasRolledOut: false };
  }
  const judged = new Map(verdicts.objects.map((object) => [keyOf(object), object]));
  const hasWaves = plan.phases.some((phase) => phase.some(isCheckpoint));
  const blocker = hasWaves ? verdicts.objects.toSorted(byState).find((object) => !passes(object)) : undefined;
  const written = [
    ...Array.from(plan.objects.values(), (object) => {
      const report = objectReportOf(object, journal, judged, blocker);
      return { ...report, ...preflightFieldOf(plan, object.key), ...testResultOf(object, report, journal) };
    }),
    ...plan.expired.map((object): ObjectReport => ({ ...refWithSourceOf(object), change: 'unchanged', ...EXPIRED })),
    ...verdicts.objects.filter((object) => !plan.objects.has(keyOf(object))),
  ];
  // Everything that was written became ready, and only deletions were left.
  const last = plan.phases.flat().findLast(({ action }) => action !== 'remove');
  const isOnlyPruning =
    last !== undefined && isCheckpoint(last) && journal.of(last.id).state === 'done' && written.every(passes);
  const ending = outcomeOf(plan, journal, verdicts, isInterrupted, isOnlyPruning);
  const removed = removalReportsOf(plan, journal, ending.outcome, hintFlags);
  const unfinished =
    ending.outcome === 'ready' &&
    plan.desired.action === 'uninstall' &&
    unfinishedUninstallError(removed.kept, 'could not');
  const outcome = unfinished ? 'error' : ending.outcome;
  const result = {
    error,
    ...ending,
    ...(unfinished && { error: unfinished }),
    outcome,
    objects: [...written, ...removed.objects],
    kept:
      removed.kept.length > 0 && plan.problems.length === 0
        ? removed.kept.map((each) => keptObjectOf(each, plan.desired))
        : undefined,
    unknownSince,
    hasRolledOut: outcome === 'ready' || (outcome !== 'failed' && isOnlyPruning),
  };
  return { ...result, cause: storedCauseOf(result, masker) };
}

function passes({ state }: ObjectReport): boolean {
  return state === 'ready' || state === 'unverified';
}

function outcomeOf(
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
    let consequence = 'nothing was written';
    if (touched > 0)
      consequence = `${touched} of ${count(keys.length, 'object')} had been written. Fix it and apply again to finish`;
    else if (hasRemoved) consequence = 'some objects had been deleted. Fix it and run this again to finish';
    return {
      outcome: 'error',
      problems,
      error: { reason: 'Refused', message: `${problemCountText(problems)}; ${consequence}` },
    };
  }
  if (verdicts.outcome === 'error') return { outcome: 'error' };
  if (isInterrupted) return { outcome: 'interrupted' };
  if (journal.overwritten.size > 0) return { outcome: 'failed' };
  // A pruned object that is slow to terminate does not fail a rollout. An uninstall waits for deletions until the
  // timeout.
  if (verdicts.outcome !== 'failed' && isOnlyPruning && plan.desired.action !== 'uninstall' && !verdicts.unknownSince)
    return { outcome: 'ready' };
  // The engine knows only the objects that were written, so it may say `ready` although the deadline stopped the rest.
  const isCutShort = journal.isCutShort || keys.some((key) => journal.of(stepIdOf('write', key)).state !== 'done');
  return { outcome: isCutShort && verdicts.outcome === 'ready' ? 'timeout' : verdicts.outcome };
}

/** The cause that the history shows: one line, with no log and no Secret value, even under `--show-secrets`. */
function storedCauseOf({ problems, error, objects, outcome }: RunResult, masker: Masker): RunResult['cause'] {
  const line = (text: string): string => oneLine(masker.stored(text.split('\n')[0] ?? ''), MAX_CAUSE_LENGTH);
  const [problem] = problems ?? [];
  // A refusal's text is not stored. It may quote a value that only `masker.refusal` hides, and --show-secrets turns
  // that off.
  if (problem)
    return { reason: problem.reason, message: `${labelOf(problem)} could not be written (${problem.reason})` };
  if (error) return { reason: error.reason, message: line(error.message) };
  const [worst] = objects.filter((object) => !passes(object) && object.reason !== 'NotWritten').sort(byStateAndCauses);
  if (!worst || outcome === 'interrupted') return undefined;
  const [cause] = worst.causes;
  const what = cause ? `${titleOf(cause.reason)}: ${cause.message}` : worst.message;
  const subject = worst.test ? `the test ${labelOf(worst)} ${TEST_WORDS[worst.test]}` : labelOf(worst);
  return { reason: cause?.reason ?? worst.reason, message: line(`${subject}: ${what}`) };
}
