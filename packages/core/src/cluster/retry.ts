import { ApiError, ConnectionError } from '../model/errors.js';
import { NetworkFault } from './transport/fault.js';

/** A connection error that trying again will not fix: the cluster never answered, or we closed the connection. */
export class FinalConnectionError extends ConnectionError {}

const TRANSIENT_STATUSES = new Set([408, 429, 500, 502, 503, 504]);
// The API server reports these faults of the object or of a webhook as its own.
const PERMANENT_500 =
  /failed to create typed (patch|live) object|failed to convert new object|failed calling webhook|conversion webhook for .* failed/;

/** Whether the same request may succeed later. */
export function isTransient(error: unknown): boolean {
  if (error instanceof ConnectionError) return !(error instanceof FinalConnectionError);
  if (!(error instanceof ApiError) || PERMANENT_500.test(error.message)) return false;
  // Content networks report an origin that is down with codes of their own, from 520 up.
  return TRANSIENT_STATUSES.has(error.status) || error.status >= 520;
}

/** Whether a write that failed with this error may have been stored anyway, as after a 500, a 503 or no answer. */
export function mayHaveTakenEffect(error: unknown): boolean {
  if (error instanceof ApiError) return error.status !== 429 && isTransient(error);
  const fault = error instanceof ConnectionError ? error.cause : error;
  return !(fault instanceof NetworkFault) || fault.mayHaveArrived;
}

export const MAX_BACKOFF_MS = 4000;

/** The pause after `attempt` earlier pauses: 50 to 100 ms at first, doubling up to 2 to 4 s. */
export function backoffMs(attempt: number, random: () => number = Math.random): number {
  const ceiling = Math.min(100 * 2 ** Math.max(attempt, 0), MAX_BACKOFF_MS);
  return Math.round((ceiling * (1 + random())) / 2);
}

/** The server's Retry-After, up to 30 s, or 0 if it sent none. */
export function retryAfterMs(error: unknown): number {
  const seconds = error instanceof ApiError ? error.details?.retryAfterSeconds : undefined;
  return Math.min(seconds ?? 0, 30) * 1000;
}
