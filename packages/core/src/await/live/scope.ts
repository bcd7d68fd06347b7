import { EVENT } from '../../model/kinds.js';
import { groupBy } from '../../model/multimap.js';
import { groupKindOf } from '../../model/object.js';
import { missingPermission } from '../engine/permissions.js';
import type { Input } from '../engine/source.js';
import { MAX_NARROW, type Need, needId } from '../snapshot/need.js';
import type { Feed } from './feed.js';
import { mergedNeed } from './merge-needs.js';

interface ScopeHost {
  open(need: Need): Feed;
  close(feed: Feed): void;
  push(input: Input): void;
}

/** A namespace may hold thousands of these that are none of ours, so they are read narrowly for longer. */
const OF_WORKLOADS = /^Pod$|\.(apps|batch)$/;
const MAX_NARROW_FOR_WORKLOADS = 24;

/** All needs for one kind in one namespace. A few have a narrow feed each, more share one by label, or else a wide one. */
export class Scope {
  readonly #host: ScopeHost;
  readonly #wideNeed: Need;
  /** The wide feed of events carries warnings alone, so `EventReads` decides who shares it. */
  readonly #isOfEvents: boolean;
  readonly #maxFeeds: number;
  readonly #needs = new Map<string, Need>();
  /** The IDs of the needs that have no feed yet, and of those that nobody wants any more. */
  readonly #unassigned = new Set<string>();
  readonly #unwanted = new Set<string>();
  readonly #narrow = new Map<string, Feed>();
  #wide: Feed | undefined;

  constructor(wideNeed: Need, host: ScopeHost) {
    this.#wideNeed = wideNeed;
    this.#host = host;
    this.#isOfEvents = wideNeed.kind === EVENT.kind;
    this.#maxFeeds = OF_WORKLOADS.test(groupKindOf(wideNeed)) ? MAX_NARROW_FOR_WORKLOADS : MAX_NARROW;
  }

  /** Returns whether the need is new. */
  want(id: string, need: Need): boolean {
    this.#unwanted.delete(id);
    if (this.#needs.has(id)) return false;
    this.#needs.set(id, need);
    this.#unassigned.add(id);
    return true;
  }

  /** Its feed stays open until the room is needed, since a need often comes back. */
  release(id: string): void {
    this.#unwanted.add(id);
  }

  feedOf(id: string): Feed | undefined {
    return this.#narrow.get(id) ?? (this.#wide?.serves.has(id) ? this.#wide : undefined);
  }

  reconcile(): void {
    if (this.#needs.size > this.#maxFeeds) this.#dropUnwanted();
    this.#assign();
  }

  /** The feed has been read for the first time, or has been refused. */
  settled(feed: Feed): void {
    const { serves, refusal } = feed;
    if (feed === this.#wide && refusal) this.#reassignFrom(feed);
    else if (feed === this.#wide && !this.#isOfEvents) this.#moveAllTo(feed);
    const warning = refusal && serves.size > 0 && missingPermission(feed.need, refusal);
    if (warning) this.#host.push({ type: 'warning', message: warning });
    this.#host.push({ type: 'coverage', needs: [...serves], coverage: feed.coverage });
  }

  close(): void {
    for (const feed of [this.#wide, ...this.#narrow.values()]) feed?.close();
  }

  #dropUnwanted(): void {
    const unwanted = [...this.#unwanted];
    this.#unwanted.clear();
    for (const id of unwanted) {
      this.feedOf(id)?.serves.delete(id);
      this.#closeNarrow(id);
      this.#needs.delete(id);
      this.#unassigned.delete(id);
    }
    if (unwanted.length > 0) this.#host.push({ type: 'coverage', needs: unwanted, coverage: 'pending' });
  }

  #assign(): void {
    const ids = [...this.#unassigned];
    this.#unassigned.clear();
    const wideId = needId(this.#wideNeed);
    const canMerge = ids.length > MAX_NARROW && !this.#wide && !this.#needs.has(wideId);
    const merged = canMerge ? mergedNeed(ids.map((id) => this.#needs.get(id) as Need)) : undefined;
    const feeds = new Set(this.#narrow.values()).size + (merged ? 1 : ids.length);
    const isCrowded = this.#isOfEvents ? ids.some((id) => this.#needs.get(id)?.isShared) : feeds > this.#maxFeeds;
    if (isCrowded || this.#needs.has(wideId)) this.#wide ??= this.#host.open(this.#wideNeed);
    const shared = merged && !this.#wide ? this.#host.open(merged) : undefined;
    for (const id of ids) {
      const need = this.#needs.get(id) as Need;
      const feed =
        this.#wide && (id === wideId || this.#mayShare(need)) ? this.#wide : (shared ?? this.#host.open(need));
      if (feed !== this.#wide) this.#narrow.set(id, feed);
      feed.serves.add(id);
    }
    for (const [feed, needs] of groupBy(ids, (id) => this.feedOf(id))) {
      if (feed && feed.coverage !== 'pending') this.#host.push({ type: 'coverage', needs, coverage: feed.coverage });
    }
  }

  #mayShare(need: Need): boolean {
    // Who may not list a kind may still get an object by name, or list it in one namespace.
    if (this.#wide?.refusal) return need.name === undefined && need.namespace === this.#wideNeed.namespace;
    return !this.#isOfEvents || need.isShared === true;
  }

  #reassignFrom(wide: Feed): void {
    for (const id of wide.serves) this.#unassigned.add(id);
    wide.serves.clear();
    this.#assign();
  }

  #moveAllTo(wide: Feed): void {
    for (const id of [...this.#narrow.keys()]) {
      this.#closeNarrow(id);
      wide.serves.add(id);
    }
  }

  #closeNarrow(id: string): void {
    const feed = this.#narrow.get(id);
    feed?.serves.delete(id);
    if (feed?.serves.size === 0) this.#host.close(feed);
    this.#narrow.delete(id);
  }
}
