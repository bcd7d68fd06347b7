import type { DeclaredStatus } from '../../model/crd-schema.js';
import { EVENT, isKind, POD } from '../../model/kinds.js';
import { addTo, removeFrom } from '../../model/multimap.js';
import { groupKindOf, isOlder, type KubeObject, keyOf, refOf, type TypeRef } from '../../model/object.js';

/** client-go adds this prefix after ten different messages with one reason (`tools/record/events_cache.go`). */
const PREFIX = '(combined from similar events): ';

/**
 * Strips that prefix from an Event's message, so that no rule has to allow for it. Other objects are returned
 * unchanged.
 */
function withoutCombinedPrefix(object: KubeObject): KubeObject {
  if (!isKind(object, EVENT) || typeof object.message !== 'string' || !object.message.startsWith(PREFIX)) return object;
  return { ...object, message: object.message.slice(PREFIX.length) };
}

/**
 * A change to the snapshot. A feed is one list-and-watch. Feeds may overlap, and are not ordered relative to each
 * other.
 */
export type SnapshotChange =
  | { readonly type: 'list'; readonly feed: string; readonly objects: readonly KubeObject[]; readonly whole?: boolean }
  | { readonly type: 'put'; readonly feed: string; readonly object: KubeObject; readonly whole?: boolean }
  | { readonly type: 'remove'; readonly feed: string; readonly object: KubeObject }
  | { readonly type: 'coverage'; readonly needs: readonly string[]; readonly coverage: Coverage }
  | { readonly type: 'schema'; readonly of: TypeRef; readonly declares: DeclaredStatus }
  | { readonly type: 'logs'; readonly id: string; readonly run: number; readonly lines?: readonly string[] };

/** Whether a need has been read. `refused` holds the server's error message. */
export type Coverage = 'pending' | 'read' | { readonly refused: string };

interface Entry {
  object: KubeObject;
  whole: boolean;
  readonly feeds: Set<string>;
}

interface Logs {
  readonly run: number;
  /** Absent if the log could not be read. */
  readonly lines: readonly string[] | undefined;
}

/** Builds topic names. A topic is both an index into the snapshot and the name under which a change is announced. */
export const topic = {
  object: (key: string): string => `object ${key}`,
  kind: (type: TypeRef, namespace = ''): string => `kind ${groupKindOf(type)}/${namespace}`,
  owned: (type: TypeRef, ownerUid = ''): string => `owned ${type.kind} ${ownerUid}`,
  label: (namespace: string | undefined, equality: string): string => `label ${namespace}/${equality}`,
  events: (uid = ''): string => `events ${uid}`,
  eventsIn: (namespace = ''): string => `events in ${namespace}`,
  podEvents: (namespace: string | undefined, name = ''): string => `pod events ${namespace}/${name}`,
  need: (id: string): string => `need ${id}`,
  schema: ({ apiVersion, kind }: TypeRef): string => `schema ${apiVersion} ${kind}`,
  logs: (id: string): string => `logs ${id}`,
};

const MAX_LOGS = 5000;

/**
 * Keeps the time of a pod's first delete request, which shows whether the pod had already ended by itself. The
 * kubelet's final delete would overwrite `deletionTimestamp`.
 */
function withFirstDeletion(object: KubeObject, earlier: KubeObject | undefined): KubeObject {
  const { uid, deletionTimestamp, deletionGracePeriodSeconds } = earlier?.metadata ?? {};
  if (!deletionGracePeriodSeconds || uid !== object.metadata.uid || object.metadata.deletionGracePeriodSeconds !== 0)
    return object;
  return { ...object, metadata: { ...object.metadata, deletionTimestamp, deletionGracePeriodSeconds } };
}

/** What the cluster is known to hold now. It keeps no history, so the order in which changes arrive does not matter. */
export class Snapshot {
  readonly #entries = new Map<string, Entry>();
  readonly #feeds = new Map<string, Set<string>>();
  readonly #index = new Map<string, Set<Entry>>();
  readonly #coverage = new Map<string, Coverage>();
  readonly #logs = new Map<string, Logs>();
  readonly #schemas = new Map<string, DeclaredStatus>();
  #touched = new Set<string>();
  #departed = new Map<string, KubeObject>();

  get(key: string): KubeObject | undefined {
    return this.#entries.get(key)?.object;
  }

  /** The objects that are indexed under a topic. */
  under(name: string): KubeObject[] {
    return Array.from(this.#index.get(name) ?? [], (entry) => entry.object);
  }

  sizeOf(name: string): number {
    return this.#index.get(name)?.size ?? 0;
  }

  coverage(need: string): Coverage {
    return this.#coverage.get(need) ?? 'pending';
  }

  declaredStatus(type: TypeRef): DeclaredStatus | undefined {
    return this.#schemas.get(topic.schema(type));
  }

  logs(id: string): Logs | undefined {
    return this.#logs.get(id);
  }

  /** Returns and clears the topics that changed since the last call, and the last states of removed objects, by UID. */
  takeChanges(): { touched: ReadonlySet<string>; departed: ReadonlyMap<string, KubeObject> } {
    const changes = { touched: this.#touched, departed: this.#departed };
    this.#touched = new Set();
    this.#departed = new Map();
    return changes;
  }

  apply(change: SnapshotChange): void {
    switch (change.type) {
      case 'list': {
        const listed = new Set(change.objects.map((object) => this.#put(change.feed, object, change.whole)));
        for (const key of this.#feeds.get(change.feed) ?? []) if (!listed.has(key)) this.#release(change.feed, key);
        if (listed.size === 0) this.#feeds.delete(change.feed);
        break;
      }
      case 'put':
        this.#put(change.feed, change.object, change.whole);
        break;
      case 'remove':
        this.#release(change.feed, this.#put(change.feed, change.object));
        break;
      case 'coverage':
        for (const need of change.needs) {
          if (change.coverage === 'pending') this.#coverage.delete(need);
          else this.#coverage.set(need, change.coverage);
          this.#touched.add(topic.need(need));
        }
        break;
      case 'schema':
        this.#schemas.set(topic.schema(change.of), change.declares);
        this.#touched.add(topic.schema(change.of));
        break;
      case 'logs':
        // If the read failed, keep the lines of an earlier crash, which are better than none.
        this.#logs.set(change.id, { run: change.run, lines: change.lines ?? this.logs(change.id)?.lines });
        if (this.#logs.size > MAX_LOGS) this.#logs.delete(this.#logs.keys().next().value ?? '');
        this.#touched.add(topic.logs(change.id));
    }
  }

  #put(feed: string, given: KubeObject, whole = false): string {
    const key = keyOf(refOf(given));
    const object = withFirstDeletion(withoutCombinedPrefix(given), this.get(key));
    addTo(this.#feeds, feed, key);
    const entry = this.#entries.get(key);
    if (!entry) {
      const added = { object, whole, feeds: new Set([feed]) };
      this.#entries.set(key, added);
      this.#reindex(key, added, undefined, object);
      return key;
    }
    entry.feeds.add(feed);
    const stored = entry.object.metadata;
    const incoming = object.metadata;
    const isSame = stored.resourceVersion !== undefined && stored.resourceVersion === incoming.resourceVersion;
    if (isSame && (entry.whole || !whole)) return key;
    const isBehind = isOlder(incoming.resourceVersion, stored.resourceVersion) || (entry.whole && !whole);
    if (entry.feeds.size > 1 && isBehind) return key;
    this.#reindex(key, entry, entry.object, object);
    Object.assign(entry, { object, whole });
    return key;
  }

  #release(feed: string, key: string): void {
    this.#feeds.get(feed)?.delete(key);
    const entry = this.#entries.get(key);
    if (!entry?.feeds.delete(feed) || entry.feeds.size > 0) return;
    this.#entries.delete(key);
    this.#reindex(key, entry, entry.object, undefined);
  }

  #reindex(key: string, entry: Entry, before: KubeObject | undefined, after: KubeObject | undefined): void {
    this.#touched.add(topic.object(key));
    if (before && (!after || after.metadata.uid !== before.metadata.uid))
      this.#departed.set(before.metadata.uid ?? key, before);
    const old = before ? indexesOf(before) : [];
    const next = after ? indexesOf(after) : [];
    // Most changes are to the status, and leave the object in the same indexes.
    for (const name of old) {
      if (next.includes(name)) continue;
      removeFrom(this.#index, name, entry);
      this.#touched.add(name);
    }
    for (const name of next) {
      if (!old.includes(name)) addTo(this.#index, name, entry);
      this.#touched.add(name);
    }
  }
}

/** The topics under which an object is indexed. */
function indexesOf(object: KubeObject): readonly string[] {
  if (isKind(object, EVENT)) {
    const { uid, kind, name } = object.involvedObject ?? {};
    return [
      topic.events(uid),
      topic.eventsIn(object.metadata.namespace),
      ...(kind === POD.kind ? [topic.podEvents(object.metadata.namespace, name)] : []),
    ];
  }
  const { namespace, ownerReferences = [], labels } = object.metadata;
  const owners = ownerReferences.map((owner) => topic.owned(object, owner.uid));
  // Pods are indexed by label. Otherwise every change to a pod would re-evaluate every Service in its namespace.
  const equalities = isKind(object, POD)
    ? Object.entries(labels ?? {}).map(([key, value]) => topic.label(namespace, `${key}=${value}`))
    : [];
  return [topic.kind(object), ...(namespace ? [topic.kind(object, namespace)] : []), ...owners, ...equalities];
}
