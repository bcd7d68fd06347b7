import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError, type ApiErrorDetails, ConnectionError, hasStatus } from '../model/errors.js';
import { parseJson } from '../model/json.js';
import { EVENT } from '../model/kinds.js';
import type { KubeObject } from '../model/object.js';
import { unlessAborted } from './abort.js';
import type { Api } from './cluster.js';
import { type Collection, getOne, listAll, requestFor } from './list.js';
import { backoffMs, retryAfterMs } from './retry.js';
import { silenceBehind } from './transport/fault.js';

export interface Follower {
  /** Gives each object the form in which it is kept. */
  shape(object: KubeObject): KubeObject;
  listed(objects: readonly KubeObject[]): void;
  changed(object: KubeObject, isDeleted: boolean): void;
  /** An attempt failed, for the given time in a row. Returns whether to go on trying. */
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

/** A watch that lasted so long was sound, even if it had nothing to say. */
const SOUND_WATCH_MS = 5000;
/** Bookmarks come every minute. Without them, a front end may be keeping up a watch that is dead behind it. */
const MUTE_WATCH_MS = 90_000;
/** Events have no watch cache, and so no bookmarks. Silence is normal, and listing them is costly. */
const MUTE_EVENTS_MS = 600_000;

/** Keeps a follower's copy of a collection fresh: by list and watch, or by polling where those are not permitted. */
export class Follow {
  readonly #api: Api;
  readonly #collection: Collection;
  readonly #follower: Follower;
  #means: 'watch' | 'list' | 'get';
  /** Verbs that have worked. A server that has just started refuses them until it has loaded its roles. */
  readonly #granted = new Set<'watch' | 'list' | 'get'>();
  #attempt = new AbortController();
  #waiters: (() => void)[] = [];
  #version: string | undefined;
  #watchable: Promise<void> | undefined;
  #isClosed = false;
  #failures = 0;
  /** Watches in a row that ended at once with nothing. */
  #barren = 0;

  constructor(api: Api, collection: Collection, follower: Follower) {
    this.#api = api;
    this.#collection = collection;
    this.#follower = follower;
    const { verbs } = collection.resource;
    this.#means = verbs.includes('watch') ? 'watch' : verbs.includes('list') || !collection.name ? 'list' : 'get';
    void this.#run();
  }

  /** Resolves once a consistent read that began after this call has been delivered, or none ever will be. */
  resync(): Promise<void> {
    if (this.#isClosed) return Promise.resolve();
    const isListing = this.#version === undefined;
    this.#version = undefined;
    if (!isListing) this.#attempt.abort();
    return new Promise((resolve) => this.#waiters.push(resolve));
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
        else if (this.#means === 'watch') await this.#watch(this.#version, signal);
        else await this.#pause(this.#follower.pollMs(), signal);
      } catch (error) {
        if (!signal.aborted) await this.#recover(error, signal).catch(() => undefined);
      }
    }
    for (const resolve of this.#waiters) resolve();
  }

  async #pause(ms: number, signal: AbortSignal): Promise<void> {
    await sleep(ms, undefined, { signal });
    this.#version = undefined;
  }

  async #list(signal: AbortSignal): Promise<void> {
    const served = this.#waiters.length;
    const read = this.#means === 'get' ? getOne : listAll;
    const { objects, version } = await read(this.#api, this.#collection, {
      signal,
      retry: false,
      // A later list from the cache could go back in time.
      cached: this.#follower.mayLag && served === 0 && this.#granted.size === 0,
      shape: this.#follower.shape,
    });
    if (this.#isClosed) return;
    this.#granted.add(this.#means === 'get' ? 'get' : 'list');
    this.#failures = 0;
    this.#follower.listed(objects);
    for (const resolve of this.#waiters.splice(0, served)) resolve();
    if (this.#waiters.length === 0) this.#version = version;
  }

  async #watch(version: string, signal: AbortSignal): Promise<void> {
    // No version means that the kind has gone, and may come back.
    if (version === '') return this.#pause(this.#follower.pollMs(), signal);
    this.#watchable ??= this.#follower.beforeWatching?.() ?? Promise.resolve();
    await unlessAborted(this.#watchable, signal);
    const request = requestFor(this.#collection, 'watch');
    const query = { ...request.query, watch: true, allowWatchBookmarks: true, resourceVersion: version };
    this.#barren++;
    const stream = await this.#api.lines({ ...request, query, signal });
    this.#granted.add('watch');
    const began = performance.now();
    const muteMs = this.#collection.resource.kind === EVENT.kind ? MUTE_EVENTS_MS : MUTE_WATCH_MS;
    const mute = setTimeout(() => void this.resync(), muteMs);
    try {
      for await (const lines of stream) {
        mute.refresh();
        for (const line of lines) if (line && !signal.aborted) this.#deliver(line);
      }
    } finally {
      clearTimeout(mute);
      if (performance.now() - began > SOUND_WATCH_MS) this.#barren = this.#failures = 0;
    }
    // Where watches keep closing empty, listing is the only way to see a change.
    if (this.#barren > 1) await this.#pause(backoffMs(this.#barren - 1), signal);
  }

  #deliver(line: string): void {
    const event = readEvent(line);
    if (event.type === 'ERROR') {
      const { code = 500, message = 'the watch failed', details } = event.object;
      throw new ApiError(code, message, details);
    }
    this.#version = event.object.metadata.resourceVersion;
    if (event.type === 'BOOKMARK') return;
    this.#barren = this.#failures = 0;
    const { apiVersion, kind } = this.#collection.resource;
    this.#follower.changed(this.#follower.shape({ ...event.object, apiVersion, kind }), event.type === 'DELETED');
  }

  async #recover(error: unknown, signal: AbortSignal): Promise<void> {
    const wasWatching = this.#version !== undefined;
    const isDenied = hasStatus(error, 403, 405) && !this.#granted.has(wasWatching ? 'watch' : 'list');
    // A watch may end in many harmless ways, but silence means that changes may have been missed for a while.
    const isFailure = !wasWatching || silenceBehind(error) > 0;
    if (isDenied && wasWatching) {
      this.#means = 'list';
    } else if (isDenied && this.#means !== 'get' && this.#collection.name) {
      this.#means = 'get';
    } else if (isFailure && !this.#follower.failed(error, ++this.#failures)) {
      this.close();
    } else if (isFailure || !(error instanceof ConnectionError) || this.#barren > 0) {
      // A sound watch that was cut resumes at once. After anything else, only a list shows where things stand.
      await this.#pause(Math.max(retryAfterMs(error), backoffMs(wasWatching ? this.#barren : this.#failures)), signal);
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
