import { evidenceFrom } from '../snapshot/evidence.js';
import type { Snapshot } from '../snapshot/snapshot.js';
import { type Identity, toIdentity } from './identity.js';
import { type ReadState, readStateOf } from './read-state.js';
import { type RevisionsAndPods, revisionsAndPodsOf, withReleaseNumbers } from './revisions.js';

export interface Inspection extends RevisionsAndPods, ReadState {
  /** `undefined` if the object does not exist, or has not been read. */
  readonly identity: Identity | undefined;
}

/** A release's record is requested only if `readsRelease` is set. Otherwise it is used if a diagnosis has read it. */
export function inspect(snapshot: Snapshot, key: string, now: number, readsRelease = false): Inspection {
  const object = snapshot.get(key);
  // A verdict waits until all has been read, but a view shows what has been read so far.
  const { evidence, questions } = evidenceFrom(snapshot, () => 'read');
  const inspected = object ? revisionsAndPodsOf(object, evidence, now) : { revisions: [], pods: [] };
  const releaseEvidence = readsRelease ? evidence : evidenceFrom(snapshot, () => 'read').evidence;
  return {
    identity: object && toIdentity(object),
    ...(object ? withReleaseNumbers(inspected, object, releaseEvidence, now) : inspected),
    ...readStateOf(snapshot, [...questions.needs.values()]),
  };
}
