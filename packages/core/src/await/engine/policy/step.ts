import type { Finding } from '../../../model/finding.js';
import type { Countdown } from '../../../model/report.js';
import type { Verdict } from '../../readiness/verdict.js';
import type { Assessment } from '../assessment/assessment.js';
import { hasOwnGrace, type Settings } from '../options.js';
import { deadlineOf, isOverdue, nextDeadline, stepWaiting, timedOut } from './deadline.js';
import { advanceGrace } from './grace.js';
import { advanceHold } from './hold.js';
import {
  awaitsConfirmation,
  confirmationFor,
  LAST_READ_MS,
  postponed,
  type ReportedStatus,
  type StepContext,
  type Tracker,
} from './tracker.js';

/**
 * Applies the policy to one target: decides from its assessment and the time whether it passes, waits, fails or times
 * out.
 */
export function step(before: Tracker, assessment: Assessment, context: StepContext): Tracker {
  const { settings, seen, livePods } = assessment;
  const { elapsedMs, steadyMs } = context;
  const held = advanceHold(before.hold, assessment.verdict, context);
  const verdict = withOwnGrace(held.verdict, settings);
  if (passes(verdict, settings)) return stepPassing({ ...before, seen, hold: held.hold }, verdict, settings, context);

  const { grace, findings, expired, remainingMs } = advanceGrace(before.grace, assessment, context);
  const changesInMs = Math.min(steadyMs, held.remainingMs ?? steadyMs, remainingMs ?? steadyMs);
  const waiting: Waiting = {
    phase: 'waiting',
    seen,
    reported: {
      verdict,
      findings,
      countdown: remainingMs === undefined ? undefined : countdownTo(elapsedMs + remainingMs, settings),
    },
    grace,
    hold: held.hold,
    refreshedAt: before.refreshedAt,
    podFindings: podFindingsToKeep(findings, before.podFindings, livePods),
    wakeAt: Math.min(elapsedMs + changesInMs, nextDeadline(settings, elapsedMs)),
  };
  return verdict.state === 'failed' || expired
    ? stepFailing(before, waiting, expired, settings, context)
    : stepWaiting(before, waiting, settings, context);
}

function countdownTo(graceEndsMs: number, settings: Settings): Countdown {
  const deadlineMs = deadlineOf(settings);
  return { graceEndsMs, ...(deadlineMs < graceEndsMs && { deadlineMs }) };
}

/** If the user gave a failure's reason its own grace period, the failure is treated like any `stuck` cause. */
function withOwnGrace(verdict: Verdict, settings: Settings): Verdict {
  return verdict.state === 'failed' && hasOwnGrace(verdict.reason, settings)
    ? { ...verdict, state: 'progressing' }
    : verdict;
}

export function passes({ state }: Verdict, { allowSuspended }: Settings): boolean {
  return state === 'ready' || state === 'unverified' || (state === 'suspended' && allowSuspended === true);
}

/** The step for a verdict that passes. It discards the target's findings and grace periods. */
function stepPassing(before: Tracker, verdict: Verdict, { mode }: Settings, context: StepContext): Tracker {
  const { elapsedMs, lacksDetail } = context;
  const { seen, hold, refreshedAt } = before;
  const passing: Tracker = {
    phase: 'passing',
    seen,
    hold,
    refreshedAt,
    podFindings: [],
    reported: { verdict, findings: [] },
  };
  if (mode !== 'wait') return passing;

  // Wait briefly for events that are still being read, since they may show a failing liveness probe.
  const detailWantedAt = lacksDetail ? (before.detailWantedAt ?? elapsedMs) : undefined;
  if (detailWantedAt !== undefined && elapsedMs < detailWantedAt + LAST_READ_MS)
    return postponed({ ...before, detailWantedAt }, detailWantedAt + LAST_READ_MS);
  const confirmation = needsConfirmation(before, verdict) ? confirmationFor('success', before, elapsedMs) : undefined;
  return { ...passing, detailWantedAt, confirmation };
}

/** A success that follows a hold needs a fresh read, since a dead watch looks just like a container that stays up. */
function needsConfirmation({ reported, confirmation }: Tracker, { needsFreshRead }: Verdict): boolean {
  return needsFreshRead || reported?.verdict.hold !== undefined || confirmation?.of === 'success';
}

/** The tracker of a target that does not pass, before it is decided whether it fails, times out or keeps waiting. */
interface Waiting extends Tracker {
  readonly reported: ReportedStatus;
  readonly wakeAt: number;
}

/**
 * The step for a failed verdict, or for a finding whose grace period has `expired`. A wait confirms it with a fresh
 * read.
 */
function stepFailing(
  before: Tracker,
  waiting: Waiting,
  expired: Finding | undefined,
  settings: Settings,
  context: StepContext,
): Tracker {
  const failed: Tracker = { ...waiting, phase: 'failed', reported: failedStatus(waiting, expired) };
  // A target that has already failed is evaluated again only while the command of `run` may still fix it.
  if (settings.mode !== 'wait' || before.phase === 'failed') return failed;

  const { verdict } = waiting.reported;
  const confirmation = confirmationFor('failure', before, context.elapsedMs);
  const detailDueAt = confirmation.wantedAt + LAST_READ_MS;
  const isDetailDue = context.elapsedMs >= detailDueAt;
  const isConfirmed = !awaitsConfirmation({ ...waiting, confirmation }) && (!context.lacksDetail || isDetailDue);
  if (isConfirmed) return { ...failed, wakeAt: undefined };

  if (!isOverdue(settings, context)) {
    // Do not report the failure until the fresh read confirms it.
    const reported = verdict.state === 'failed' ? before.reported : waiting.reported;
    return {
      ...waiting,
      reported,
      confirmation,
      wakeAt: isDetailDue ? waiting.wakeAt : Math.min(waiting.wakeAt, detailDueAt),
    };
  }
  // The fresh read never arrived. Only a failure that the cluster itself reported stands, and the rest time out.
  if (verdict.needsFreshRead) return timedOut({ ...waiting, reported: before.reported });
  return verdict.state === 'failed' ? { ...failed, wakeAt: undefined } : timedOut(waiting);
}

function failedStatus(
  { reported: { verdict, findings }, podFindings }: Waiting,
  expired: Finding | undefined,
): ReportedStatus {
  if (verdict.state === 'failed')
    return { verdict, findings: verdict.isFinal ? withRemembered(findings, podFindings) : findings };
  // Keep the state `suspended`, which says more than `failed`. The run's outcome is a failure either way.
  const state = verdict.state === 'suspended' && expired?.reason === verdict.reason ? 'suspended' : 'failed';
  return { verdict: { ...verdict, state, reason: expired?.reason ?? verdict.reason }, findings };
}

/**
 * The pod findings to remember: the current ones, plus earlier ones that have a log or whose pods are gone. A Job's
 * pods can be deleted before the Job fails, and its report should still say what was wrong with them.
 */
function podFindingsToKeep(
  findings: readonly Finding[],
  remembered: readonly Finding[],
  livePods: readonly string[],
): readonly Finding[] {
  const present = findings.filter(({ pods }) => pods);
  const kept = remembered.filter(({ logs, pods = [] }) => logs || !pods.some((name) => livePods.includes(name)));
  return withRemembered(present, kept);
}

/** Adds the remembered findings that no current finding repeats. */
function withRemembered(findings: readonly Finding[], remembered: readonly Finding[]): readonly Finding[] {
  const isRepeated = ({ reason, logs }: Finding): boolean =>
    findings.some((each) => (logs ? each.logs : each.reason === reason));
  return [...findings, ...remembered.filter((finding) => !isRepeated(finding))];
}
