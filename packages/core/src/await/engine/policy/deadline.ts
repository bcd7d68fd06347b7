import { DEFAULT_TIMEOUT_MS, type Settings } from '../options.js';
import {
  awaitsConfirmation,
  confirmationFor,
  LAST_READ_MS,
  postponed,
  type StepContext,
  type Tracker,
} from './tracker.js';

/** The elapsed time at which the wait times out. For `run`, the timeout starts when the command ends. */
export function deadlineOf({ mode, timeoutMs = DEFAULT_TIMEOUT_MS, run, commandEndedMs }: Settings): number {
  const isCommandRunning = run && commandEndedMs === undefined;
  return mode === 'follow' || timeoutMs === 0 || isCommandRunning
    ? Number.POSITIVE_INFINITY
    : (commandEndedMs ?? 0) + timeoutMs;
}

/** Whether the deadline has passed, and also the time allowed for a last read if the server can be reached. */
export function isOverdue(settings: Settings, { elapsedMs, isOnline }: StepContext): boolean {
  return elapsedMs >= deadlineOf(settings) + (isOnline ? LAST_READ_MS : 0);
}

/** The next of these two times that is still ahead: the deadline, and the end of the last read. */
export function nextDeadline(settings: Settings, elapsedMs: number): number {
  const deadline = deadlineOf(settings);
  return [deadline, deadline + LAST_READ_MS].find((ms) => ms > elapsedMs) ?? Number.POSITIVE_INFINITY;
}

export function timedOut(tracker: Tracker): Tracker {
  return { ...tracker, phase: 'timedOut', confirmation: undefined, wakeAt: undefined };
}

/** The step for a target that neither passes nor fails. It times out when a fresh read confirms that, or is overdue. */
export function stepWaiting(before: Tracker, waiting: Tracker, settings: Settings, context: StepContext): Tracker {
  const deadline = deadlineOf(settings);
  if (settings.mode !== 'wait' || context.elapsedMs < deadline) return waiting;
  const lastRead = {
    ...waiting,
    confirmation: confirmationFor('timeout', before, context.elapsedMs),
    wakeAt: deadline + LAST_READ_MS,
  };
  return awaitsConfirmation(lastRead) && !isOverdue(settings, context) ? lastRead : timedOut(waiting);
}

/** The step for a target that cannot be judged yet, because something that it needs has not been read. */
export function stepUnread(before: Tracker, deadline: number, elapsedMs: number): Tracker {
  const limit = deadline + LAST_READ_MS;
  return elapsedMs >= limit ? timedOut(before) : postponed(before, limit);
}
