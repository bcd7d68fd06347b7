import type { Cluster } from '../../cluster/cluster.js';
import { API_VERSION, type Cause, type ObjectReport, type Report, type RunEvent } from '../../model/report.js';
import { type Ended, type ExecuteOptions, type Planner, WritingRun } from '../execute/carry-out.js';
import { mapEvents } from '../execute/map-events.js';
import type { Lock } from '../record/lock.js';
import { mayHaveChanged } from '../report.js';
import { hasRolledOut } from './revision-summary.js';

/** Whether the run has failed by itself, and left a state that is known. Only then does anything follow it. */
export function hasFailedPlainly(ended: Ended): boolean {
  const { outcome, objects, unknownSince, problems } = ended.report;
  if (unknownSince || hasRolledOut(ended)) return false;
  if (objects.some(({ reason }) => reason === 'Superseded' || reason === 'WriteUnanswered')) return false;
  if (outcome === 'error') return problems !== undefined && ended.plan.problems.length === 0;
  return outcome === 'failed' || outcome === 'timeout';
}

export function hasChangedMembers({ plan, journal }: Ended): boolean {
  return [...plan.objects.values()].some(({ item }) => !item.hook && mayHaveChanged(item, journal));
}

/** A run that follows a failed one. It has a deadline of its own, and its events go on from the other's time. */
export async function* sequel(
  cluster: Cluster,
  options: ExecuteOptions,
  planner: Planner,
  after: Report,
  lock?: Lock,
): AsyncGenerator<RunEvent, Ended> {
  // These describe the version that has failed.
  const { record, revision, expectImages, for: _, readyWhen, failedWhen, selector, from, ...general } = options;
  const run = new WritingRun(cluster, { ...general, showSecrets: false });
  if (lock) lock.onLost = (error) => run.abort(error);
  return yield* mapEvents(run.events(planner), (event) => {
    if (event.kind === 'Report') return event;
    const graceEndsMs = event.kind === 'Status' ? event.graceEndsMs : undefined;
    const grace = graceEndsMs !== undefined && { graceEndsMs: graceEndsMs + after.durationMs };
    return { ...event, ...grace, elapsedMs: event.elapsedMs + after.durationMs };
  });
}

/** The same report without the commands that would no longer work, or have been carried out. */
export function withoutHints(report: Report, isStale: (object: ObjectReport, cause: Cause) => boolean): Report {
  const cleared = (object: ObjectReport, cause: Cause): Cause => {
    const { hint, hintParts, advice, ...rest } = cause;
    return isStale(object, cause) ? rest : cause;
  };
  const objects = report.objects.map((object) => ({
    ...object,
    causes: object.causes.map((cause) => cleared(object, cause)),
  }));
  return { ...report, objects };
}

/** A failure's report, with that of the rollback that followed. */
export function withRollbackReport(report: Report, rollback: Report): Report {
  const isWayBack = ({ hintParts }: Cause): boolean =>
    hintParts?.verb === 'rollout undo' || hintParts?.object.type === 'release';
  const isGone = ({ hintParts }: Cause): boolean => hintParts?.object.type === 'pod';
  return {
    ...withoutHints(report, (_, cause) => isWayBack(cause) || (rollback.outcome === 'ready' && isGone(cause))),
    rollback,
  };
}

export function rollingBack({ durationMs }: Report, message: string): RunEvent {
  return { apiVersion: API_VERSION, kind: 'RollingBack', elapsedMs: durationMs, message };
}

/** Yields the warnings that have not been events yet, and returns the report that has them. */
export function* told(report: Report, warnings: readonly string[], offsetMs = 0): Generator<RunEvent, Report> {
  for (const message of warnings)
    yield { apiVersion: API_VERSION, kind: 'Warning', elapsedMs: report.durationMs + offsetMs, message };
  return warnings.length > 0
    ? { ...report, warnings: [...new Set([...(report.warnings ?? []), ...warnings])] }
    : report;
}
