// Every ordering by urgency, the most urgent first.
import type { Cause, ObjectReport, Severity, State } from './report.js';

export const STATES: readonly State[] = ['failed', 'suspended', 'progressing', 'unverified', 'ready'];
const SEVERITIES: readonly Severity[] = ['fatal', 'stuck', 'slow'];

/** Whether the cause says only that a workload ran out of time, and not why. */
export function isMissedDeadline({ reason, message }: Pick<Cause, 'reason' | 'message'>): boolean {
  return reason === 'ProgressDeadlineExceeded' || (reason === 'JobFailed' && message.startsWith('DeadlineExceeded'));
}

/** A missed deadline comes last, however severe, since it follows from the other causes. */
export function bySeverity(a: Cause, b: Cause): number {
  return (
    Number(isMissedDeadline(a)) - Number(isMissedDeadline(b)) ||
    SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity)
  );
}

export function byState(a: Pick<ObjectReport, 'state'>, b: Pick<ObjectReport, 'state'>): number {
  return STATES.indexOf(a.state) - STATES.indexOf(b.state);
}

/** By state, except that a workload which is down comes before one that has only failed, and before a failed Job. */
export function byImpact(a: ObjectReport, b: ObjectReport): number {
  return impactOf(b) - impactOf(a) || byState(a, b);
}

function impactOf(report: ObjectReport): number {
  if (report.outage) return report.outage.extent === 'total' ? 4 : 3;
  if (report.state === 'failed' && !isJob(report)) return 2;
  return hasNoPod(report) && isStuck(report) ? 1 : 0;
}

function isJob({ kind }: ObjectReport): boolean {
  return kind === 'Job' || kind === 'CronJob';
}

function hasNoPod({ replicas }: ObjectReport): boolean {
  return replicas?.available === 0 && replicas.old === 0;
}

function isStuck({ causes }: ObjectReport): boolean {
  return causes.some(({ severity }) => severity !== 'slow');
}

/** For the object that ended a run: within a state, the one with the most causes comes first. */
export function byStateAndCauses(a: ObjectReport, b: ObjectReport): number {
  return byState(a, b) || b.causes.length - a.causes.length;
}

/** For the report of `why`. */
export function byImpactAndCauses(a: ObjectReport, b: ObjectReport): number {
  return byImpact(a, b) || byStateAndCauses(a, b);
}

/**
 * For a live view. A stuck object ranks with a failed one, because a crash loop alternates between the two: it is not
 * `failed` while its container runs, or while another object, such as a Job, is starting.
 */
export function byImpactAndTrouble(a: ObjectReport, b: ObjectReport): number {
  const rank = liveRankOf(a);
  return liveRankOf(b) - rank || (rank > 0 ? 0 : byState(a, b) || Number(hasFindings(b)) - Number(hasFindings(a)));
}

function liveRankOf(report: ObjectReport): number {
  if (report.outage) return report.outage.extent === 'total' ? 5 : 4;
  if (report.state !== 'failed' && !isStuck(report)) return 0;
  if (isJob(report)) return 1;
  return hasNoPod(report) ? 3 : 2;
}

function hasFindings({ causes, warnings = [] }: ObjectReport): boolean {
  return causes.length + warnings.length > 0;
}
