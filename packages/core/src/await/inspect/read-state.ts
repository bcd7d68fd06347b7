import { type Need, needId } from '../snapshot/need.js';
import type { Coverage, Snapshot } from '../snapshot/snapshot.js';

/** How much of something has been read, and what must be followed to have all of it. */
export interface ReadState {
  readonly needs: readonly Need[];
  /** A refusal if one of the needs was refused, `pending` if one is still being read, and otherwise `read`. */
  readonly coverage: Coverage;
}

export function readStateOf(snapshot: Snapshot, needs: readonly Need[]): ReadState {
  const coverages = needs.map((need) => snapshot.coverage(needId(need)));
  const refusal = coverages.find((each) => typeof each === 'object');
  return { needs, coverage: refusal ?? (coverages.includes('pending') ? 'pending' : 'read') };
}
