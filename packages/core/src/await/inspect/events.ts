import { EVENT, type KubeEvent, lastSeen } from '../../model/kinds.js';
import { labelOf } from '../../model/object.js';
import { type Snapshot, topic } from '../snapshot/snapshot.js';
import type { Identity } from './identity.js';
import { type ReadState, readStateOf } from './read-state.js';

export interface EventSummary {
  /** `pod/web-0` */
  readonly objectLabel: string;
  readonly isWarning: boolean;
  readonly reason: string;
  readonly message: string;
  readonly count: number;
  readonly seenAt: number;
}

export interface EventList extends ReadState {
  /** The newest first. */
  readonly events: readonly EventSummary[];
}

/** Each object's events take a watch. For further objects, only the events that a diagnosis has read are listed. */
const MAX_FOLLOWED_OBJECTS = 6;

export function eventsOf(snapshot: Snapshot, identities: readonly Identity[]): EventList {
  const objects = [...new Map(identities.map((each) => [each.uid, each])).values()];
  // `whole` keeps these out of the watch that many diagnoses share, which carries only warnings.
  const needs = objects.slice(0, MAX_FOLLOWED_OBJECTS).map(({ namespace, uid }) => ({
    ...EVENT,
    namespace,
    fields: `involvedObject.uid=${uid}`,
    whole: true,
  }));
  const events = objects.flatMap((object) =>
    (snapshot.under(topic.events(object.uid)) as KubeEvent[])
      .sort((a, b) => Number(b.metadata.resourceVersion) - Number(a.metadata.resourceVersion))
      .map((event) => ({
        objectLabel: labelOf(object),
        isWarning: event.type === 'Warning',
        reason: event.reason ?? '',
        message: event.message ?? '',
        count: event.series?.count ?? event.count ?? 1,
        seenAt: lastSeen(event),
      })),
  );
  return { events: events.sort((a, b) => b.seenAt - a.seenAt), ...readStateOf(snapshot, needs) };
}
