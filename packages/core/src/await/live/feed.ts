import type { Cluster } from '../../cluster/cluster.js';
import { ListWatch } from '../../cluster/list-watch.js';
import { isTransient } from '../../cluster/retry.js';
import { ApiError, hasStatus } from '../../model/errors.js';
import { EVENT } from '../../model/kinds.js';
import type { KubeObject } from '../../model/object.js';
import type { FailedRead } from '../engine/permissions.js';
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
/** A server that has just started refuses what it allowed before, so this many refusals are retried, which takes 10 s or more. */
const MAX_LATE_REFUSALS = 8;

/** One list-and-watch, delivered as snapshot changes. */
export class Feed {
  readonly need: Need;
  /** The IDs of the needs that it answers. */
  readonly serves = new Set<string>();
  coverage: Coverage = 'pending';
  refusal: FailedRead | undefined;
  readonly #id: string;
  readonly #host: FeedHost;
  readonly #lifetime = new AbortController();
  readonly #listWatch: Promise<ListWatch | undefined>;
  /** The resource versions in the last list, or `undefined` if an object has changed since. */
  #listedVersions: string | undefined;
  #refusals = 0;

  constructor(id: string, need: Need, host: FeedHost) {
    this.#id = id;
    this.need = need;
    this.#host = host;
    this.#listWatch = this.#open().catch((error: unknown) => {
      if (!this.#lifetime.signal.aborted && !host.outages.endsRun(error)) this.#refuse(error);
      return undefined;
    });
  }

  async resync(): Promise<void> {
    await (await this.#listWatch)?.resync();
  }

  close(): void {
    this.#lifetime.abort();
    void this.#listWatch.then((listWatch) => listWatch?.close());
    this.#clearObjects();
  }

  async #open(): Promise<ListWatch | undefined> {
    const { cluster, push, pollMs, beforeWatching, readsOnce } = this.#host;
    const { need } = this;
    const { signal } = this.#lifetime;
    const resource = await cluster.discovery.ofType(need, signal);
    if (!resource) {
      this.#refuse(await cluster.discovery.explainUnserved(need, signal));
      return undefined;
    }
    const whole = need.whole || undefined;
    const collection = { ...need, resource, metadataOnly: !whole && isReadAsMetadata(need) };
    return new ListWatch(cluster.api, collection, {
      shape: (object) => slim(object, need.whole === true),
      listed: (objects) => this.#list(objects),
      changed: (object, isDeleted) => {
        this.#listedVersions = undefined;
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
    if (this.#lifetime.signal.aborted) return;
    const versions = versionsOf(objects);
    if (versions === undefined || versions !== this.#listedVersions)
      this.#host.push({ type: 'list', feed: this.#id, objects, whole: this.need.whole || undefined });
    this.#listedVersions = versions;
    this.#refusals = 0;
    this.#host.outages.answered(this);
    if (this.coverage === 'read') return;
    this.coverage = 'read';
    this.#host.settled(this);
  }

  #failed(error: unknown, failures: number): boolean {
    const { outages, cluster } = this.#host;
    if (this.#lifetime.signal.aborted || (!isTransient(error) && outages.endsRun(error))) return false;
    // There is no contact to lose yet, and the connection soon gives up with a final error.
    if (!cluster.api.wasReached()) return true;
    // Credentials that stop working mid-run may be renewed, so a 401 counts as an outage and not as a refusal.
    const isRefusal = error instanceof ApiError && !isTransient(error) && !hasStatus(error, 401, 410);
    if (isRefusal && (this.coverage !== 'read' || ++this.#refusals > MAX_LATE_REFUSALS)) {
      this.#refuse(error);
      return false;
    }
    // Events often have a store of their own, whose trouble must not hold up a verdict.
    const isOptional = error instanceof ApiError && this.need.kind === EVENT.kind;
    if (!isOptional) outages.failed(this, error, failures);
    else if (this.coverage === 'pending' && failures >= MAX_EVENT_FAILURES) this.#refuse(error);
    return true;
  }

  #refuse(why: unknown): void {
    const message = why instanceof Error ? why.message : String(why);
    this.refusal = { message, isForbidden: hasStatus(why, 403) };
    this.coverage = { refused: message };
    this.#clearObjects();
    this.#host.settled(this);
  }

  #clearObjects(): void {
    this.#host.outages.forget(this);
    this.#host.push({ type: 'list', feed: this.#id, objects: [] });
  }
}

/** Equal for two lists with the same content. It is `undefined` for the aggregated APIs that give no resource versions. */
function versionsOf(objects: readonly KubeObject[]): string | undefined {
  const versions = objects.map(({ metadata }) => metadata.resourceVersion);
  return versions.includes(undefined) ? undefined : versions.join();
}
