import type { Finding } from '../../../model/finding.js';
import type { Verdict } from '../../readiness/verdict.js';
import type { Sightings } from '../assessment/assessment.js';
import type { Grace } from './grace.js';
import type { RunningHold } from './hold.js';
import type { Proof } from './proof.js';

export type Standing = 'unread' | 'missing' | 'waiting' | 'passing' | 'failed' | 'timedOut';

/** The policy's state for one target. */
export interface Tracker {
  readonly standing: Standing;
  readonly seen?: Sightings | undefined;
  /** What the user is told. */
  readonly shown?: Shown | undefined;
  readonly grace?: Grace | undefined;
  readonly hold?: RunningHold | undefined;
  readonly proof?: Proof | undefined;
  /** When the latest finished fresh read was asked for. */
  readonly provenAt: number;
  /** Since when a success has waited for the events that could speak against it. */
  readonly detailWantedAt?: number | undefined;
  /** What was last known against its pods, kept as a Job's pods can vanish before it fails. */
  readonly podFindings: readonly Finding[];
  /** When time alone may change something. */
  readonly wakeAt?: number | undefined;
}

export interface Shown {
  readonly verdict: Verdict;
  readonly findings: readonly Finding[];
  readonly graceEndsMs?: number | undefined;
}

export const UNREAD: Tracker = { standing: 'unread', provenAt: -1, podFindings: [] };

/** In a wait, such a target is not looked at again. */
export function isGivenUp({ standing }: Tracker): boolean {
  return standing === 'failed' || standing === 'timedOut';
}

/** Keeps all that is known of a target, but does not let it pass meanwhile. */
export function postponed(tracker: Tracker, wakeAt: number): Tracker {
  return { ...tracker, standing: tracker.standing === 'passing' ? 'waiting' : tracker.standing, wakeAt };
}
