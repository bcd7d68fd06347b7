/**
 * A rule's view of the server's time. A rule can only ask about a given moment, so the clock knows when the rule's
 * answer may change.
 * Moments are epoch milliseconds.
 */
export class Clock {
  readonly #now: number;
  #steadyMs = Number.POSITIVE_INFINITY;

  constructor(now: number) {
    this.#now = now;
  }

  /** The time until the first moment that was asked about and has yet to come. */
  get steadyMs(): number {
    return this.#steadyMs;
  }

  /** Returns 0 once the moment has come. */
  msUntil(moment: number): number {
    const ms = Math.max(0, moment - this.#now);
    if (ms > 0) this.#steadyMs = Math.min(this.#steadyMs, ms);
    return ms;
  }

  hasReached(moment: number): boolean {
    return this.msUntil(moment) === 0;
  }
}
