const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Resolves to true after that many seconds, or to false as soon as the signal aborts. */
export function pause(seconds: number, signal: AbortSignal): Promise<boolean> {
  if (signal.aborted) return Promise.resolve(false);
  return new Promise((resolve) => {
    const settle = (): void => {
      clearTimeout(timer);
      signal.removeEventListener('abort', settle);
      resolve(!signal.aborted);
    };
    const timer = setTimeout(settle, Math.min(seconds * 1000, LONGEST_TIMER_MS));
    signal.addEventListener('abort', settle);
  });
}

/** Whole seconds, as Kubernetes stores them. */
export function timestamp(): string {
  return `${new Date().toISOString().slice(0, 19)}Z`;
}

/** The kubelet's back-off for restarts and pulls, in seconds. */
export function nextBackOff(seconds: number): number {
  return Math.min(Math.max(10, seconds * 2), 300);
}

/** As Go prints a duration: `40s`, `1m20s`. */
export function goDuration(seconds: number): string {
  return seconds < 60 ? `${seconds}s` : `${Math.floor(seconds / 60)}m${seconds % 60}s`;
}
