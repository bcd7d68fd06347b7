/** Tracks outages. Active time, by which grace runs, stands still during one. */
export class Contact {
  #lost: { readonly atMs: number; readonly time: number } | undefined;
  #outagesMs = 0;

  get isOnline(): boolean {
    return this.#lost === undefined;
  }

  /** The server's time when contact was lost, while it is. */
  get lostSince(): string | undefined {
    return this.#lost && new Date(this.#lost.time).toISOString().replace(/\.\d+/, '');
  }

  activeMs(elapsedMs: number): number {
    return (this.#lost?.atMs ?? elapsedMs) - this.#outagesMs;
  }

  lose(elapsedMs: number, now: number): void {
    this.#lost ??= { atMs: elapsedMs, time: now };
  }

  /** Returns how long the outage lasted. */
  regain(elapsedMs: number): number {
    const outageMs = elapsedMs - (this.#lost?.atMs ?? elapsedMs);
    this.#outagesMs += outageMs;
    this.#lost = undefined;
    return outageMs;
  }
}
