import { onAbort } from '../abort.js';

const SHORTEST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 10_000;
/** After this long without a 429, the limit is removed. */
const RESET_AFTER_MS = 10_000;

/**
 * Keeps as many requests in flight as the server has seats for. A 429 lowers the limit to the number of requests
 * still in flight, and successes raise it again slowly.
 */
export class Throttle {
  #limit = Number.POSITIVE_INFINITY;
  #inFlight = 0;
  #pauseTimer: NodeJS.Timeout | undefined;
  #resetTimer: NodeJS.Timeout | undefined;
  readonly #queue = new Set<() => void>();

  /** Resolves when the request may be sent. It must then be followed by one call of `leave` or `refused`. */
  enter(...signals: readonly (AbortSignal | undefined)[]): Promise<void> {
    return new Promise((resolve, reject) => {
      for (const signal of signals) signal?.throwIfAborted();
      const leaveQueue = (): void => {
        this.#queue.delete(admit);
        for (const stopListening of listening) stopListening();
      };
      const admit = (): void => {
        leaveQueue();
        resolve();
      };
      const giveUp = (reason: unknown): void => {
        leaveQueue();
        reject(reason);
      };
      const listening = signals.map((signal) => onAbort(signal, giveUp));
      this.#queue.add(admit);
      this.#admit();
    });
  }

  leave({ succeeded }: { readonly succeeded: boolean }): void {
    this.#inFlight--;
    if (succeeded) this.#limit += 1 / (2 * Math.floor(this.#limit));
    this.#admit();
  }

  /**
   * Returns whether our own requests had filled the seats, so that this one need only queue again.
   * If it was the only one, other clients keep the server busy, and all our requests wait for the Retry-After.
   */
  refused(retryAfterMs: number): boolean {
    this.#inFlight--;
    this.#limit = Math.max(1, Math.min(this.#inFlight, Math.floor(this.#limit)));
    clearTimeout(this.#resetTimer);
    this.#resetTimer = setTimeout(() => this.#resetLimit(), RESET_AFTER_MS).unref();
    if (this.#inFlight > 0) return true;
    const pauseMs = Math.min(Math.max(retryAfterMs, SHORTEST_PAUSE_MS), LONGEST_PAUSE_MS);
    this.#pauseTimer = setTimeout(() => this.#resume(), pauseMs);
    return false;
  }

  /** Lets the process exit. */
  close(): void {
    clearTimeout(this.#pauseTimer);
  }

  #resetLimit(): void {
    if (this.#pauseTimer) this.#resetTimer?.refresh();
    else this.#limit = Number.POSITIVE_INFINITY;
    this.#admit();
  }

  #resume(): void {
    this.#pauseTimer = undefined;
    this.#resetTimer?.refresh();
    this.#admit();
  }

  #admit(): void {
    for (const admit of this.#queue) {
      if (this.#pauseTimer || this.#inFlight + 1 > this.#limit) return;
      this.#inFlight++;
      admit();
    }
  }
}
