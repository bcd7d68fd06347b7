import type { Checkpoint } from '../../await/engine/post-hooks.js';
import type { Input, Notice } from '../../await/engine/source.js';
import type { Target } from '../../await/engine/target.js';
import { type AwaitOptions, Session } from '../../await/live/session.js';
import type { Cluster } from '../../cluster/cluster.js';
import type { Masker } from '../../mask/masker.js';
import { keyOf, type ObjectRef } from '../../model/object.js';
import { API_VERSION, type Report, type RunEvent } from '../../model/report.js';

/** Targets are passed on in batches, so that many can share a watch from the start. */
const BATCH_MS = 250;

/**
 * The engine, as the half that writes sees it. Neither reads the other's state. It runs from the start, since it keeps
 * the run's one deadline, so its verdicts may come at any point of the planning or the writing.
 */
export class Waiter {
  readonly session: Session;
  readonly verdicts: Promise<Report>;
  /** The engine's and the run's own, in order. */
  readonly warnings = new Set<string>();
  /** Hears of each written object that someone has written to again. */
  onRewritten: ((key: string) => void) | undefined;
  readonly #emit: (event: RunEvent) => void;
  readonly #batch: Target[] = [];
  #timer: NodeJS.Timeout | undefined;
  readonly #targets = new Set<string>();
  readonly #decided = new Map<string, boolean>();
  readonly #open = new Map<string, (isReady: boolean) => void>();
  #onPassed: ((hasPassed: boolean) => void) | undefined;
  #isClosed = false;

  constructor(cluster: Cluster, options: AwaitOptions, masker: Masker, emit: (event: RunEvent) => void) {
    this.#emit = emit;
    this.session = new Session(cluster, { ...options, masker, onNotice: (notice) => this.#hear(notice) }, 'wait');
    this.verdicts = this.#relay().finally(() => this.close());
  }

  get isClosed(): boolean {
    return this.#isClosed;
  }

  /** Whether writes have been held for a gate or a checkpoint. */
  get hasWaited(): boolean {
    return this.#open.size > 0 || this.#onPassed !== undefined;
  }

  /** It is shown at once, even if the engine has ended. */
  readonly warn = (message: string): void => {
    if (this.warnings.has(message)) return;
    this.warnings.add(message);
    this.#emit({ apiVersion: API_VERSION, kind: 'Warning', elapsedMs: this.session.elapsedMs, message });
    this.session.push({ type: 'warning', message });
  };

  /** Passes on news of the writing, for the engine's events and its recording. */
  tell(input: Extract<Input, { type: 'foreseen' | 'planned' | 'applied' | 'deleted' | 'stop' }>): void {
    if (input.type === 'stop') this.#flush();
    this.session.push(input);
  }

  /** Makes the object's verdict part of the run's. */
  addTarget(target: Target): void {
    this.#targets.add(keyOf(target.ref));
    this.#batch.push(target);
    // A Job may finish and be deleted by its TTL before the rest is written.
    if (target.ref.kind === 'Job') this.#flush();
    else this.#timer = this.#timer?.refresh() ?? setTimeout(() => this.#flush(), BATCH_MS).unref();
  }

  /** Resolves to whether the gate became ready. Ask once for each. */
  untilReady(ref: ObjectRef): Promise<boolean> {
    const key = keyOf(ref);
    if (!this.#targets.has(key)) this.addTarget({ ref, isGate: true });
    this.#flush();
    if (this.#isClosed || this.#decided.has(key)) return Promise.resolve(this.#decided.get(key) ?? false);
    return new Promise((resolve) => this.#open.set(key, resolve));
  }

  /** Resolves to whether all the targets so far have passed together. */
  untilPassed(checkpoint: Checkpoint = {}): Promise<boolean> {
    if (this.#isClosed) return Promise.resolve(false);
    this.#flush();
    this.session.push({ type: 'checkpoint', ...checkpoint });
    return new Promise((resolve) => {
      this.#onPassed = resolve;
    });
  }

  /** No more targets will come. */
  seal(): void {
    this.#flush();
    this.session.push(this.#targets.size > 0 ? { type: 'sealed' } : { type: 'stop', outcome: 'ready' });
  }

  /** No gate will open any more. */
  close(): void {
    this.#isClosed = true;
    for (const resolve of this.#open.values()) resolve(false);
    this.#onPassed?.(false);
  }

  async #relay(): Promise<Report> {
    const events = this.session.untilVerdicts();
    for (;;) {
      const { done, value: event } = await events.next();
      if (done) return event;
      if (event.kind !== 'Warning') this.#emit(event);
      else if (!this.warnings.has(event.message)) {
        this.warnings.add(event.message);
        this.#emit(event);
      }
    }
  }

  #hear(notice: Notice): void {
    if (notice.type === 'rewritten') this.onRewritten?.(notice.key);
    else if (notice.type === 'passed') this.#onPassed?.(true);
    else if (notice.type === 'decided') {
      this.#decided.set(notice.key, notice.isReady);
      this.#open.get(notice.key)?.(notice.isReady);
    }
  }

  #flush(): void {
    for (const target of this.#batch.splice(0)) this.session.push({ type: 'target', target });
  }
}
