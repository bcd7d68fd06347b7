import type { Effect, Input, Tick } from './source.js';

const FROM_THE_CLUSTER: ReadonlySet<Input['type']> = new Set(['list', 'put', 'remove', 'refreshed']);
/** A fresh read that has brought nothing for so long is taken for an outage that has yet to be noticed. */
const UNANSWERED_MS = 2000;

/** Tracks outages. Active time, by which grace runs, stands still during one. */
export class Contact {
  #lost: { readonly atMs: number; readonly time: number } | undefined;
  #outagesMs = 0;
  #regainedAtMs = 0;
  /** The server's time when it last sent anything. */
  #heard: number | undefined;
  /** When a fresh read was asked for, if nothing has come since. */
  #askedAtMs: number | undefined;

  get isOnline(): boolean {
    return this.#lost === undefined;
  }

  /** The server's time when contact was lost, while it is. */
  get lostSince(): string | undefined {
    return this.#lost && timestamp(this.#lost.time);
  }

  /** The server's time when it was last heard, if it has since left a fresh read unanswered. */
  silentSince(elapsedMs: number): string | undefined {
    const isSilent = elapsedMs - (this.#askedAtMs ?? elapsedMs) >= UNANSWERED_MS;
    return isSilent && this.#heard !== undefined ? timestamp(this.#heard) : undefined;
  }

  activeMs(elapsedMs: number): number {
    return (this.#lost?.atMs ?? elapsedMs) - this.#outagesMs;
  }

  /** Notes what a tick brought and what was asked in return. */
  observe({ inputs, elapsedMs, now }: Tick, effects: readonly Effect[]): void {
    if (inputs.some(({ type }) => FROM_THE_CLUSTER.has(type))) [this.#heard, this.#askedAtMs] = [now, undefined];
    if (effects.some(({ type }) => type === 'refresh')) this.#askedAtMs ??= elapsedMs;
  }

  /** Silence takes a while to notice, and the outage began that long ago. */
  lose(elapsedMs: number, now: number, agoMs = 0): void {
    const atMs = Math.max(elapsedMs - agoMs, this.#regainedAtMs);
    this.#lost ??= { atMs, time: now - (elapsedMs - atMs) };
  }

  /** Returns how long the outage lasted. */
  regain(elapsedMs: number): number {
    const outageMs = elapsedMs - (this.#lost?.atMs ?? elapsedMs);
    this.#outagesMs += outageMs;
    this.#regainedAtMs = elapsedMs;
    this.#lost = undefined;
    return outageMs;
  }
}

function timestamp(time: number): string {
  return new Date(time).toISOString().replace(/\.\d+/, '');
}
