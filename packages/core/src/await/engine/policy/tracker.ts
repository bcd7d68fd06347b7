import type { Finding } from '../../../model/finding.js';
import type { Countdown } from '../../../model/report.js';
import type { Verdict } from '../../readiness/verdict.js';
import type { SeenObject } from '../assessment/assessment.js';
import type { Grace } from './grace.js';
import type { RunningHold } from './hold.js';

/** Where a target stands in the run. `unread`: it has not been read yet. `missing`: it does not exist. */
export type TargetPhase = 'unread' | 'missing' | 'waiting' | 'passing' | 'failed' | 'timedOut';

/** What the policy remembers about one target between ticks. */
export interface Tracker {
  readonly phase: TargetPhase;
  readonly seen?: SeenObject | undefined;
  /** The status that is reported to the user. */
  readonly reported?: ReportedStatus | undefined;
  readonly grace?: Grace | undefined;
  readonly hold?: RunningHold | undefined;
  readonly confirmation?: Confirmation | undefined;
  /** The elapsed time at which the latest completed fresh read was requested. */
  readonly refreshedAt: number;
  /** The elapsed time at which a success began to wait for events that could contradict it. */
  readonly detailWantedAt?: number | undefined;
  /** The last known findings about the target's pods. A Job's pods can be deleted before the Job fails. */
  readonly podFindings: readonly Finding[];
  /** The elapsed time at which to evaluate the target again, even if nothing changes in the cluster. */
  readonly wakeAt?: number | undefined;
}

export interface ReportedStatus {
  readonly verdict: Verdict;
  readonly findings: readonly Finding[];
  readonly countdown?: Countdown | undefined;
}

export const UNREAD: Tracker = { phase: 'unread', refreshedAt: -1, podFindings: [] };

/** Whether the target has failed or timed out. A wait does not evaluate such a target again. */
export function hasFailedOrTimedOut({ phase }: Tracker): boolean {
  return phase === 'failed' || phase === 'timedOut';
}

/** Puts off the decision about a target until `wakeAt`. A passing target counts as waiting until then. */
export function postponed(tracker: Tracker, wakeAt: number): Tracker {
  return { ...tracker, phase: tracker.phase === 'passing' ? 'waiting' : tracker.phase, wakeAt };
}

/** The time, and the state of the rest of the run, when the policy is applied to a target. */
export interface StepContext {
  readonly elapsedMs: number;
  /** The elapsed time, not counting outages. Grace periods and holds are measured in it. */
  readonly activeMs: number;
  /** The server's time. */
  readonly now: number;
  readonly isOnline: boolean;
  /** Another target is starting and has no problem so far. A crashing pod may be waiting for that target. */
  readonly othersAreStarting: boolean;
  readonly workloadsAreStarting: boolean;
  /** The target's events or logs are still being read. */
  readonly lacksDetail: boolean;
  /**
   * How long the assessment stays valid if nothing changes in the cluster. Some findings appear only at a certain age.
   */
  readonly steadyMs: number;
}

/**
 * A decision that is waiting to be confirmed. A dead connection looks like a quiet cluster, so a decision only counts
 * once a fresh read that was requested at or after `wantedAt` has arrived.
 */
interface Confirmation {
  readonly of: 'success' | 'failure' | 'timeout';
  readonly wantedAt: number;
}

/** How long a timeout may wait for a last read, and how long a verdict may wait for events and logs. */
export const LAST_READ_MS = 3000;

/**
 * The confirmation that a decision needs. If the decision is the same as before, it keeps waiting for the same read.
 */
export function confirmationFor(of: Confirmation['of'], before: Tracker, elapsedMs: number): Confirmation {
  return before.confirmation?.of === of ? before.confirmation : { of, wantedAt: elapsedMs };
}

export function awaitsConfirmation({
  confirmation,
  refreshedAt,
}: Pick<Tracker, 'confirmation' | 'refreshedAt'>): boolean {
  return confirmation !== undefined && refreshedAt < confirmation.wantedAt;
}
