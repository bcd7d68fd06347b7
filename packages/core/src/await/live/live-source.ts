import { setTimeout as sleep } from 'node:timers/promises';
import { MAX_TIMER_MS } from '../../cluster/abort.js';
import type { Cluster } from '../../cluster/cluster.js';
import { readSchema } from '../../cluster/schema.js';
import type { Masker } from '../../mask/masker.js';
import { declaredStatusOf } from '../../model/crd-schema.js';
import { EVENT } from '../../model/kinds.js';
import type { TypeRef } from '../../model/object.js';
import type { Effect, Input, Notice, Tick, TickSource } from '../engine/source.js';
import { isLookup } from '../snapshot/lookups.js';
import type { LogNeed, Need } from '../snapshot/need.js';
import { type FeedOptions, Feeds } from './feeds.js';
import { createLogReader } from './log-reader.js';
import { createLookups } from './lookups.js';

interface LiveOptions extends FeedOptions {
  readonly logLines: number;
  /** It learns the Secrets that a lookup reads. */
  readonly masker: Masker;
  /** A log is handed over only once this has resolved. */
  beforeLog(need: LogNeed): Promise<void>;
  /** How many targets are known not to be ready. */
  waiting(): number;
  readonly onNotice?: ((notice: Notice) => void) | undefined;
}

/** Events are often slow to list, and a refresh does not wait longer than this for them. */
const EVENTS_REFRESH_TIMEOUT_MS = 2000;
/** While many targets wait, no single change can make the run succeed, and changes are far cheaper to judge in batches. */
const BATCH_MS_PER_TARGET = 0.5;
const MAX_BATCH_MS = 250;

/** The engine's source for a real cluster. */
export class LiveSource implements TickSource {
  readonly #cluster: Cluster;
  readonly #feeds: Feeds;
  readonly #readLog: (need: LogNeed) => void;
  readonly #lookUp: (need: Need) => void;
  readonly #waiting: () => number;
  readonly #onNotice: LiveOptions['onNotice'];
  readonly #closed = new AbortController();
  readonly #schemasAsked = new Set<string>();
  #began = performance.now();
  #pausedAt: number | undefined;
  #tickedAt = 0;
  #inbox: Input[] = [];
  #wake: (() => void) | undefined;

  constructor(cluster: Cluster, { logLines, masker, beforeLog, waiting, onNotice, ...options }: LiveOptions) {
    this.#onNotice = onNotice;
    this.#waiting = waiting;
    this.#cluster = cluster;
    this.#feeds = new Feeds(cluster, this.push, options);
    this.#readLog = createLogReader(cluster.api, logLines, beforeLog, this.push, this.#closed.signal);
    this.#lookUp = createLookups(cluster.api, masker, this.push, this.#closed.signal);
  }

  readonly push = (input: Input): void => {
    if (this.#closed.signal.aborted) return;
    this.#inbox.push(input);
    this.#wake?.();
  };

  get closed(): AbortSignal {
    return this.#closed.signal;
  }

  /** Causes a tick with no inputs, so that a view is drawn again. */
  wake(): void {
    this.#wake?.();
  }

  async next(wakeAt: number): Promise<Tick> {
    if (this.#inbox.length === 0) {
      let timer: NodeJS.Timeout | undefined;
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
        timer = setTimeout(resolve, Math.min(MAX_TIMER_MS, Math.max(0, wakeAt - this.elapsedMs()) + 1));
      });
      clearTimeout(timer);
    }
    // Lets whatever else has arrived join this tick.
    const batchMs = Math.min(this.#waiting() * BATCH_MS_PER_TARGET, MAX_BATCH_MS);
    const leftMs = this.#tickedAt + batchMs - performance.now();
    await (leftMs >= 1 ? sleep(leftMs) : new Promise(setImmediate));
    this.#tickedAt = performance.now();
    const inputs = this.#inbox;
    this.#inbox = [];
    return { elapsedMs: this.elapsedMs(), now: Math.round(this.#cluster.api.now()), inputs };
  }

  perform(effects: readonly Effect[]): void {
    for (const effect of effects) {
      if (effect.type !== 'follow') continue;
      this.#feeds.want(
        effect.owner,
        effect.needs.filter((need) => !isLookup(need)),
      );
      for (const need of effect.needs.filter(isLookup)) this.#lookUp(need);
    }
    this.#feeds.reconcile();
    if (this.#inbox.length === 0) this.#feeds.startWatching();
    for (const effect of effects) {
      if (effect.type === 'logs') this.#readLog(effect.need);
      else if (effect.type === 'schema') void this.#readSchema(effect.of);
      else if (effect.type === 'refresh') void this.#refresh(effect.owners, effect.askedAt);
      else if (effect.type !== 'follow') this.#onNotice?.(effect);
    }
  }

  /** Stops the clock, and returns the function that starts it again. */
  pause(): () => void {
    const pausedAt = performance.now();
    this.#pausedAt = pausedAt;
    return () => {
      this.#began += performance.now() - pausedAt;
      this.#pausedAt = undefined;
    };
  }

  close(): void {
    this.#closed.abort();
    this.#feeds.close();
  }

  elapsedMs(): number {
    return Math.round((this.#pausedAt ?? performance.now()) - this.#began);
  }

  async #readSchema(of: TypeRef): Promise<void> {
    const id = `${of.apiVersion} ${of.kind}`;
    if (this.#schemasAsked.has(id)) return;
    this.#schemasAsked.add(id);
    this.push({
      type: 'schema',
      of,
      declares: declaredStatusOf(await readSchema(this.#cluster, of, this.#closed.signal)),
    });
  }

  async #refresh(owners: readonly string[], askedAt: number): Promise<void> {
    const timeout = sleep(EVENTS_REFRESH_TIMEOUT_MS, undefined, { ref: false });
    const reads = this.#feeds
      .serving(owners)
      .map((feed) => (feed.need.kind === EVENT.kind ? Promise.race([feed.resync(), timeout]) : feed.resync()));
    await Promise.all(reads);
    this.push({ type: 'refreshed', owners, askedAt });
  }
}
