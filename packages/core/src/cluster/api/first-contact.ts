import { ApiError, ConnectionError } from '../../model/errors.js';
import { FinalConnectionError, isTransient, MAX_BACKOFF_MS, retryAfterMs } from '../retry.js';
import { type FaultKind, NetworkFault } from '../transport/fault.js';

/**
 * The share of the time limit during which each kind of fault is retried. The rest is left for the last attempt.
 * An address that accepts connections is probably the right one, with a load balancer whose server is restarting.
 */
const RETRY_SHARE: Readonly<Record<FaultKind, number>> = {
  misconfigured: 0,
  absent: 0.05,
  cut: 0.8,
  declined: 0.8,
  silent: 0.8,
};
const SHORTEST_ATTEMPT_SHARE = 0.1;
const PROBE_INTERVAL_SHARE = 0.2;

/**
 * Distinguishes an outage from a cluster that was never there. Until the first answer, all requests share one time
 * limit, whoever retries them. After it, no connection error is final.
 */
export class FirstContact {
  readonly limitMs: number;
  readonly #server: string;
  #isMade = false;
  #firstAttemptAt = -Infinity;
  #lastAttemptAt = -Infinity;
  #lastProbeAt = -Infinity;

  constructor(server: string, limitMs: number) {
    this.#server = server;
    this.limitMs = limitMs;
  }

  get isMade(): boolean {
    return this.#isMade;
  }

  get probeIntervalMs(): number {
    return this.limitMs * PROBE_INTERVAL_SHARE;
  }

  /** A status of 502 or more is no contact, because it comes from a load balancer with nothing behind it. */
  observe(status: number): void {
    this.#isMade ||= status < 502;
  }

  /** Notes that an attempt starts now, and returns the time that it may take. */
  begin(now: number): number {
    // A caller who comes back much later gets a fresh start. The pause before a retry does not count as that.
    if (now - this.#lastAttemptAt > this.limitMs + MAX_BACKOFF_MS) this.#firstAttemptAt = now;
    this.#lastAttemptAt = now;
    return Math.max(this.#firstAttemptAt + this.limitMs - now, this.limitMs * SHORTEST_ATTEMPT_SHARE);
  }

  /** Whether the caller should send a probe now. Every waiting request asks, and one probe serves them all. */
  claimProbe(now: number): boolean {
    if (this.#isMade || now - this.#lastProbeAt < this.probeIntervalMs / 2) return false;
    this.#lastProbeAt = now;
    return true;
  }

  /** The error to report for a failed attempt. */
  explain(error: unknown, now: number): unknown {
    const isFault = error instanceof NetworkFault;
    if (this.#isMade) {
      if (!isFault) return error;
      return new ConnectionError(`lost contact with ${this.#server}: ${error.message}`, { cause: error });
    }
    // A request that was abandoned, perhaps while a credential plugin was still at work, says nothing of the server.
    if (!isFault && !(error instanceof ApiError)) return error;
    this.#lastAttemptAt = now;
    const spentShare = (now + retryAfterMs(error) - this.#firstAttemptAt) / this.limitMs;
    const cause = isFault ? error.message : error.message.replace(this.#server, 'it');
    const message = `cannot reach ${this.#server}: ${cause}`;
    const advice = 'check that the API server at this address is running';
    if (!isFault) {
      if (!isTransient(error) || spentShare < RETRY_SHARE.cut) return error;
      return new FinalConnectionError(`${message}; ${advice}`);
    }
    if (spentShare < RETRY_SHARE[error.kind]) return new ConnectionError(message, { cause: error });
    const hasOwnAdvice = error.kind === 'absent' || error.kind === 'misconfigured';
    return new FinalConnectionError(hasOwnAdvice ? message : `${message}; ${advice}`, { cause: error });
  }
}
