import type { Verdict } from '../../readiness/verdict.js';
import type { StepContext } from './tracker.js';

/** A verdict's hold that is in progress, with the active time at which this run first saw it. */
export interface RunningHold {
  readonly id: string;
  readonly since: number;
}

interface HoldResult {
  /** The given verdict while the hold lasts, and the hold's `next` verdict after that. */
  readonly verdict: Verdict;
  readonly hold?: RunningHold;
  readonly remainingMs?: number;
}

export function advanceHold(before: RunningHold | undefined, verdict: Verdict, context: StepContext): HoldResult {
  if (!verdict.hold) return { verdict };
  const { activeMs, workloadsAreStarting } = context;
  const { limitMs, whileWorkloadsStart, next } = verdict.hold;
  // This flag is part of the ID, so the hold restarts when the workloads have finished starting.
  const restartsLater = whileWorkloadsStart === 'restarts' && workloadsAreStarting;
  const id = `${verdict.hold.id} ${restartsLater}`;
  const hold = before?.id === id ? before : { id, since: activeMs };
  if (whileWorkloadsStart && workloadsAreStarting) return { verdict, hold };
  const remainingMs = Math.min(verdict.hold.remainingMs, hold.since + limitMs - activeMs);
  return remainingMs > 0 ? { verdict, hold, remainingMs } : { verdict: next, hold };
}
