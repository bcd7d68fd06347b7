import { ConnectionError } from '../model/errors.js';
import { backoffMs } from './retry.js';

/** Node fires a longer timer at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

/** One signal serves hundreds of requests, and Node searches all its listeners to add or remove one. */
const listenersBySignal = new WeakMap<AbortSignal, Set<() => void>>();

function listenersOf(signal: AbortSignal): Set<() => void> {
  const known = listenersBySignal.get(signal);
  if (known) return known;
  const listeners = new Set<() => void>();
  listenersBySignal.set(signal, listeners);
  signal.addEventListener('abort', () => {
    for (const notify of listeners) notify();
    listeners.clear();
  });
  return listeners;
}

/** Calls `listener` when the signal aborts, or now if it has. Returns the function that stops listening. */
export function onAbort(signal: AbortSignal | undefined, listener: (reason: unknown) => void): () => void {
  if (signal?.aborted) listener(signal.reason);
  if (!signal || signal.aborted) return () => {};
  const notify = (): void => listener(signal.reason);
  const listeners = listenersOf(signal).add(notify);
  return () => void listeners.delete(notify);
}

/** Whether this error is the reason with which the signal aborted. */
export function isReasonOf(signal: AbortSignal | undefined, error: unknown): boolean {
  return signal?.aborted === true && signal.reason === error;
}

/** Stops waiting for work that others may share, without stopping the work. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const release = onAbort(signal, reject);
    work.then(resolve, reject).finally(release);
  });
}

/** Unlike Node's `setTimeout` promise, this rejects with the signal's reason. */
export async function sleep(ms: number, signal: AbortSignal | undefined): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  const elapsed = new Promise<void>((resolve) => {
    timer = setTimeout(resolve, ms);
  });
  await unlessAborted(elapsed, signal).finally(() => clearTimeout(timer));
}

export interface AbortScope {
  readonly signal: AbortSignal;
  abort(reason: unknown): void;
  /** Stops listening to the parents, which `AbortSignal.any` never does on Node 20. */
  release(): void;
}

/** A signal of its own that also aborts with any of its parents. */
export function scopeOf(...parents: readonly (AbortSignal | undefined)[]): AbortScope {
  const controller = new AbortController();
  const abort = (reason: unknown): void => controller.abort(reason);
  const releases = parents.map((parent) => onAbort(parent, abort));
  const release = (): void => {
    for (const each of releases) each();
  };
  return { signal: controller.signal, abort, release };
}

/** Gives `read` a signal that aborts after `ms`, or with the parent. */
export async function inTime<T>(
  ms: number,
  parent: AbortSignal | undefined,
  read: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const scope = scopeOf(parent);
  const timer = setTimeout(() => scope.abort(new ConnectionError('no answer in time')), ms);
  try {
    return await read(scope.signal);
  } finally {
    clearTimeout(timer);
    scope.release();
  }
}

/** Calls `isDone` until it is true, often at first and then about twice a second. */
export async function pollUntil(isDone: () => Promise<boolean>, signal: AbortSignal | undefined): Promise<void> {
  for (let polls = 0; !(await isDone()); polls++) await sleep(backoffMs(Math.min(polls, 3)), signal);
}
