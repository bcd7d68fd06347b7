import { EVENT, type KubeEvent, lastSeen } from '../model/kinds.js';
import { type KubeObject, labelOf } from '../model/object.js';
import { evidenceFrom } from '../snapshot/evidence.js';
import { type Need, needId } from '../snapshot/need.js';
import { type Coverage, type Snapshot, topic } from '../snapshot/snapshot.js';
import { type Family, familyOf } from './revisions.js';

/** Whatever the snapshot holds of something, and what must be followed to keep it whole. */
export interface Reading {
  readonly needs: readonly Need[];
  /** The worst of those needs'. */
  readonly coverage: Coverage;
}

export interface Inspection extends Family, Reading {
  readonly object: KubeObject | undefined;
}

export interface EventSummary {
  /** `pod/web-0` */
  readonly subject: string;
  readonly isWarning: boolean;
  readonly reason: string;
  readonly message: string;
  readonly count: number;
  readonly seenAt: number;
}

/** Each takes a watch of its own. Of further objects, only the events that a diagnosis has read are listed. */
const MAX_EVENT_SUBJECTS = 6;

export function inspect(snapshot: Snapshot, key: string, now: number): Inspection {
  const object = snapshot.get(key);
  // Unlike a verdict, a viewer is better served by a part than by nothing.
  const { evidence, questions } = evidenceFrom(snapshot, () => 'read');
  const family = object ? familyOf(object, evidence, now) : { revisions: [], pods: [] };
  return { object, ...family, ...readingOf(snapshot, [...questions.needs.values()]) };
}

/** The objects' events, the newest first. */
export function eventsOf(
  snapshot: Snapshot,
  objects: readonly KubeObject[],
): Reading & { readonly events: readonly EventSummary[] } {
  const subjects = [...new Map(objects.map((object) => [object.metadata.uid, object])).values()];
  // Read whole, these do not join the feed that a crowd of diagnoses shares, which carries only warnings.
  const needs = subjects.slice(0, MAX_EVENT_SUBJECTS).map(({ metadata: { namespace, uid } }) => ({
    ...EVENT,
    namespace,
    fields: `involvedObject.uid=${uid}`,
    whole: true,
  }));
  const events = subjects.flatMap((subject) =>
    (snapshot.under(topic.events(subject.metadata.uid)) as KubeEvent[])
      .sort((a, b) => Number(b.metadata.resourceVersion) - Number(a.metadata.resourceVersion))
      .map((event) => ({
        subject: labelOf({ kind: subject.kind, name: subject.metadata.name }),
        isWarning: event.type === 'Warning',
        reason: event.reason ?? '',
        message: event.message ?? '',
        count: event.series?.count ?? event.count ?? 1,
        seenAt: lastSeen(event),
      })),
  );
  return { events: events.sort((a, b) => b.seenAt - a.seenAt), ...readingOf(snapshot, needs) };
}

function readingOf(snapshot: Snapshot, needs: readonly Need[]): Reading {
  const coverages = needs.map((need) => snapshot.coverage(needId(need)));
  const refusal = coverages.find((each) => typeof each === 'object');
  return { needs, coverage: refusal ?? (coverages.includes('pending') ? 'pending' : 'read') };
}
