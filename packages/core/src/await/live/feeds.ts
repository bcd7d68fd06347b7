import type { Cluster } from '../../cluster/cluster.js';
import { EVENT } from '../../model/kinds.js';
import { addTo, removeFrom } from '../../model/multimap.js';
import type { Input } from '../engine/source.js';
import { type Need, needId, WARNINGS_ONLY } from '../snapshot/need.js';
import { Feed, type FeedHost } from './feed.js';
import { KindFeeds } from './kind-feeds.js';
import { Outages } from './outages.js';

export interface FeedOptions extends Pick<FeedHost, 'readsOnce'> {
  /** The targets are in all namespaces, or in very many, so reads may span them too. */
  readonly spansNamespaces: boolean;
}

const POLL_MS = 1500;
const POLL_MS_PER_NEED = 50;

/** Opens as few feeds as will answer the needs, without reading a crowded namespace for the sake of one object. */
export class Feeds {
  readonly #host: FeedHost;
  readonly #byKind = new Map<string, KindFeeds>();
  readonly #needsOf = new Map<string, readonly { readonly id: string; readonly kindFeeds: KindFeeds }[]>();
  readonly #ownersOf = new Map<string, Set<string>>();
  readonly #withNewNeeds = new Set<KindFeeds>();
  readonly #unread = new Set<Feed>();
  readonly #gate = new WatchGate();
  readonly #spansNamespaces: boolean;
  #opened = 0;

  constructor(cluster: Cluster, push: (input: Input) => void, { spansNamespaces, readsOnce }: FeedOptions) {
    this.#spansNamespaces = spansNamespaces;
    this.#host = {
      cluster,
      push,
      readsOnce,
      outages: new Outages(push),
      beforeWatching: () => this.#gate.passed(),
      settled: (feed) => this.#settled(feed),
      pollMs: () => Math.max(POLL_MS, this.#needsOf.size * POLL_MS_PER_NEED),
    };
  }

  /** Replaces an owner's needs. Nothing is opened until `reconcile`, so that needs that come together can share. */
  want(owner: string, needs: readonly Need[]): void {
    for (const { id, kindFeeds } of this.#needsOf.get(owner) ?? []) {
      removeFrom(this.#ownersOf, id, owner);
      if (!this.#ownersOf.has(id)) kindFeeds.release(id);
    }
    const wanted = needs.map((need) => {
      const id = needId(need);
      const kindFeeds = this.#kindFeedsOf(need);
      addTo(this.#ownersOf, id, owner);
      if (kindFeeds.want(id, need)) this.#withNewNeeds.add(kindFeeds);
      return { id, kindFeeds };
    });
    if (wanted.length > 0) this.#needsOf.set(owner, wanted);
    else this.#needsOf.delete(owner);
  }

  reconcile(): void {
    const changed = [...this.#withNewNeeds];
    this.#withNewNeeds.clear();
    for (const kindFeeds of changed) kindFeeds.reconcile();
  }

  /** Call this when the engine has seen all that was read and has not finished. */
  startWatching(): void {
    if (this.#unread.size === 0) this.#gate.open();
  }

  /** The feeds that answer these owners' needs. */
  serving(owners: readonly string[]): readonly Feed[] {
    const wanted = owners.flatMap((owner) => this.#needsOf.get(owner) ?? []);
    return [...new Set(wanted.flatMap(({ id, kindFeeds }) => kindFeeds.feedOf(id) ?? []))];
  }

  close(): void {
    for (const kindFeeds of this.#byKind.values()) kindFeeds.close();
    this.#gate.open();
  }

  #kindFeedsOf({ apiVersion, kind, namespace, whole }: Need): KindFeeds {
    const fields = kind === EVENT.kind ? WARNINGS_ONLY : undefined;
    const wideNeed = { apiVersion, kind, namespace: this.#spansNamespaces ? undefined : namespace, fields, whole };
    const id = needId(wideNeed);
    const kindFeeds =
      this.#byKind.get(id) ??
      new KindFeeds(wideNeed, {
        open: (need) => this.#open(need),
        close: (feed) => this.#close(feed),
        push: this.#host.push,
      });
    this.#byKind.set(id, kindFeeds);
    return kindFeeds;
  }

  #open(need: Need): Feed {
    const feed = new Feed(String(++this.#opened), need, this.#host);
    this.#unread.add(feed);
    return feed;
  }

  #close(feed: Feed): void {
    feed.close();
    this.#unread.delete(feed);
  }

  #settled(feed: Feed): void {
    this.#unread.delete(feed);
    this.#kindFeedsOf(feed.need).settled(feed);
  }
}

/** One slow list must not delay the other feeds' watches for longer than this. */
const MAX_HOLD_MS = 500;

/** Holds back new watches while first lists are under way, since those often give the verdict by themselves. */
class WatchGate {
  readonly #held = new Set<() => void>();
  #timer: NodeJS.Timeout | undefined;

  passed(): Promise<void> {
    this.#timer ??= setTimeout(() => this.open(), MAX_HOLD_MS);
    return new Promise((resolve) => this.#held.add(resolve));
  }

  open(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    for (const release of this.#held) release();
    this.#held.clear();
  }
}
