import type { Theme } from '../theme.js';

/** What every part of a frame is drawn with. */
export interface FrameContext {
  readonly theme: Theme;
  readonly frameTime: FrameTime;
  /** Names in this namespace are shown without it. */
  readonly namespace: string | undefined;
  readonly isReplay: boolean;
  /** A watch shows how long a fault has lasted instead of a countdown, since no grace period ends it. */
  readonly isWatch: boolean;
  readonly mayAct: boolean;
}

const UNITS = [
  ['d', 86_400_000, 2],
  ['h', 3_600_000, 2],
  ['m', 60_000, 1],
] as const;

/** Formats times for one frame, and notes whether any is shown in seconds. If none is, the screen is seldom redrawn. */
export class FrameTime {
  /** Whether the frame shows a time that will change within a second. */
  countsSeconds = false;
  readonly #now: number;
  readonly #elapsedMs: number;

  constructor(now: number, elapsedMs: number) {
    this.#now = now;
    this.#elapsedMs = elapsedMs;
  }

  /** `42s`, `5m`, `3h`, `12d`; empty if the time is unknown. */
  age(time: number): string {
    if (!time) return '';
    const ageMs = Math.max(0, this.#now - time);
    const [unit, unitMs] = UNITS.find(([, ms, least]) => ageMs >= ms * least) ?? ['s', 1000];
    this.countsSeconds ||= unit === 's';
    return `${Math.floor(ageMs / unitMs)}${unit}`;
  }

  /** `for 5m`; empty if the start is unknown. */
  lasted(since: string | undefined): string {
    return since ? `for ${this.age(Date.parse(since))}` : '';
  }

  /** The time left until a moment of the run. */
  until(elapsedMs: number): number {
    this.countsSeconds ||= elapsedMs > this.#elapsedMs;
    return elapsedMs - this.#elapsedMs;
  }
}
