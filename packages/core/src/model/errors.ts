import type { Place } from './object.js';

/** Every error that this library throws on purpose. The message is written for the user: what, where and the remedy. */
export abstract class RolloutAwaitError extends Error {
  abstract readonly reason: 'InvalidInput' | 'Unreachable' | 'Refused';
}

/** A manifest, kubeconfig, target or option is wrong. */
export class InputError extends RolloutAwaitError {
  override readonly name = 'InputError';
  readonly reason = 'InvalidInput';
  readonly place: Place | undefined;

  constructor(message: string, place?: Place) {
    super(place ? `${place.file}:${place.line}: ${message}` : message);
    this.place = place;
  }
}

/** The cluster does not serve a kind that the input has. */
export class UnservedKindError extends InputError {}

/** The cluster has no resource type of the name that a target gives. */
export class UnknownTypeError extends UnservedKindError {
  readonly type: string;

  constructor(type: string, message: string) {
    super(message);
    this.type = type;
  }
}

/** No complete response came from the API server. */
export class ConnectionError extends RolloutAwaitError {
  override readonly name = 'ConnectionError';
  readonly reason = 'Unreachable';
}

export interface ApiErrorDetails {
  readonly kind?: string;
  readonly name?: string;
  readonly retryAfterSeconds?: number;
  readonly causes?: readonly { readonly reason?: string; readonly field?: string; readonly message?: string }[];
}

/** The API server answered with an error. */
export class ApiError extends RolloutAwaitError {
  override readonly name = 'ApiError';
  readonly reason = 'Refused';
  /** The HTTP status code. */
  readonly status: number;
  /** Absent when the answer was not a Status object, as for a path that nothing serves. */
  readonly details: ApiErrorDetails | undefined;

  constructor(status: number, message: string, details?: ApiErrorDetails) {
    super(message);
    this.status = status;
    this.details = details;
  }
}

export function hasStatus(error: unknown, ...statuses: readonly number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}

/** A `catch` handler that turns these statuses into `undefined`, and rethrows any other error. */
export function unlessStatus(...statuses: readonly number[]): (error: unknown) => undefined {
  return (error) => {
    if (!hasStatus(error, ...statuses)) throw error;
    return undefined;
  };
}

/** A `catch` handler that returns the server's refusal. It rethrows a 401, which says nothing about the one object. */
export function asRefusal(error: unknown): ApiError {
  if (error instanceof ApiError && error.status !== 401) return error;
  throw error;
}

/** An error as a report carries it. */
export interface ErrorReport {
  readonly reason: string;
  readonly message: string;
  readonly source?: Place;
  /** The TYPE of a target, as it was written, if the cluster has none of that name. */
  readonly unknownType?: string;
  /** For an internal error, the frames of its stack. */
  readonly stack?: readonly string[];
}

export function errorReport(error: unknown): ErrorReport {
  if (error instanceof RolloutAwaitError) {
    return {
      reason: error.reason,
      message: error.message,
      ...(error instanceof InputError && error.place && { source: error.place }),
      ...(error instanceof UnknownTypeError && { unknownType: error.type }),
    };
  }
  return {
    reason: 'InternalError',
    message: `internal error: ${error instanceof Error ? error.message : String(error)}`,
    ...(error instanceof Error && error.stack && { stack: framesOf(error.stack) }),
  };
}

function framesOf(stack: string): readonly string[] {
  return stack.match(/(?<=^ {4})at .*/gm) ?? [];
}
