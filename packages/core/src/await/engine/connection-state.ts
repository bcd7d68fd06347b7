import { timestampOf } from '../../model/kinds.js';
import type { Effect, Input, Tick } from './source.js';

const FROM_THE_CLUSTER: ReadonlySet<Input['type']> = new Set(['list', 'put', 'remove', 'refreshed']);
/** A fresh read that is unanswered for this long counts as an outage that the transport has not reported yet. */
const UNANSWERED_MS = 2000;

/**
 * Tracks outages of the connection to the API server. Grace periods run on active time, which stops during an outage.
 */
export class ConnectionState {
  #lost: { readonly atMs: number; readonly time: number } | undefined;
  #outagesMs = 0;
  #regainedAtMs = 0;
  /** The server's time when it last sent us anything. */
  #lastHeardAt: number | undefined;
  /** The elapsed time at which a fresh read was requested, if nothing has arrived since. */
  #askedAtMs: number | undefined;

  get isOnline(): boolean {
    return this.#lost === undefined;
  }

  /** The server's time when the current outage began, if there is one. */
  get lostSince(): string | undefined {
    return this.#lost && timestampOf(this.#lost.time);
  }

  /** The server's time when it last sent anything, if it has since left a fresh read unanswered. */
  silentSince(elapsedMs: number): string | undefined {
    const isSilent = elapsedMs - (this.#askedAtMs ?? elapsedMs) >= UNANSWERED_MS;
    return isSilent && this.#lastHeardAt !== undefined ? timestampOf(this.#lastHeardAt) : undefined;
  }

  activeMs(elapsedMs: number): number {
    return (this.#lost?.atMs ?? elapsedMs) - this.#outagesMs;
  }

  /** Records whether a tick brought anything from the cluster, and whether it requested a fresh read. */
  observe({ inputs, elapsedMs, now }: Tick, effects: readonly Effect[]): void {
    if (inputs.some(({ type }) => FROM_THE_CLUSTER.has(type))) {
      this.#lastHeardAt = now;
      this.#askedAtMs = undefined;
    }
    if (effects.some(({ type }) => type === 'refresh')) this.#askedAtMs ??= elapsedMs;
  }

  /** Starts an outage. Silence takes time to detect, so the outage is dated `agoMs` earlier. */
  markLost(elapsedMs: number, now: number, agoMs = 0): void {
    const atMs = Math.max(elapsedMs - agoMs, this.#regainedAtMs);
    this.#lost ??= { atMs, time: now - (elapsedMs - atMs) };
  }

  /** Ends the outage, and returns how long it lasted. */
  markRestored(elapsedMs: number): number {
    const outageMs = elapsedMs - (this.#lost?.atMs ?? elapsedMs);
    this.#outagesMs += outageMs;
    this.#regainedAtMs = elapsedMs;
    this.#lost = undefined;
    return outageMs;
  }
}
