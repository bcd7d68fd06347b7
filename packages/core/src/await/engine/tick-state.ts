import type { KubeObject } from '../../model/object.js';
import { API_VERSION, type Outcome, type Report, type RunEvent } from '../../model/report.js';
import type { Effect, Tick } from './source.js';
import type { Target } from './target.js';

type Untimed<Event> = Event extends Report ? never : Omit<Event, 'apiVersion' | 'elapsedMs'>;

export interface Ending {
  readonly outcome: Outcome;
  readonly error?: Report['error'];
}

/** What the engine accumulates while it processes one tick. */
export class TickState {
  readonly elapsedMs: number;
  readonly now: number;
  readonly events: RunEvent[] = [];
  readonly effects: Effect[] = [];
  /** The keys of the targets and queries to evaluate in this tick. */
  readonly dirty = new Set<string>();
  /** The pods to add as targets because they replace others, and the keys of the pods that they replace. */
  readonly joining: Target[] = [];
  readonly leaving: string[] = [];
  /** The last state of each object that left the snapshot in this tick, by UID. */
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
