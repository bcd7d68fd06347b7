import { EVENT } from '../../model/kinds.js';
import { addTo } from '../../model/multimap.js';
import type { KubeObject } from '../../model/object.js';
import { MAX_NARROW, type Need, needId, WARNINGS_ONLY } from './need.js';

/** One object or, since they may be gone, all objects that have had a name or a kind. */
export type EventsAbout =
  KubeObject | { readonly kind: string; readonly namespace?: string | undefined; readonly name?: string };

/** How much a rule wants read. The server scans all of a namespace's events for each read, so ask for little. */
export type EventDepth =
  /** Only what other questions have brought. */
  | 'known'
  /** For an object that looks healthy. One read of the namespace's warnings serves all that ask. */
  | 'warnings'
  /** For one that is not ready, as each pod of a rollout is in its turn. The first few get Normal events too. */
  | 'usual'
  /** For one that has a symptom. It gets Normal events too, unless many have one at once. */
  | 'all';

/** Events are read in the targets' namespaces or across the cluster, or were saved by someone else. */
export type EventOrigin = 'namespaces' | 'cluster' | 'saved';

/** Objects without a symptom that ever get a read of their own. */
const MAX_USUAL_PER_NAMESPACE = 8;
/** Objects that get one in a single look at a target, whose pods are mostly alike. */
const MAX_PER_LOOK = 4;

/** Decides who gets a read of their own, which brings Normal events, and who shares the read of warnings. */
export class EventReads {
  readonly #origin: EventOrigin;
  /** By namespace, the UIDs that count towards its limit. */
  readonly #usual = new Map<string, Set<string>>();
  /** By scope and ID, the needs that are followed. A scope is a namespace, or the whole cluster. */
  readonly #followed = new Map<string, Map<string, Need>>();
  /** By scope, the IDs that are new since the last plan. */
  readonly #unplanned = new Map<string, Set<string>>();

  constructor(origin: EventOrigin = 'namespaces') {
    this.#origin = origin;
  }

  /** `ownInLook` holds the UIDs that have a read of their own in this look, and is added to. */
  needFor(about: EventsAbout, depth: Exclude<EventDepth, 'known'>, ownInLook: Set<string>): Need {
    const { namespace } = 'metadata' in about ? about.metadata : about;
    const own = depth === 'warnings' ? undefined : this.#ownSelector(about, depth, ownInLook);
    const need = { ...EVENT, namespace, fields: own ?? WARNINGS_ONLY };
    const [scope, id] = [this.#scopeOf(need), needId(need)];
    const followed = this.#followed.get(scope) ?? new Map<string, Need>();
    if (!followed.has(id)) {
      this.#followed.set(scope, followed.set(id, need));
      addTo(this.#unplanned, scope, id);
    }
    return need;
  }

  /** Nothing tells whether saved events were filtered. */
  bringsNormal(need: Need): boolean {
    if (this.#origin === 'saved' || need.fields === WARNINGS_ONLY) return false;
    return !this.#followed.get(this.#scopeOf(need))?.get(needId(need))?.isShared;
  }

  /**
   * Call once every target of a tick has asked, so that a crowd costs one read. Returns all that is to be followed in
   * each scope that has new needs.
   */
  plan(isWanted: (id: string) => boolean): readonly { readonly scope: string; readonly needs: readonly Need[] }[] {
    const plans = Array.from(this.#unplanned, ([scope, added]) => {
      const followed = this.#followed.get(scope) ?? new Map<string, Need>();
      // A need often comes back, so an unwanted one stays until its room is needed.
      if (followed.size > MAX_NARROW) for (const id of followed.keys()) if (!isWanted(id)) followed.delete(id);
      if (followed.size > MAX_NARROW)
        for (const [id, need] of followed) if (added.has(id)) followed.set(id, { ...need, isShared: true });
      return { scope, needs: [...followed.values()] };
    });
    this.#unplanned.clear();
    return plans;
  }

  #ownSelector(about: EventsAbout, depth: 'usual' | 'all', ownInLook: Set<string>): string | undefined {
    if (!('metadata' in about))
      return about.name ? `involvedObject.kind=${about.kind},involvedObject.name=${about.name}` : undefined;
    const { uid = '', namespace = '' } = about.metadata;
    if (ownInLook.size < MAX_PER_LOOK && !ownInLook.has(uid) && (depth === 'all' || this.#isAmongFirst(namespace, uid)))
      ownInLook.add(uid);
    return ownInLook.has(uid) ? `involvedObject.uid=${uid}` : undefined;
  }

  #isAmongFirst(namespace: string, uid: string): boolean {
    if ((this.#usual.get(namespace)?.size ?? 0) < MAX_USUAL_PER_NAMESPACE) addTo(this.#usual, namespace, uid);
    return this.#usual.get(namespace)?.has(uid) === true;
  }

  #scopeOf({ namespace = '' }: Need): string {
    return this.#origin === 'cluster' ? '' : namespace;
  }
}
