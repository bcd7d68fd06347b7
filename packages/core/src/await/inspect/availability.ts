import { type Need, needId } from '../snapshot/need.js';
import type { Coverage, Snapshot } from '../snapshot/snapshot.js';

/** How much of something has been read, and what must be followed to have all of it. */
export interface Availability {
  readonly needs: readonly Need[];
  /** The worst coverage among those needs. */
  readonly coverage: Coverage;
}

export function availabilityOf(snapshot: Snapshot, needs: readonly Need[]): Availability {
  const coverages = needs.map((need) => snapshot.coverage(needId(need)));
  const refusal = coverages.find((each) => typeof each === 'object');
  return { needs, coverage: refusal ?? (coverages.includes('pending') ? 'pending' : 'read') };
}
