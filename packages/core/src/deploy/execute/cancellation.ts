import { isReasonOf, onAbort } from '../../cluster/abort.js';
import { isWrite, withJson } from '../../cluster/with-json.js';
import type { DeployContext } from '../survey/access.js';
import type { Journal } from './journal.js';

/** How long requests in flight may take to finish, so that the report can say what became of them. */
const IN_FLIGHT_GRACE_MS = 3000;
/** Node fires a timer at once if it is set for longer than this. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/**
 * Stops requests in two steps. `halted` aborts at once, and no new request begins. `abandoned` aborts a little later,
 * and the requests in flight are given up.
 */
export class Cancellation {
  readonly #halt = new AbortController();
  readonly #abandon = new AbortController();
  readonly #timers: NodeJS.Timeout[] = [];
  readonly #stopListening: () => void;

  constructor(signal: AbortSignal | undefined) {
    this.#stopListening = onAbort(signal, () => this.cancel());
  }

  get halted(): AbortSignal {
    return this.#halt.signal;
  }

  get abandoned(): AbortSignal {
    return this.#abandon.signal;
  }

  cancel(): void {
    if (this.halted.aborted) return;
    this.#halt.abort();
    this.#timers.push(setTimeout(() => this.#abandon.abort(), IN_FLIGHT_GRACE_MS));
  }

  /**
   * Cancels when no time remains. The time is asked for again then, since an object's own deadline may have extended
   * it.
   */
  cancelAfter(remainingMs: () => number): void {
    const ms = remainingMs();
    if (ms <= 0) this.cancel();
    else if (!this.halted.aborted)
      this.#timers.push(setTimeout(() => this.cancelAfter(remainingMs), Math.min(ms, LONGEST_TIMER_MS)));
  }

  /** Whether this cancellation is what caused the error. */
  caused(error: unknown): boolean {
    return isReasonOf(this.halted, error) || isReasonOf(this.abandoned, error);
  }

  /** Aborts whatever is left and clears the timers, so that the process can exit. */
  close(): void {
    this.#stopListening();
    this.#halt.abort();
    this.#abandon.abort();
    for (const timer of this.#timers) clearTimeout(timer);
  }
}

/**
 * The run to use for one step's requests. If a write gets no clear answer, the journal's entry `id` becomes `unknown`.
 */
export function withJournal(
  run: DeployContext,
  journal: Journal,
  id: string,
  cancellation?: Cancellation,
): DeployContext {
  const { cluster, options } = run;
  const onDoubt = (): void => journal.note(id, { state: 'unknown' });
  const api = withJson(cluster.api, (request) =>
    cluster.api.json({ ...request, halted: cancellation?.halted, onDoubt: isWrite(request) ? onDoubt : undefined }),
  );
  return {
    ...run,
    cluster: { ...cluster, api },
    options: { ...options, signal: cancellation?.abandoned ?? options.signal },
  };
}
