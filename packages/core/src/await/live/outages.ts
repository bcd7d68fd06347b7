import { silentMsOf } from '../../cluster/transport/fault.js';
import { ApiError, errorReport, hasStatus, RolloutAwaitError } from '../../model/errors.js';
import type { Input } from '../engine/source.js';

/** One failed request is routine, unless it took seconds of silence to fail. */
const FAILURES_IN_AN_OUTAGE = 2;

/** Distinguishes an outage from a single failed request, and both from a cluster that was never there. */
export class Outages {
  #hasAnswered = false;
  readonly #failing = new Set<object>();
  readonly #push: (input: Input) => void;

  constructor(push: (input: Input) => void) {
    this.#push = push;
  }

  answered(feed: object): void {
    this.#hasAnswered = true;
    this.forget(feed);
  }

  forget(feed: object): void {
    if (this.#failing.delete(feed) && this.#failing.size === 0) this.#push({ type: 'connection' });
  }

  failed(feed: object, error: unknown, failures: number): void {
    const agoMs = silentMsOf(error);
    if (failures < FAILURES_IN_AN_OUTAGE && agoMs === 0) return;
    if (this.#failing.size === 0) this.#push({ type: 'connection', lost: errorReport(error).message, agoMs });
    this.#failing.add(feed);
  }

  /** Stops the run if waiting cannot help: after a bug, or when the cluster or the credentials have never worked. */
  endsRun(error: unknown): boolean {
    if (error instanceof ApiError && !hasStatus(error, 401)) this.#hasAnswered = true;
    if (this.#hasAnswered && error instanceof RolloutAwaitError) return false;
    this.#push({ type: 'stop', outcome: 'error', error: errorReport(error) });
    return true;
  }
}
