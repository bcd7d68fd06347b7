import { setTimeout as sleep } from 'node:timers/promises';

export interface UntilOptions {
  /** Default: 90 s. */
  readonly timeoutMs?: number;
  /** What to say if it never holds. Default: the condition's source. */
  readonly describe?: () => string;
  readonly signal?: AbortSignal;
}

export type Truthy<T> = Exclude<T, false | 0 | '' | null | undefined>;

/** Asks until the answer is truthy, and resolves to it. */
export async function until<T>(condition: () => T | Promise<T>, options: UntilOptions = {}): Promise<Truthy<T>> {
  const { timeoutMs = 90_000, describe = () => String(condition), signal } = options;
  const deadline = Date.now() + timeoutMs;
  for (let interval = 20; ; interval = Math.min(interval * 1.5, 250)) {
    const answer = await condition();
    if (answer) return answer as Truthy<T>;
    if (Date.now() > deadline) throw new Error(`Gave up after ${timeoutMs} ms waiting for ${describe()}`);
    await sleep(interval, undefined, { signal });
  }
}
