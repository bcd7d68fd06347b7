import type { Tracker } from './tracker.js';

/** A dead connection looks like a quiet cluster, so a decision waits for a fresh read that is asked for after it. */
export interface Proof {
  readonly of: 'success' | 'failure' | 'timeout';
  readonly wantedAt: number;
}

/** How long a last read may delay a timeout, and missing detail a verdict. */
export const LAST_READ_MS = 3000;

/** A decision that has not changed keeps waiting for the same read. */
export function proofFor(of: Proof['of'], before: Tracker, elapsedMs: number): Proof {
  return before.proof?.of === of ? before.proof : { of, wantedAt: elapsedMs };
}

export function lacksProof({ proof, provenAt }: Pick<Tracker, 'proof' | 'provenAt'>): boolean {
  return proof !== undefined && provenAt < proof.wantedAt;
}
