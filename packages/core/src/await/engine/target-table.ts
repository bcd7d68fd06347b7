import type { Countdown, ObjectReport } from '../../model/report.js';
import { awaitsConfirmation, type TargetPhase, type Tracker } from './policy/tracker.js';
import type { Target } from './target.js';

export interface TargetEntry {
  readonly target: Target;
  readonly tracker: Tracker;
  /** The report that was last emitted for this target. */
  readonly report?: ObjectReport | undefined;
  readonly countdown?: Countdown | undefined;
}

/** The targets of a run. It keeps running counts, so that a tick need not visit every target. */
export class TargetTable {
  readonly entries = new Map<string, TargetEntry>();
  /** Hooks that have passed, and are no longer watched. */
  readonly finished = new Map<string, TargetEntry>();
  /** The keys of the targets that are not waited for while post hooks run, since they may need those hooks. */
  readonly deferred = new Set<string>();
  readonly counts: Record<TargetPhase, number> = {
    unread: 0,
    missing: 0,
    waiting: 0,
    passing: 0,
    failed: 0,
    timedOut: 0,
  };
  /** The keys of the targets whose decision still needs a fresh read. */
  readonly unconfirmed = new Set<string>();
  /** The keys of the targets whose crash loop or missing status is tolerated while other targets are starting. */
  readonly dependOnStarting = new Set<string>();
  #wakeAt = Number.POSITIVE_INFINITY;

  get wakeAt(): number {
    return this.#wakeAt;
  }

  set(key: string, entry: TargetEntry): void {
    this.#uncount(key);
    const { tracker } = entry;
    this.entries.set(key, entry);
    this.counts[tracker.phase]++;
    if (awaitsConfirmation(tracker)) this.unconfirmed.add(key);
    const { findings, verdict } = tracker.reported ?? {};
    if (verdict?.hold?.whileWorkloadsStart || findings?.some(({ crashes }) => crashes)) this.dependOnStarting.add(key);
    this.#wakeAt = Math.min(this.#wakeAt, tracker.wakeAt ?? Number.POSITIVE_INFINITY);
  }

  /** Records that a fresh read, requested at `askedAt`, has arrived. */
  recordFreshRead(key: string, askedAt: number): void {
    const entry = this.entries.get(key);
    if (entry && entry.tracker.refreshedAt < askedAt)
      this.set(key, { ...entry, tracker: { ...entry.tracker, refreshedAt: askedAt } });
  }

  delete(key: string): void {
    this.#uncount(key);
    this.entries.delete(key);
    this.deferred.delete(key);
  }

  /** Returns the keys of the targets whose `wakeAt` has come, and works out the next wake-up time. */
  takeDue(elapsedMs: number): readonly string[] {
    if (elapsedMs < this.#wakeAt) return [];
    const due: string[] = [];
    this.#wakeAt = Number.POSITIVE_INFINITY;
    for (const [key, { tracker }] of this.entries) {
      const { wakeAt = Number.POSITIVE_INFINITY } = tracker;
      if (wakeAt <= elapsedMs) due.push(key);
      else this.#wakeAt = Math.min(this.#wakeAt, wakeAt);
    }
    return due;
  }

  #uncount(key: string): void {
    const phase = this.entries.get(key)?.tracker.phase;
    if (phase) this.counts[phase]--;
    this.unconfirmed.delete(key);
    this.dependOnStarting.delete(key);
  }
}
