import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError, type ApiErrorDetails, ConnectionError, hasStatus } from '../model/errors.js';
import { parseJson } from '../model/json.js';
import { EVENT } from '../model/kinds.js';
import type { KubeObject } from '../model/object.js';
import { unlessAborted } from './abort.js';
import type { Api } from './cluster.js';
import { type Collection, getOne, listAll, requestFor } from './list.js';
import { backoffMs, retryAfterMs } from './retry.js';
import { silentMsOf } from './transport/fault.js';

interface ListWatchHandler {
  /** Gives each object the form in which it is kept. */
  shape(object: KubeObject): KubeObject;
  listed(objects: readonly KubeObject[]): void;
  changed(object: KubeObject, isDeleted: boolean): void;
  /** Called when an attempt has failed, with the number of failures in a row. Returns whether to go on trying. */
  failed(error: unknown, failures: number): boolean;
  pollMs(): number;
  /** Whether the first list may come from the server's cache. */
  readonly mayLag?: boolean;
  /** The first watch waits for this. It starts where the list ended, so nothing is missed. */
  beforeWatching?(): Promise<void>;
}

type WatchEvent =
  | { readonly type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK'; readonly object: KubeObject }
  | { readonly type: 'ERROR'; readonly object: { code?: number; message?: string; details?: ApiErrorDetails } };

/** A watch that lasted this long was healthy, even if it had no events. */
const HEALTHY_WATCH_MS = 5000;
/** Bookmarks come every minute. Without them, a front end may be keeping up a watch that is dead behind it. */
const MAX_WATCH_SILENCE_MS = 90_000;
/** Events have no watch cache, and so no bookmarks. Silence is normal, and listing them is costly. */
const MAX_EVENT_WATCH_SILENCE_MS = 600_000;

/** Keeps a handler's copy of a collection fresh: by list and watch, or by polling where those are not permitted. */
export class ListWatch {
  readonly #api: Api;
  readonly #collection: Collection;
  readonly #handler: ListWatchHandler;
  #verb: 'watch' | 'list' | 'get';
  /** Verbs that have worked. A server that has just started refuses them until it has loaded its roles. */
  readonly #allowedVerbs = new Set<'watch' | 'list' | 'get'>();
  #attempt = new AbortController();
  #resyncWaiters: (() => void)[] = [];
  #version: string | undefined;
  #mayWatch: Promise<void> | undefined;
  #isClosed = false;
  #failures = 0;
  /** How many watches in a row ended at once with no event. */
  #emptyWatches = 0;

  constructor(api: Api, collection: Collection, handler: ListWatchHandler) {
    this.#api = api;
    this.#collection = collection;
    this.#handler = handler;
    const { verbs } = collection.resource;
    if (verbs.includes('watch')) this.#verb = 'watch';
    else this.#verb = verbs.includes('list') || !collection.name ? 'list' : 'get';
    void this.#run();
  }

  /** Resolves once a consistent read that began after this call has been delivered, or once this is closed. */
  resync(): Promise<void> {
    if (this.#isClosed) return Promise.resolve();
    const isListing = this.#version === undefined;
    this.#version = undefined;
    if (!isListing) this.#attempt.abort();
    return new Promise((resolve) => this.#resyncWaiters.push(resolve));
  }

  close(): void {
    this.#isClosed = true;
    this.#attempt.abort();
  }

  async #run(): Promise<void> {
    while (!this.#isClosed) {
      this.#attempt = new AbortController();
      const { signal } = this.#attempt;
      try {
        if (this.#version === undefined) await this.#list(signal);
        else if (this.#verb === 'watch') await this.#watch(this.#version, signal);
        else await this.#relistAfter(this.#handler.pollMs(), signal);
      } catch (error) {
        if (!signal.aborted) await this.#recover(error, signal).catch(() => undefined);
      }
    }
    for (const resolve of this.#resyncWaiters) resolve();
  }

  async #relistAfter(ms: number, signal: AbortSignal): Promise<void> {
    await sleep(ms, undefined, { signal });
    this.#version = undefined;
  }

  async #list(signal: AbortSignal): Promise<void> {
    const waitersAtStart = this.#resyncWaiters.length;
    const read = this.#verb === 'get' ? getOne : listAll;
    const { objects, version } = await read(this.#api, this.#collection, {
      signal,
      retry: false,
      // A later list from the cache could go back in time.
      cached: this.#handler.mayLag && waitersAtStart === 0 && this.#allowedVerbs.size === 0,
      shape: this.#handler.shape,
    });
    if (this.#isClosed) return;
    this.#allowedVerbs.add(this.#verb === 'get' ? 'get' : 'list');
    this.#failures = 0;
    this.#handler.listed(objects);
    for (const resolve of this.#resyncWaiters.splice(0, waitersAtStart)) resolve();
    if (this.#resyncWaiters.length === 0) this.#version = version;
  }

  async #watch(version: string, signal: AbortSignal): Promise<void> {
    // No version means that the kind has gone, and may come back.
    if (version === '') return this.#relistAfter(this.#handler.pollMs(), signal);
    this.#mayWatch ??= this.#handler.beforeWatching?.() ?? Promise.resolve();
    await unlessAborted(this.#mayWatch, signal);
    const request = requestFor(this.#collection, 'watch');
    const query = { ...request.query, watch: true, allowWatchBookmarks: true, resourceVersion: version };
    this.#emptyWatches++;
    const stream = await this.#api.lines({ ...request, query, signal });
    this.#allowedVerbs.add('watch');
    const began = performance.now();
    const maxSilenceMs =
      this.#collection.resource.kind === EVENT.kind ? MAX_EVENT_WATCH_SILENCE_MS : MAX_WATCH_SILENCE_MS;
    const silenceTimer = setTimeout(() => void this.resync(), maxSilenceMs);
    try {
      for await (const lines of stream) {
        silenceTimer.refresh();
        for (const line of lines) if (line && !signal.aborted) this.#deliver(line);
      }
    } finally {
      clearTimeout(silenceTimer);
      if (performance.now() - began > HEALTHY_WATCH_MS) this.#emptyWatches = this.#failures = 0;
    }
    // Where watches keep closing empty, listing is the only way to see a change.
    if (this.#emptyWatches > 1) await this.#relistAfter(backoffMs(this.#emptyWatches - 1), signal);
  }

  #deliver(line: string): void {
    const event = readEvent(line);
    if (event.type === 'ERROR') {
      const { code = 500, message = 'the watch failed', details } = event.object;
      throw new ApiError(code, message, details);
    }
    this.#version = event.object.metadata.resourceVersion;
    if (event.type === 'BOOKMARK') return;
    this.#emptyWatches = this.#failures = 0;
    const { apiVersion, kind } = this.#collection.resource;
    this.#handler.changed(this.#handler.shape({ ...event.object, apiVersion, kind }), event.type === 'DELETED');
  }

  async #recover(error: unknown, signal: AbortSignal): Promise<void> {
    const wasWatching = this.#version !== undefined;
    const isDenied = hasStatus(error, 403, 405) && !this.#allowedVerbs.has(wasWatching ? 'watch' : 'list');
    // A watch may end in many harmless ways, but silence means that changes may have been missed for a while.
    const isFailure = !wasWatching || silentMsOf(error) > 0;
    if (isDenied && wasWatching) {
      this.#verb = 'list';
    } else if (isDenied && this.#verb !== 'get' && this.#collection.name) {
      this.#verb = 'get';
    } else if (isFailure && !this.#handler.failed(error, ++this.#failures)) {
      this.close();
    } else if (isFailure || !(error instanceof ConnectionError) || this.#emptyWatches > 0) {
      // A healthy watch that was cut resumes at once. After any other error, the collection is listed again.
      await this.#relistAfter(
        Math.max(retryAfterMs(error), backoffMs(wasWatching ? this.#emptyWatches : this.#failures)),
        signal,
      );
    }
  }
}

function readEvent(line: string): WatchEvent {
  try {
    const event = parseJson(line) as WatchEvent;
    if (event.type === 'ERROR' || event.object.metadata) return event;
  } catch {
    // Reported below, without the text: it may hold a Secret.
  }
  throw new ConnectionError('the watch sent something that is not an event');
}
