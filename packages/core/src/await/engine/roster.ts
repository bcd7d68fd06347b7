import type { ObjectReport } from '../../model/report.js';
import { lacksProof } from './policy/proof.js';
import type { Standing, Tracker } from './policy/tracker.js';
import type { Target } from './target.js';

export interface Entry {
  readonly target: Target;
  readonly tracker: Tracker;
  /** As last announced. */
  readonly report?: ObjectReport | undefined;
  readonly graceEndsMs?: number | undefined;
}

/** The targets of a run, with running counts so that no step has to visit them all. */
export class Roster {
  readonly entries = new Map<string, Entry>();
  /** Hooks that have passed, and are no longer followed. */
  readonly finished = new Map<string, Entry>();
  /** Targets that no checkpoint waits for, while the hooks run that they may be waiting for. */
  readonly setAside = new Set<string>();
  readonly counts: Record<Standing, number> = { unread: 0, missing: 0, waiting: 0, passing: 0, failed: 0, timedOut: 0 };
  readonly unproven = new Set<string>();
  /** Targets whose crash loop or silence is judged by whether others are starting. */
  readonly dependOnStarting = new Set<string>();
  #wakeAt = Number.POSITIVE_INFINITY;

  get wakeAt(): number {
    return this.#wakeAt;
  }

  set(key: string, entry: Entry): void {
    this.#uncount(key);
    const { tracker } = entry;
    this.entries.set(key, entry);
    this.counts[tracker.standing]++;
    if (lacksProof(tracker)) this.unproven.add(key);
    const { findings, verdict } = tracker.shown ?? {};
    if (verdict?.hold?.whileWorkloadsStart || findings?.some(({ crashes }) => crashes)) this.dependOnStarting.add(key);
    this.#wakeAt = Math.min(this.#wakeAt, tracker.wakeAt ?? Number.POSITIVE_INFINITY);
  }

  /** Records that a fresh read, asked for at this time, has come in. */
  prove(key: string, askedAt: number): void {
    const entry = this.entries.get(key);
    if (entry && entry.tracker.provenAt < askedAt)
      this.set(key, { ...entry, tracker: { ...entry.tracker, provenAt: askedAt } });
  }

  delete(key: string): void {
    this.#uncount(key);
    this.entries.delete(key);
    this.setAside.delete(key);
  }

  /** The targets whose time to be looked at has come. */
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
    const standing = this.entries.get(key)?.tracker.standing;
    if (standing) this.counts[standing]--;
    this.unproven.delete(key);
    this.dependOnStarting.delete(key);
  }
}
