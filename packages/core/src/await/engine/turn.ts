import type { KubeObject } from '../../model/object.js';
import { API_VERSION, type Outcome, type Report, type RunEvent } from '../../model/report.js';
import type { Effect, Tick } from './source.js';
import type { Target } from './target.js';

type Untimed<Event> = Event extends Report ? never : Omit<Event, 'apiVersion' | 'elapsedMs'>;

export interface Ending {
  readonly outcome: Outcome;
  readonly error?: Report['error'];
}

/** The engine's work on one tick. */
export class Turn {
  readonly elapsedMs: number;
  readonly now: number;
  readonly events: RunEvent[] = [];
  readonly effects: Effect[] = [];
  /** The targets and queries to look at. */
  readonly dirty = new Set<string>();
  /** Pods that take the place of others, and the keys of those. */
  readonly joining: Target[] = [];
  readonly leaving: string[] = [];
  /** By UID, the final state of each object that left the snapshot. */
  departed: ReadonlyMap<string, KubeObject> = new Map();
  ending: Ending | undefined;

  constructor({ elapsedMs, now }: Tick) {
    this.elapsedMs = elapsedMs;
    this.now = now;
  }

  emit({ kind, ...event }: Untimed<RunEvent>): void {
    this.events.push({ apiVersion: API_VERSION, kind, elapsedMs: this.elapsedMs, ...event } as RunEvent);
  }

  touch(keys: Iterable<string>): void {
    for (const key of keys) this.dirty.add(key);
  }

  fail(reason: string, message: string): void {
    this.ending ??= { outcome: 'error', error: { reason, message } };
  }
}
