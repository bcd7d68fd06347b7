import type { Cluster } from '../../cluster/cluster.js';
import { EVENT } from '../../model/kinds.js';
import { addTo, removeFrom } from '../../model/multimap.js';
import type { Input } from '../engine/source.js';
import { type Need, needId, WARNINGS_ONLY } from '../snapshot/need.js';
import { Feed, type FeedHost } from './feed.js';
import { Outages } from './outages.js';
import { Scope } from './scope.js';
import { WatchGate } from './watch-gate.js';

export interface FeedOptions extends Pick<FeedHost, 'readsOnce'> {
  /** The targets are in all namespaces, or in very many, so reads may span them too. */
  readonly spansNamespaces: boolean;
}

const POLL_MS = 1500;
const POLL_MS_PER_NEED = 50;

/** Opens as few feeds as will answer the needs, without reading a crowded namespace for the sake of one object. */
export class Feeds {
  readonly #host: FeedHost;
  readonly #scopes = new Map<string, Scope>();
  readonly #needsOf = new Map<string, readonly { readonly id: string; readonly scope: Scope }[]>();
  readonly #ownersOf = new Map<string, Set<string>>();
  readonly #grown = new Set<Scope>();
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
    for (const { id, scope } of this.#needsOf.get(owner) ?? []) {
      removeFrom(this.#ownersOf, id, owner);
      if (!this.#ownersOf.has(id)) scope.release(id);
    }
    const wanted = needs.map((need) => {
      const id = needId(need);
      const scope = this.#scopeOf(need);
      addTo(this.#ownersOf, id, owner);
      if (scope.want(id, need)) this.#grown.add(scope);
      return { id, scope };
    });
    if (wanted.length > 0) this.#needsOf.set(owner, wanted);
    else this.#needsOf.delete(owner);
  }

  reconcile(): void {
    const scopes = [...this.#grown];
    this.#grown.clear();
    for (const scope of scopes) scope.reconcile();
  }

  /** Call when the engine has seen all that was read, and still goes on. */
  startWatching(): void {
    if (this.#unread.size === 0) this.#gate.open();
  }

  /** The feeds that answer these owners' needs. */
  serving(owners: readonly string[]): readonly Feed[] {
    const wanted = owners.flatMap((owner) => this.#needsOf.get(owner) ?? []);
    return [...new Set(wanted.flatMap(({ id, scope }) => scope.feedOf(id) ?? []))];
  }

  close(): void {
    for (const scope of this.#scopes.values()) scope.close();
    this.#gate.open();
  }

  #scopeOf({ apiVersion, kind, namespace, whole }: Need): Scope {
    const fields = kind === EVENT.kind ? WARNINGS_ONLY : undefined;
    const wideNeed = { apiVersion, kind, namespace: this.#spansNamespaces ? undefined : namespace, fields, whole };
    const id = needId(wideNeed);
    const scope =
      this.#scopes.get(id) ??
      new Scope(wideNeed, {
        open: (need) => this.#open(need),
        close: (feed) => this.#close(feed),
        push: this.#host.push,
      });
    this.#scopes.set(id, scope);
    return scope;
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
    this.#scopeOf(feed.need).settled(feed);
  }
}
