import { ApiError, ConnectionError } from '../../model/errors.js';
import { FinalConnectionError, isTransient, retryAfterMs } from '../retry.js';
import { type FaultKind, NetworkFault } from '../transport/fault.js';

/** The share of the time limit during which a fault is worth another attempt. The rest is for that attempt. */
const PATIENCE: Readonly<Record<FaultKind, number>> = {
  misconfigured: 0,
  absent: 0.08,
  cut: 0.5,
  declined: 0.5,
  silent: 0.5,
};

/**
 * Tells an outage from a cluster that was never there. Until the first answer, all requests share one short time
 * limit, whoever retries them; after it, no connection error is final.
 */
export class FirstContact {
  readonly #server: string;
  readonly #limitMs: number;
  #made = false;
  #since = -Infinity;
  #lastTried = -Infinity;

  constructor(server: string, limitMs: number) {
    this.#server = server;
    this.#limitMs = limitMs;
  }

  get isMade(): boolean {
    return this.#made;
  }

  /** The higher codes come from a load balancer with nothing behind it. */
  observe(status: number): void {
    this.#made ||= status < 502;
  }

  /** The time left for an attempt that starts now. */
  begin(now: number): number {
    // A caller who comes back much later gets a fresh start.
    if (now - this.#lastTried > this.#limitMs) this.#since = now;
    this.#lastTried = now;
    return Math.max(this.#since + this.#limitMs - now, this.#limitMs / 12);
  }

  /** The error to report for a failed attempt. */
  explain(error: unknown, now: number): unknown {
    const isFault = error instanceof NetworkFault;
    if (this.#made) return isFault ? this.#lost(error) : error;
    // A request that was abandoned, perhaps while a credential plugin was still at work, says nothing of the server.
    if (!isFault && !(error instanceof ApiError)) return error;
    this.#lastTried = now;
    const spent = (now + retryAfterMs(error) - this.#since) / this.#limitMs;
    if (isFault) {
      const Kind = spent < PATIENCE[error.kind] ? ConnectionError : FinalConnectionError;
      return new Kind(`cannot reach ${this.#server}: ${error.message}`, { cause: error });
    }
    if (!isTransient(error) || spent < PATIENCE.cut) return error;
    return new FinalConnectionError(`cannot reach ${this.#server}: ${error.message.replace(this.#server, 'it')}`);
  }

  #lost(fault: NetworkFault): ConnectionError {
    return new ConnectionError(`lost contact with ${this.#server}: ${fault.message}`, { cause: fault });
  }
}
