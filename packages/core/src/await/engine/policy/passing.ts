import type { Verdict } from '../../readiness/verdict.js';
import type { Settings } from '../options.js';
import type { Moment } from './moment.js';
import { LAST_READ_MS, proofFor } from './proof.js';
import { postponed, type Tracker } from './tracker.js';

export function passes({ state }: Verdict, { allowSuspended }: Settings): boolean {
  return state === 'ready' || state === 'unverified' || (state === 'suspended' && allowSuspended === true);
}

/** The step for a verdict that passes. All that was known against the target is forgotten. */
export function stepPassing(before: Tracker, verdict: Verdict, { mode }: Settings, moment: Moment): Tracker {
  const { elapsedMs, lacksDetail } = moment;
  const { seen, hold, provenAt } = before;
  const passing: Tracker = {
    standing: 'passing',
    seen,
    hold,
    provenAt,
    podFindings: [],
    shown: { verdict, findings: [] },
  };
  if (mode !== 'wait') return passing;

  // The events that are on their way may show a failing liveness probe.
  const detailWantedAt = lacksDetail ? (before.detailWantedAt ?? elapsedMs) : undefined;
  if (detailWantedAt !== undefined && elapsedMs < detailWantedAt + LAST_READ_MS)
    return postponed({ ...before, detailWantedAt }, detailWantedAt + LAST_READ_MS);
  const proof = needsProof(before, verdict) ? proofFor('success', before, elapsedMs) : undefined;
  return { ...passing, detailWantedAt, proof };
}

/** A silent connection looks just like a container that stays up, so the end of a hold proves nothing. */
function needsProof({ shown, proof }: Tracker, { needsFreshRead }: Verdict): boolean {
  return needsFreshRead || shown?.verdict.hold !== undefined || proof?.of === 'success';
}
