import type { Input, Notice } from '../../await/engine/source.js';
import type { Target } from '../../await/engine/target.js';
import { keyOf, type ObjectRef } from '../../model/object.js';

/** Targets are passed on in batches, so that many can share a watch from the start. */
const BATCH_MS = 250;

/** All that passes between the execution of a plan and the engine. Neither reads the other's state. */
export class Waiter {
  /** Hears of each written object that someone has written to again. */
  onRewritten: ((key: string) => void) | undefined;
  readonly #push: (input: Input) => void;
  readonly #batch: Target[] = [];
  #timer: NodeJS.Timeout | undefined;
  readonly #targets = new Set<string>();
  readonly #decided = new Map<string, boolean>();
  readonly #open = new Map<string, (isReady: boolean) => void>();
  #onPassed: ((hasPassed: boolean) => void) | undefined;
  #isClosed = false;

  constructor(push: (input: Input) => void) {
    this.#push = push;
  }

  get isClosed(): boolean {
    return this.#isClosed;
  }

  /** Passes on news of the writing, for the engine's events and its recording. */
  tell(input: Extract<Input, { type: 'foreseen' | 'planned' | 'applied' | 'deleted' | 'stop' }>): void {
    if (input.type === 'stop') this.#flush();
    this.#push(input);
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
  untilPassed(): Promise<boolean> {
    if (this.#isClosed) return Promise.resolve(false);
    this.#flush();
    this.#push({ type: 'checkpoint' });
    return new Promise((resolve) => {
      this.#onPassed = resolve;
    });
  }

  /** No more targets will come. */
  seal(): void {
    this.#flush();
    this.#push(this.#targets.size > 0 ? { type: 'sealed' } : { type: 'stop', outcome: 'ready' });
  }

  hear(notice: Notice): void {
    if (notice.type === 'rewritten') this.onRewritten?.(notice.key);
    else if (notice.type === 'passed') this.#onPassed?.(true);
    else {
      this.#decided.set(notice.key, notice.isReady);
      this.#open.get(notice.key)?.(notice.isReady);
    }
  }

  /** No gate will open any more. */
  close(): void {
    this.#isClosed = true;
    for (const resolve of this.#open.values()) resolve(false);
    this.#onPassed?.(false);
  }

  #flush(): void {
    for (const target of this.#batch.splice(0)) this.#push({ type: 'target', target });
  }
}
