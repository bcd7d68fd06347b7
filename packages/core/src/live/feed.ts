import type { Input } from '../await/source.js';
import type { Cluster } from '../cluster/cluster.js';
import { Follow } from '../cluster/follow.js';
import { isTransient } from '../cluster/retry.js';
import { ApiError, hasStatus } from '../model/errors.js';
import { EVENT } from '../model/kinds.js';
import type { KubeObject } from '../model/object.js';
import type { Need } from '../snapshot/need.js';
import { isReadAsMetadata, slim } from '../snapshot/slim.js';
import type { Coverage } from '../snapshot/snapshot.js';
import type { Health } from './health.js';

export interface FeedHost {
  readonly cluster: Cluster;
  readonly health: Health;
  push(input: Input): void;
  /** The feed has been read for the first time, or has been refused. */
  settled(feed: Feed): void;
  pollMs(): number;
}

const MAX_EVENT_FAILURES = 3;

/** One list-and-watch, delivered as snapshot changes. */
export class Feed {
  readonly need: Need;
  /** The IDs of the needs that it answers. */
  readonly serves = new Set<string>();
  coverage: Coverage = 'pending';
  readonly #id: string;
  readonly #host: FeedHost;
  readonly #opening = new AbortController();
  readonly #follow: Promise<Follow | undefined>;
  /** The versions last listed, while nothing has changed since. */
  #listed: string | undefined;

  constructor(id: string, need: Need, host: FeedHost) {
    this.#id = id;
    this.need = need;
    this.#host = host;
    this.#follow = this.#open().catch((error: unknown) => {
      if (!this.#opening.signal.aborted && !host.health.endsRun(error)) this.#refuse(error);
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
    const { cluster, health, push, pollMs } = this.#host;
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
      isFirstContact: () => !health.hasAnswered,
      pollMs,
    });
  }

  #list(objects: readonly KubeObject[]): void {
    if (this.#opening.signal.aborted) return;
    const versions = objects.map(({ metadata }) => metadata.resourceVersion ?? Math.random()).join();
    if (versions !== this.#listed)
      this.#host.push({ type: 'list', feed: this.#id, objects, whole: this.need.whole || undefined });
    this.#listed = versions;
    this.#host.health.answered(this);
    if (this.coverage === 'read') return;
    this.coverage = 'read';
    this.#host.settled(this);
  }

  #failed(error: unknown, failures: number): boolean {
    const { health } = this.#host;
    if (this.#opening.signal.aborted || health.endsRun(error)) return false;
    // Credentials that stop working mid-run may be renewed, so that is an outage and no refusal.
    const isRefusal = error instanceof ApiError && !isTransient(error) && !hasStatus(error, 401, 410);
    // Events often have a store of their own, whose trouble must not hold up a verdict.
    const isDispensable = error instanceof ApiError && this.need.kind === EVENT.kind;
    if (isRefusal || (isDispensable && failures >= MAX_EVENT_FAILURES)) {
      this.#refuse(error);
      return false;
    }
    if (!isDispensable) health.failed(this, error, failures);
    return true;
  }

  #refuse(why: unknown): void {
    this.coverage = { refused: why instanceof Error ? why.message : String(why) };
    this.#withdraw();
    this.#host.settled(this);
  }

  #withdraw(): void {
    this.#host.health.forget(this);
    this.#host.push({ type: 'list', feed: this.#id, objects: [] });
  }
}
