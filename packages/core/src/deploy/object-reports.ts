// Builds each object's entry in a report, from what the journal says was done to it and from its verdict.
import { finalizersText } from '../await/readiness/deletion.js';
import { causeOf } from '../model/finding.js';
import { describeHint } from '../model/hint.js';
import { TEST_EVENT } from '../model/hooks.js';
import { isBuiltIn, type KubeObject, keyOf, labelOf, type ObjectRef, refOf } from '../model/object.js';
import type { CauseReason } from '../model/reasons.js';
import type { AppliedObject, ObjectReport, Outcome } from '../model/report.js';
import type { Journal } from './execute/journal.js';
import { isTestEvent, mayRunCode } from './plan/hooks.js';
import { type KeptMember, type Plan, refWithSourceOf } from './plan/plan.js';
import { stepIdOf } from './plan/steps.js';
import type { SetObject } from './survey/set.js';

type Verdict = Pick<ObjectReport, 'state' | 'reason' | 'message' | 'causes'>;

const NOT_AWAITED: Verdict = {
  state: 'unverified',
  reason: 'NotAwaited',
  message: 'written, and not waited for',
  causes: [],
};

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

export function objectReportOf(
  object: SetObject,
  journal: Journal,
  judged: ReadonlyMap<string, ObjectReport>,
  blocker: ObjectRef | undefined,
): ObjectReport {
  const { key } = object;
  if (journal.of(stepIdOf('write', key)).state !== 'done')
    return {
      ...refWithSourceOf(object),
      state: 'progressing',
      ...whyUnwritten(object, journal, judged, blocker),
      causes: [],
      ...(journal.of(stepIdOf('migrate', key)).state === 'done' && { migrated: true }),
      ...(journal.isLeftDeleted(key) && { deleted: true }),
    };
  const verdict = judged.get(key) ?? NOT_AWAITED;
  const field = journal.overwritten.get(key);
  return {
    ...refWithSourceOf(object),
    ...verdict,
    ...(field && verdict.reason !== 'Superseded' && superseded(field)),
    ...appliedObjectOf(object, journal),
  };
}

/** The causes which show that a test did run. Any other cause has kept it from running. */
const RESULTS_OF_RUNNING: ReadonlySet<string> = new Set<CauseReason>([
  'ContainerFailed',
  'CrashLoop',
  'OOMKilled',
  'JobRetrying',
  'HeldBySidecar',
  'RunFailed',
]);
/** These causes say only that the object has failed, and not why. */
const ENDINGS: ReadonlySet<string> = new Set<CauseReason>(['JobFailed', 'PodFailed']);

/** The `test` field of an object's report. It is left out if the object is no test, or the run never reached it. */
export function testResultOf(object: SetObject, report: ObjectReport, journal: Journal): Pick<ObjectReport, 'test'> {
  if (!object.events.some(isTestEvent) || !mayRunCode(object.desired)) return {};
  if (report.hook !== TEST_EVENT) {
    const isRefused = object.events.every(isTestEvent) && journal.problems.some((each) => keyOf(each) === object.key);
    return isRefused ? { test: 'couldNotRun' } : {};
  }
  if (report.state === 'unverified') return {};
  if (report.state === 'ready') return { test: 'passed' };
  const reasons = report.causes.map(({ reason }) => reason).filter((reason) => !ENDINGS.has(reason));
  if (reasons.some((reason) => RESULTS_OF_RUNNING.has(reason))) return { test: 'failed' };
  if (reasons.length > 0 && isBuiltIn(object.desired)) return { test: 'couldNotRun' };
  return { test: report.state === 'failed' ? 'failed' : 'unfinished' };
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

/** The reports of the dropped members that were deleted, and the list of those that were kept. */
export function removalReportsOf(
  plan: Plan,
  journal: Journal,
  outcome: Outcome,
  hintFlags: readonly string[],
): { readonly objects: readonly ObjectReport[]; readonly kept: readonly KeptMember[] } {
  const objects: ObjectReport[] = [];
  const kept = [...plan.kept];
  const stillTerminating = [...plan.removals.keys()]
    .map((key) => journal.of(stepIdOf('remove', key)).terminating)
    .find(Boolean);
  const why =
    stillTerminating && outcome === 'ready'
      ? `${labelOf(refOf(stillTerminating))} is still terminating`
      : 'the run ended before it could be deleted';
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

/** Leaves out the finalizer `foregroundDeletion`, which our own delete request adds so that the pods go first. */
export function withoutOwnFinalizer(object: KubeObject): KubeObject {
  const finalizers = object.metadata.finalizers?.filter((name) => name !== 'foregroundDeletion');
  return { ...object, metadata: { ...object.metadata, finalizers } };
}

function terminatingReportOf(object: KubeObject, outcome: Outcome, hintFlags: readonly string[]): ObjectReport {
  const holders = finalizersText(withoutOwnFinalizer(object));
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
    hint: describeHint(object),
  } as const;
  return { ...base, state: 'progressing', causes: holders ? [causeOf(finding, hintFlags)] : [] };
}
