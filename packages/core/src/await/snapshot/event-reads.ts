import { EVENT } from '../../model/kinds.js';
import { addTo } from '../../model/multimap.js';
import type { KubeObject } from '../../model/object.js';
import { MAX_NARROW, type Need, needId, WARNINGS_ONLY } from './need.js';

/** Whose events to read: one object's, or those of all objects, even deleted ones, of a kind and optionally a name. */
export type EventsAbout =
  KubeObject | { readonly kind: string; readonly namespace?: string | undefined; readonly name?: string };

/**
 * How many events a rule wants read. Each read makes the server scan all of a namespace's events, so ask for little.
 */
export type EventDepth =
  /** Read nothing, and use the events that were read for other rules. */
  | 'known'
  /** For an object that looks healthy. All such objects share one read of the namespace's Warning events. */
  | 'warnings'
  /** For an object that is not ready yet, like any new pod. The first few in a namespace get Normal events too. */
  | 'usual'
  /** For an object that shows a problem. It gets Normal events too, unless many objects show one at once. */
  | 'all';

/** Where events come from: reads in the targets' namespaces, reads across the cluster, or a saved dump. */
export type EventOrigin = 'namespaces' | 'cluster' | 'saved';

/** How many objects in a namespace ever get their own read at the depth `usual`. */
const MAX_USUAL_PER_NAMESPACE = 8;
/** How many objects get their own read in one assessment of a target. A target's pods are mostly alike. */
const MAX_PER_ASSESSMENT = 4;

/**
 * Decides which objects get their own read of events, which includes Normal events, and which share the read of
 * warnings.
 */
export class EventReads {
  readonly #origin: EventOrigin;
  /** By namespace: the UIDs that count towards `MAX_USUAL_PER_NAMESPACE`. */
  readonly #usual = new Map<string, Set<string>>();
  /** The needs that are being watched, by scope and need ID. A scope is a namespace, or '' for the whole cluster. */
  readonly #followed = new Map<string, Map<string, Need>>();
  /** By scope: the IDs of the needs that were added since the last call of `plan`. */
  readonly #unplanned = new Map<string, Set<string>>();

  constructor(origin: EventOrigin = 'namespaces') {
    this.#origin = origin;
  }

  /**
   * The need that fetches these events. `ownReads` has the UIDs with their own read in this assessment, and is updated.
   */
  needFor(about: EventsAbout, depth: Exclude<EventDepth, 'known'>, ownReads: Set<string>): Need {
    const { namespace } = 'metadata' in about ? about.metadata : about;
    const own = depth === 'warnings' ? undefined : this.#ownSelector(about, depth, ownReads);
    const need = { ...EVENT, namespace, fields: own ?? WARNINGS_ONLY };
    const scope = this.#scopeOf(need);
    const id = needId(need);
    const followed = this.#followed.get(scope) ?? new Map<string, Need>();
    if (!followed.has(id)) {
      this.#followed.set(scope, followed.set(id, need));
      addTo(this.#unplanned, scope, id);
    }
    return need;
  }

  /**
   * Whether this need's read includes Normal events. That is unknown for a saved dump, which may have been filtered.
   */
  includesNormal(need: Need): boolean {
    if (this.#origin === 'saved' || need.fields === WARNINGS_ONLY) return false;
    return !this.#followed.get(this.#scopeOf(need))?.get(needId(need))?.isShared;
  }

  /**
   * Returns the full list of needs for each scope that has new ones. Call it after all of a tick's targets have been
   * assessed, so that many new needs can share one read.
   */
  plan(isWanted: (id: string) => boolean): readonly { readonly scope: string; readonly needs: readonly Need[] }[] {
    const plans = Array.from(this.#unplanned, ([scope, added]) => {
      const followed = this.#followed.get(scope) ?? new Map<string, Need>();
      // A need is often asked for again, so unwanted ones are dropped only when the limit is reached.
      if (followed.size > MAX_NARROW) for (const id of followed.keys()) if (!isWanted(id)) followed.delete(id);
      if (followed.size > MAX_NARROW)
        for (const [id, need] of followed) if (added.has(id)) followed.set(id, { ...need, isShared: true });
      return { scope, needs: [...followed.values()] };
    });
    this.#unplanned.clear();
    return plans;
  }

  #ownSelector(about: EventsAbout, depth: 'usual' | 'all', ownReads: Set<string>): string | undefined {
    if (!('metadata' in about))
      return about.name ? `involvedObject.kind=${about.kind},involvedObject.name=${about.name}` : undefined;
    const { uid = '', namespace = '' } = about.metadata;
    if (
      ownReads.size < MAX_PER_ASSESSMENT &&
      !ownReads.has(uid) &&
      (depth === 'all' || this.#isAmongFirst(namespace, uid))
    )
      ownReads.add(uid);
    return ownReads.has(uid) ? `involvedObject.uid=${uid}` : undefined;
  }

  #isAmongFirst(namespace: string, uid: string): boolean {
    if ((this.#usual.get(namespace)?.size ?? 0) < MAX_USUAL_PER_NAMESPACE) addTo(this.#usual, namespace, uid);
    return this.#usual.get(namespace)?.has(uid) === true;
  }

  #scopeOf({ namespace = '' }: Need): string {
    return this.#origin === 'cluster' ? '' : namespace;
  }
}
