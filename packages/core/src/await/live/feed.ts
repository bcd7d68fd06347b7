import type { Cluster } from '../../cluster/cluster.js';
import { Follow } from '../../cluster/follow.js';
import { isTransient } from '../../cluster/retry.js';
import { ApiError, hasStatus } from '../../model/errors.js';
import { EVENT } from '../../model/kinds.js';
import type { KubeObject } from '../../model/object.js';
import type { Refusal } from '../engine/permissions.js';
import type { Input } from '../engine/source.js';
import type { Need } from '../snapshot/need.js';
import { isReadAsMetadata, slim } from '../snapshot/slim.js';
import type { Coverage } from '../snapshot/snapshot.js';
import type { Outages } from './outages.js';

export interface FeedHost {
  readonly cluster: Cluster;
  readonly outages: Outages;
  /** Nothing will be read again, so every first list must be current. */
  readonly readsOnce: boolean;
  push(input: Input): void;
  /** The feed has been read for the first time, or has been refused. */
  settled(feed: Feed): void;
  pollMs(): number;
  beforeWatching(): Promise<void>;
}

const MAX_EVENT_FAILURES = 3;
/** A server that has just started refuses what it allowed before, so this many are tried again. That takes 10 s or more. */
const MAX_LATE_REFUSALS = 8;

/** One list-and-watch, delivered as snapshot changes. */
export class Feed {
  readonly need: Need;
  /** The IDs of the needs that it answers. */
  readonly serves = new Set<string>();
  coverage: Coverage = 'pending';
  refusal: Refusal | undefined;
  readonly #id: string;
  readonly #host: FeedHost;
  readonly #opening = new AbortController();
  readonly #follow: Promise<Follow | undefined>;
  /** The versions last listed, while nothing has changed since. */
  #listed: string | undefined;
  #refusals = 0;

  constructor(id: string, need: Need, host: FeedHost) {
    this.#id = id;
    this.need = need;
    this.#host = host;
    this.#follow = this.#open().catch((error: unknown) => {
      if (!this.#opening.signal.aborted && !host.outages.endsRun(error)) this.#refuse(error);
      return undefined;
    });
  }

  async resync(): Promise<void> {
    await (await this.#follow)?.resync();
  }

  close(): void {
    this.#opening.abort();
    void this.#follow.then((follow) => follow?.close());
    this.#withdraw();
  }

  async #open(): Promise<Follow | undefined> {
    const { cluster, push, pollMs, beforeWatching, readsOnce } = this.#host;
    const { need } = this;
    const { signal } = this.#opening;
    const resource = await cluster.discovery.ofType(need, signal);
    if (!resource) {
      this.#refuse(await cluster.discovery.explainUnserved(need, signal));
      return undefined;
    }
    const whole = need.whole || undefined;
    const collection = { ...need, resource, metadataOnly: !whole && isReadAsMetadata(need) };
    return new Follow(cluster.api, collection, {
      shape: (object) => slim(object, need.whole === true),
      listed: (objects) => this.#list(objects),
      changed: (object, isDeleted) => {
        this.#listed = undefined;
        if (!signal.aborted)
          push(isDeleted ? { type: 'remove', feed: this.#id, object } : { type: 'put', feed: this.#id, object, whole });
      },
      failed: (error, failures) => this.#failed(error, failures),
      pollMs,
      beforeWatching,
      // The cache filters by label cheaply, where etcd must be read whole. But it gives no pages, which a wide list needs.
      mayLag: need.mayLag && Boolean(need.labels) && !readsOnce,
    });
  }

  #list(objects: readonly KubeObject[]): void {
    if (this.#opening.signal.aborted) return;
    const versions = versionsOf(objects);
    if (versions === undefined || versions !== this.#listed)
      this.#host.push({ type: 'list', feed: this.#id, objects, whole: this.need.whole || undefined });
    this.#listed = versions;
    this.#refusals = 0;
    this.#host.outages.answered(this);
    if (this.coverage === 'read') return;
    this.coverage = 'read';
    this.#host.settled(this);
  }

  #failed(error: unknown, failures: number): boolean {
    const { outages, cluster } = this.#host;
    if (this.#opening.signal.aborted || (!isTransient(error) && outages.endsRun(error))) return false;
    // There is no contact to lose yet, and the connection soon gives up with a final error.
    if (!cluster.api.wasReached()) return true;
    // Credentials that stop working mid-run may be renewed, so that is an outage and no refusal.
    const isRefusal = error instanceof ApiError && !isTransient(error) && !hasStatus(error, 401, 410);
    if (isRefusal && (this.coverage !== 'read' || ++this.#refusals > MAX_LATE_REFUSALS)) {
      this.#refuse(error);
      return false;
    }
    // Events often have a store of their own, whose trouble must not hold up a verdict.
    const isDispensable = error instanceof ApiError && this.need.kind === EVENT.kind;
    if (!isDispensable) outages.failed(this, error, failures);
    else if (this.coverage === 'pending' && failures >= MAX_EVENT_FAILURES) this.#refuse(error);
    return true;
  }

  #refuse(why: unknown): void {
    const message = why instanceof Error ? why.message : String(why);
    this.refusal = { message, isForbidden: hasStatus(why, 403) };
    this.coverage = { refused: message };
    this.#withdraw();
    this.#host.settled(this);
  }

  #withdraw(): void {
    this.#host.outages.forget(this);
    this.#host.push({ type: 'list', feed: this.#id, objects: [] });
  }
}

/** Equal for two lists with the same content. Some aggregated APIs give no versions to tell by. */
function versionsOf(objects: readonly KubeObject[]): string | undefined {
  const versions = objects.map(({ metadata }) => metadata.resourceVersion);
  return versions.includes(undefined) ? undefined : versions.join();
}
