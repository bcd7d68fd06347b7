/**
 * A rule's view of the server's time. Every question names a moment, so it knows when the rule must be asked again.
 * Moments are epoch milliseconds.
 */
export class Clock {
  readonly #now: number;
  #steadyMs = Number.POSITIVE_INFINITY;

  constructor(now: number) {
    this.#now = now;
  }

  /** Until the first moment that was asked about and has yet to come. */
  get steadyMs(): number {
    return this.#steadyMs;
  }

  /** 0 once the moment has come. */
  msUntil(moment: number): number {
    const ms = Math.max(0, moment - this.#now);
    if (ms > 0) this.#steadyMs = Math.min(this.#steadyMs, ms);
    return ms;
  }

  hasReached(moment: number): boolean {
    return this.msUntil(moment) === 0;
  }
}
