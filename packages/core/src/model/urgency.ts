// Every ordering by urgency, the most urgent first.
import type { Cause, ObjectReport, Severity, State } from './report.js';

export const STATES: readonly State[] = ['failed', 'suspended', 'progressing', 'unverified', 'ready'];
const SEVERITIES: readonly Severity[] = ['fatal', 'stuck', 'slow'];

/** It says that a workload ran out of time, and not why. */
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

function impactOf({ kind, state, outage, replicas, causes }: ObjectReport): number {
  if (outage) return outage.extent === 'total' ? 4 : 3;
  if (state === 'failed' && kind !== 'Job' && kind !== 'CronJob') return 2;
  const hasNoPod = replicas?.available === 0 && replicas.old === 0;
  return hasNoPod && causes.some(({ severity }) => severity !== 'slow') ? 1 : 0;
}

/** For the object that ended a run: within a state, the one with the most causes comes first. */
export function byStateAndCauses(a: ObjectReport, b: ObjectReport): number {
  return byState(a, b) || b.causes.length - a.causes.length;
}

/** For the report of `why`. */
export function byImpactAndCauses(a: ObjectReport, b: ObjectReport): number {
  return byImpact(a, b) || byStateAndCauses(a, b);
}

/** For a live view, whose rows should not move with each new cause: stuck, then slow, then the rest. */
export function byImpactAndTrouble(a: ObjectReport, b: ObjectReport): number {
  return byImpact(a, b) || troubleOf(b) - troubleOf(a);
}

function troubleOf({ causes, warnings = [] }: ObjectReport): number {
  if (causes.some(({ severity }) => severity !== 'slow')) return 2;
  return causes.length + warnings.length > 0 ? 1 : 0;
}
