const FIRST_GAP_MS = 10;
const WIDEST_GAP_MS = 250;
const LONGEST_PAUSE_MS = 10_000;

/** After a 429, holds back all requests and then spaces them out, less so with each success. */
export class Throttle {
  #pausedUntil = 0;
  #nextAt = 0;
  #gapMs = 0;

  /** Books a turn, and says how long until it comes. */
  delayMs(now: number): number {
    const at = Math.max(now, this.#pausedUntil, this.#nextAt);
    this.#nextAt = at + this.#gapMs;
    return at - now;
  }

  slowDown(now: number, pauseMs: number): void {
    // The requests that were under way together are refused together, which is one signal and not many.
    if (now >= this.#pausedUntil) this.#gapMs = Math.min(Math.max(this.#gapMs * 2, FIRST_GAP_MS), WIDEST_GAP_MS);
    this.#pausedUntil = Math.max(this.#pausedUntil, now + Math.min(Math.max(pauseMs, 100), LONGEST_PAUSE_MS));
  }

  speedUp(): void {
    this.#gapMs = this.#gapMs < 1 ? 0 : this.#gapMs * 0.95;
  }
}
