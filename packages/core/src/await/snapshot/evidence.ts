import type { Clock } from '../../model/clock.js';
import type { DeclaredStatus } from '../../model/crd-schema.js';
import { byName, type Kind, type KubeEvent, lastSeen, POD, type Pod } from '../../model/kinds.js';
import { type KubeObject, keyOf, type TypeRef } from '../../model/object.js';
import { parseSelector } from '../../model/selector.js';
import { type EventDepth, EventReads, type EventsAbout } from './event-reads.js';
import { type LogNeed, type Need, needId } from './need.js';
import { type Coverage, type Snapshot, topic } from './snapshot.js';

/**
 * A rule's view of the snapshot. Each call is recorded, and decides what the engine watches and when it runs the rule
 * again. A result of `undefined` always means unknown: not read yet, or not permitted.
 */
export interface Evidence {
  /**
   * True in a wait, which saves requests: it investigates a symptom that healthy rollouts also have only once that
   * lasts.
   */
  readonly limitsReads: boolean;
  /** One object, or `null` if it does not exist. */
  find<T extends KubeObject>(
    kind: Kind<T>,
    namespace: string | undefined,
    name: string,
    whole?: boolean,
  ): T | null | undefined;
  /** One object, if it is already in the snapshot. This requests nothing. */
  known(key: string): KubeObject | undefined;
  /**
   * The objects that match a label selector. `exact` forbids a cached list, so that choosing targets misses no new
   * object.
   */
  select<T extends KubeObject>(
    kind: Kind<T>,
    namespace: string | undefined,
    labels: string,
    exact?: boolean,
  ): readonly T[] | undefined;
  /** Returns a function that finds objects by their owner's UID. `labels` only narrows what is fetched. */
  owned<T extends KubeObject>(
    kind: Kind<T>,
    namespace: string | undefined,
    labels: string,
  ): ((owner: KubeObject) => readonly T[]) | undefined;
  /** The events about an object. `depth` defaults to `usual`. */
  events(about: EventsAbout, depth?: EventDepth): Events;
  logs(pod: Pod, container: string, run: number, previous: boolean): readonly string[] | undefined;
  declaredStatus(type: TypeRef): DeclaredStatus | undefined;
}

interface Events {
  /** The events, newest first. */
  readonly list: readonly KubeEvent[];
  /** Normal events were read too, so a rule may draw conclusions from the absence of one. */
  readonly includesNormal: boolean;
}

/** A record of what a rule asked of its `Evidence`, and of what could not be answered. */
export interface Questions {
  readonly needs: Map<string, Need>;
  readonly topics: Set<string>;
  readonly logs: LogNeed[];
  readonly schemas: TypeRef[];
  /** Objects are still being read, so no verdict can be given yet. */
  lacksObjects: boolean;
  /** Events or logs are still being read, so more findings may follow. */
  lacksDetail: boolean;
  /** The server's message for the first read that was refused. */
  refused?: string;
  /** The kinds that the user is forbidden to read. */
  readonly forbidden: Set<string>;
}

const NO_EVENTS: Events = { list: [], includesNormal: false };

/** Says whether a need has been read. It replaces the snapshot's own record where nothing is fetched, as for a dump. */
export type CoverageOf = (need: Need, id: string) => Coverage;

/** Creates the `Evidence` for one assessment, and the record of the questions that are put to it. */
export function evidenceFrom(
  snapshot: Snapshot,
  coverageOf: CoverageOf = (_, id) => snapshot.coverage(id),
  eventReads = new EventReads(),
  limitsReads = false,
): { evidence: Evidence; questions: Questions } {
  const questions: Questions = {
    needs: new Map(),
    topics: new Set(),
    logs: [],
    schemas: [],
    lacksObjects: false,
    lacksDetail: false,
    forbidden: new Set(),
  };
  const ownEventReads = new Set<string>();

  function isRead(need: Need, lack: 'lacksObjects' | 'lacksDetail' = 'lacksObjects'): boolean {
    const id = needId(need);
    questions.needs.set(id, need);
    questions.topics.add(topic.need(id));
    const coverage = coverageOf(need, id);
    if (coverage === 'pending') questions[lack] = true;
    else if (coverage !== 'read') {
      questions.refused ??= coverage.refused;
      if (/\bforbidden\b/i.test(coverage.refused)) questions.forbidden.add(need.kind);
    }
    return coverage === 'read';
  }

  function under<T extends KubeObject>(name: string): T[] {
    questions.topics.add(name);
    return snapshot.under(name) as T[];
  }

  function knownEvents(about: EventsAbout): KubeEvent[] {
    if ('metadata' in about) return under(topic.events(about.metadata.uid));
    const { kind, namespace, name } = about;
    if (kind === POD.kind && name) return under(topic.podEvents(namespace, name));
    return under<KubeEvent>(topic.eventsIn(namespace)).filter(
      ({ involvedObject }) => involvedObject.kind === kind && (!name || involvedObject.name === name),
    );
  }

  const evidence: Evidence = {
    limitsReads,
    find<T extends KubeObject>(
      { apiVersion, kind }: Kind<T>,
      namespace: string | undefined,
      name: string,
      whole = false,
    ) {
      const key = keyOf({ apiVersion, kind, namespace, name });
      questions.topics.add(topic.object(key));
      if (!isRead({ apiVersion, kind, namespace, name, whole })) return undefined;
      return (snapshot.get(key) as T | undefined) ?? null;
    },
    known: (key) => snapshot.get(key),
    select<T extends KubeObject>(
      { apiVersion, kind }: Kind<T>,
      namespace: string | undefined,
      labels: string,
      exact = false,
    ) {
      if (!isRead({ apiVersion, kind, namespace, labels, mayLag: !exact })) return undefined;
      const matches = parseSelector(labels);
      // Every match has each label that the selector requires with `=`, so searching the index of the rarest one is
      // enough.
      const equalities =
        kind === POD.kind && apiVersion === POD.apiVersion && namespace
          ? labels.split(',').filter((term) => /^[\w./-]+=[\w.-]*$/.test(term))
          : [];
      const [rarest] = equalities
        .map((term) => topic.label(namespace, term))
        .sort((a, b) => snapshot.sizeOf(a) - snapshot.sizeOf(b));
      return under<T>(rarest ?? topic.kind({ apiVersion, kind }, namespace)).filter(({ metadata }) =>
        matches(metadata.labels),
      );
    },
    owned<T extends KubeObject>({ apiVersion, kind }: Kind<T>, namespace: string | undefined, labels: string) {
      if (!isRead({ apiVersion, kind, namespace, labels, mayLag: true })) return undefined;
      return ({ metadata: { uid } }: KubeObject) =>
        uid ? under<T>(topic.owned({ apiVersion, kind }, uid)).sort(byName) : [];
    },
    events(about, depth = 'usual') {
      if ('metadata' in about && !(about.metadata.uid && about.metadata.namespace)) return NO_EVENTS;
      const need = depth === 'known' ? undefined : eventReads.needFor(about, depth, ownEventReads);
      const readsNormal = need !== undefined && isRead(need, 'lacksDetail') && eventReads.includesNormal(need);
      const list = knownEvents(about).sort((a, b) => lastSeen(b) - lastSeen(a) || byName(b, a));
      // Normal events may also have been read for another rule, or be part of a saved dump.
      return { list, includesNormal: readsNormal || list.some(({ type }) => type !== 'Warning') };
    },
    logs({ metadata: { uid, name, namespace = '' } }, container, run, previous) {
      const id = `${uid}/${container}`;
      questions.topics.add(topic.logs(id));
      const logs = snapshot.logs(id);
      if (logs?.run !== run) {
        questions.logs.push({ id, run, namespace, pod: name, container, previous });
        questions.lacksDetail = true;
      }
      return logs?.lines;
    },
    declaredStatus({ apiVersion, kind }) {
      questions.topics.add(topic.schema({ apiVersion, kind }));
      const declared = snapshot.declaredStatus({ apiVersion, kind });
      if (!declared) questions.schemas.push({ apiVersion, kind });
      questions.lacksObjects ||= !declared;
      return declared;
    },
  };
  return { evidence, questions };
}

/** How long a healthy pod may wait for a claim, a node or its first probe. */
export const USUAL_WAIT_MS = 10_000;

/** Whether a symptom that began at `since` justifies more reads. In a wait, it must first outlast `USUAL_WAIT_MS`. */
export function isWorthInvestigating(since: number, { limitsReads }: Evidence, clock: Clock): boolean {
  return !limitsReads || clock.hasReached(since + USUAL_WAIT_MS);
}
