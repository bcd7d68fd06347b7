import type { Verdict } from '../../readiness/verdict.js';
import type { Assessment } from '../assessment/assessment.js';
import { hasOwnGrace, type Settings } from '../options.js';
import { nextDeadline, stepWaiting } from './deadline.js';
import { stepFailing, type Waiting } from './failing.js';
import { runGrace } from './grace.js';
import { runHold } from './hold.js';
import type { Moment } from './moment.js';
import { passes, stepPassing } from './passing.js';
import { podFindingsToKeep } from './pod-memory.js';
import type { Tracker } from './tracker.js';

/** Decides what an assessment means for the wait, given how long things have been so. */
export function step(before: Tracker, assessment: Assessment, moment: Moment): Tracker {
  const { settings, seen, livePods } = assessment;
  const { elapsedMs, steadyMs } = moment;
  const held = runHold(before.hold, assessment.verdict, moment);
  const verdict = withOwnGrace(held.verdict, settings);
  if (passes(verdict, settings)) return stepPassing({ ...before, seen, hold: held.hold }, verdict, settings, moment);

  const { grace, findings, expired, remainingMs } = runGrace(before.grace, assessment, moment);
  const changesInMs = Math.min(steadyMs, held.remainingMs ?? steadyMs, remainingMs ?? steadyMs);
  const waiting: Waiting = {
    standing: 'waiting',
    seen,
    shown: { verdict, findings, graceEndsMs: remainingMs === undefined ? undefined : elapsedMs + remainingMs },
    grace,
    hold: held.hold,
    provenAt: before.provenAt,
    podFindings: podFindingsToKeep(findings, before.podFindings, livePods),
    wakeAt: Math.min(elapsedMs + changesInMs, nextDeadline(settings, elapsedMs)),
  };
  return verdict.state === 'failed' || expired
    ? stepFailing(before, waiting, expired, settings, moment)
    : stepWaiting(before, waiting, settings, moment);
}

/** A failure whose reason has a grace of its own is stuck like any other cause. */
function withOwnGrace(verdict: Verdict, settings: Settings): Verdict {
  return verdict.state === 'failed' && hasOwnGrace(verdict.reason, settings)
    ? { ...verdict, state: 'progressing' }
    : verdict;
}
