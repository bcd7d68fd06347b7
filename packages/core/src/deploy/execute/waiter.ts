import type { AwaitOptions } from '../../await/engine/options.js';
import type { Checkpoint } from '../../await/engine/post-hooks.js';
import type { Input, Notice } from '../../await/engine/source.js';
import type { Target } from '../../await/engine/target.js';
import { Session } from '../../await/live/session.js';
import type { Cluster } from '../../cluster/cluster.js';
import type { Masker } from '../../mask/masker.js';
import { keyOf, type ObjectRef } from '../../model/object.js';
import { API_VERSION, type Report, type RunEvent } from '../../model/report.js';

/** Targets are given to the engine in batches, so that many can share one watch from the start. */
const BATCH_MS = 250;

/**
 * The executor's connection to the waiting engine. Neither side reads the other's state. The engine runs from the start
 * because it keeps the run's deadline, so `verdicts` may resolve at any point during planning or writing.
 */
export class Waiter {
  readonly session: Session;
  readonly verdicts: Promise<Report>;
  /** The warnings of both the engine and the executor, in order. */
  readonly warnings = new Set<string>();
  /** Called with the key of a written object each time that someone writes to it again. */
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

  /** Emits a warning at once, even if the engine has ended. A repeated message is dropped. */
  readonly warn = (message: string): void => {
    if (this.warnings.has(message)) return;
    this.warnings.add(message);
    this.#emit({ apiVersion: API_VERSION, kind: 'Warning', elapsedMs: this.session.elapsedMs, message });
    this.session.push({ type: 'warning', message });
  };

  /** Reports the executor's progress to the engine, for its events and its recording. */
  notify(input: Extract<Input, { type: 'foreseen' | 'planned' | 'applied' | 'deleted' | 'stop' }>): void {
    if (input.type === 'stop') this.#flush();
    this.session.push(input);
  }

  /** Adds an object to those that the run waits for. */
  addTarget(target: Target): void {
    this.#targets.add(keyOf(target.ref));
    this.#batch.push(target);
    // A Job may finish and be deleted by its TTL before the rest is written.
    if (target.ref.kind === 'Job') this.#flush();
    else this.#timer = this.#timer?.refresh() ?? setTimeout(() => this.#flush(), BATCH_MS).unref();
  }

  /** Resolves to whether the gate became ready. Call it only once for each gate. */
  untilReady(ref: ObjectRef): Promise<boolean> {
    const key = keyOf(ref);
    if (!this.#targets.has(key)) this.addTarget({ ref, isGate: true });
    this.#flush();
    if (this.#isClosed || this.#decided.has(key)) return Promise.resolve(this.#decided.get(key) ?? false);
    return new Promise((resolve) => this.#open.set(key, resolve));
  }

  /** Resolves to whether all the targets so far became ready at the same time. */
  untilPassed(checkpoint: Checkpoint = {}): Promise<boolean> {
    if (this.#isClosed) return Promise.resolve(false);
    this.#flush();
    this.session.push({ type: 'checkpoint', ...checkpoint });
    return new Promise((resolve) => {
      this.#onPassed = resolve;
    });
  }

  /** Tells the engine that no more targets will come. */
  seal(): void {
    this.#flush();
    this.session.push(this.#targets.size > 0 ? { type: 'sealed' } : { type: 'stop', outcome: 'ready' });
  }

  /** Ends every wait for a gate or a checkpoint with `false`. */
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
