import type { Verdict } from '../../readiness/verdict.js';
import type { Moment } from './moment.js';

/** A verdict's hold, and the active time at which this run first saw it. */
export interface RunningHold {
  readonly id: string;
  readonly since: number;
}

interface HoldResult {
  /** The one that was held back, once the hold is over. */
  readonly verdict: Verdict;
  readonly hold?: RunningHold;
  readonly remainingMs?: number;
}

export function runHold(before: RunningHold | undefined, verdict: Verdict, moment: Moment): HoldResult {
  if (!verdict.hold) return { verdict };
  const { activeMs, workloadsAreStarting } = moment;
  const { limitMs, whileWorkloadsStart, next } = verdict.hold;
  // With this in its ID, the hold starts again when the workloads are up.
  const restartsLater = whileWorkloadsStart === 'restarts' && workloadsAreStarting;
  const id = `${verdict.hold.id} ${restartsLater}`;
  const hold = before?.id === id ? before : { id, since: activeMs };
  if (whileWorkloadsStart && workloadsAreStarting) return { verdict, hold };
  const remainingMs = Math.min(verdict.hold.remainingMs, hold.since + limitMs - activeMs);
  return remainingMs > 0 ? { verdict, hold, remainingMs } : { verdict: next, hold };
}
