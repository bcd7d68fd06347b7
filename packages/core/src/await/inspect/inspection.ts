import { evidenceFrom } from '../snapshot/evidence.js';
import type { Snapshot } from '../snapshot/snapshot.js';
import { type Availability, availabilityOf } from './availability.js';
import { type Identity, identityOf } from './identity.js';
import { type Family, familyOf, withReleaseNumbers } from './revisions.js';

export interface Inspection extends Family, Availability {
  /** `undefined` if the object does not exist, or has not been read. */
  readonly identity: Identity | undefined;
}

export function inspect(snapshot: Snapshot, key: string, now: number): Inspection {
  const object = snapshot.get(key);
  // Unlike a verdict, a viewer is better served by a part than by nothing.
  const { evidence, questions } = evidenceFrom(snapshot, () => 'read');
  const family = object ? familyOf(object, evidence, now) : { revisions: [], pods: [] };
  return {
    identity: object && identityOf(object),
    // These questions are not among its needs, so looking at a healthy member reads no record.
    ...(object ? withReleaseNumbers(family, object, evidenceFrom(snapshot, () => 'read').evidence, now) : family),
    ...availabilityOf(snapshot, [...questions.needs.values()]),
  };
}
