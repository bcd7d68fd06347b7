import { EVENT } from '../../model/kinds.js';
import { groupBy } from '../../model/multimap.js';
import { groupKindOf } from '../../model/object.js';
import { missingPermission } from '../engine/permissions.js';
import type { Input } from '../engine/source.js';
import { MAX_NARROW, type Need, needId } from '../snapshot/need.js';
import type { Feed } from './feed.js';

interface KindFeedsHost {
  open(need: Need): Feed;
  close(feed: Feed): void;
  push(input: Input): void;
}

/** A namespace may hold thousands of unrelated pods and workloads, so these kinds get more narrow feeds. */
const WORKLOAD_KIND = /^Pod$|\.(apps|batch)$/;
const MAX_NARROW_FOR_WORKLOADS = 24;

/** The feeds for one kind in one namespace. A few needs get a narrow feed each. More share one by label, or else a wide one. */
export class KindFeeds {
  readonly #host: KindFeedsHost;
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

  constructor(wideNeed: Need, host: KindFeedsHost) {
    this.#wideNeed = wideNeed;
    this.#host = host;
    this.#isOfEvents = wideNeed.kind === EVENT.kind;
    this.#maxFeeds = WORKLOAD_KIND.test(groupKindOf(wideNeed)) ? MAX_NARROW_FOR_WORKLOADS : MAX_NARROW;
  }

  /** Returns whether the need is new. */
  want(id: string, need: Need): boolean {
    this.#unwanted.delete(id);
    if (this.#needs.has(id)) return false;
    this.#needs.set(id, need);
    this.#unassigned.add(id);
    return true;
  }

  /** Drops a need. Its feed stays open until there are too many feeds, since a need often comes back. */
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
    // A user who may not list a kind may still get an object by name, or list it in one namespace.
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

/** A longer selector could exceed a front end's limit on URLs. */
const MAX_MERGED = 100;
const EQUALITY = /^([\w./-]+)=([\w.-]+)$/;

function equalitiesIn(labels: string): readonly (readonly [key: string, value: string])[] {
  const pairs = labels.split(',').flatMap((term) => {
    const [, key, value = ''] = EQUALITY.exec(term) ?? [];
    return key ? [[key, value] as const] : [];
  });
  return [...new Map(pairs)];
}

/** One need that covers all of these and little else, such as `app in (a,b,c)`. It is `undefined` if they share no label. */
export function mergedNeed(needs: readonly Need[]): Need | undefined {
  const [first] = needs;
  if (!first || needs.length > MAX_MERGED || needs.some(({ namespace }) => namespace !== first.namespace))
    return undefined;
  const equalities = needs.flatMap(({ labels = '' }) => equalitiesIn(labels));
  // The label with the most values is the likeliest to match nothing else.
  const [[key, values] = []] = Array.from(groupBy(equalities, ([key]) => key))
    .filter(([, same]) => same.length === needs.length)
    .map(([key, same]) => [key, new Set(same.map(([, value]) => value))] as const)
    .sort(([, a], [, b]) => b.size - a.size);
  return (
    values && {
      ...first,
      labels: `${key} in (${[...values].sort().join()})`,
      mayLag: needs.every(({ mayLag }) => mayLag),
    }
  );
}
