import { isReasonOf, onAbort } from '../../cluster/abort.js';
import { isWrite, withJson } from '../../cluster/with-json.js';
import type { Run } from '../survey/access.js';
import type { Journal } from './journal.js';

/** How long requests in flight may take to land, so that the report can say what became of them. */
const LANDING_MS = 3000;
/** A timer that is set for longer goes off at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Stops requests in two steps: at once none begins, and a little later none is waited for. */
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
    this.#timers.push(setTimeout(() => this.#abandon.abort(), LANDING_MS));
  }

  /** The time that is left is asked for again when it is up, since an object's own deadline may have put it off. */
  cancelAfter(remainingMs: () => number): void {
    const ms = remainingMs();
    if (ms <= 0) this.cancel();
    else if (!this.halted.aborted)
      this.#timers.push(setTimeout(() => this.cancelAfter(remainingMs), Math.min(ms, LONGEST_TIMER_MS)));
  }

  /** Whether this error is only the cancellation's own doing. */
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

/** The run as one change sees it. A write whose fate is unknown is noted at once, under this ID. */
export function journalled(run: Run, journal: Journal, id: string, cancellation?: Cancellation): Run {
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
