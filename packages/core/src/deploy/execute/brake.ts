import { isReasonOf, onAbort } from '../../cluster/abort.js';

/** How long requests in flight may take to land, so that the report can say what became of them. */
const LANDING_MS = 3000;
/** A timer that is set for longer goes off at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Stops requests in two steps: at once none begins, and a little later none is waited for. */
export class Brake {
  readonly #halt = new AbortController();
  readonly #abandon = new AbortController();
  readonly #timers: NodeJS.Timeout[] = [];
  readonly #stopListening: () => void;

  constructor(signal: AbortSignal | undefined) {
    this.#stopListening = onAbort(signal, () => this.pull());
  }

  get halted(): AbortSignal {
    return this.#halt.signal;
  }

  get abandoned(): AbortSignal {
    return this.#abandon.signal;
  }

  pull(afterMs = 0): void {
    if (afterMs > LONGEST_TIMER_MS || this.halted.aborted) return;
    if (afterMs > 0) this.#timers.push(setTimeout(() => this.pull(), afterMs));
    else {
      this.#halt.abort();
      this.#timers.push(setTimeout(() => this.#abandon.abort(), LANDING_MS));
    }
  }

  /** Whether this error is only the brake's own doing. */
  caused(error: unknown): boolean {
    return isReasonOf(this.halted, error) || isReasonOf(this.abandoned, error);
  }

  /** Stops whatever is left, and lets the process exit. */
  close(): void {
    this.#stopListening();
    this.#halt.abort();
    this.#abandon.abort();
    for (const timer of this.#timers) clearTimeout(timer);
  }
}
