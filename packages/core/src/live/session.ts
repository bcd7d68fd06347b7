import { Engine } from '../await/engine.js';
import { DEFAULT_LOG_LINES, type Mode, settingsFrom, type WaitOptions } from '../await/options.js';
import { run } from '../await/run.js';
import type { Input } from '../await/source.js';
import type { Cluster } from '../cluster/cluster.js';
import type { RunEvent } from '../model/report.js';
import { LiveSource } from './live-source.js';

export interface AwaitOptions extends WaitOptions {
  /** Aborting ends the run with an `interrupted` report. */
  readonly signal?: AbortSignal;
}

/** The engine, running against a cluster. Its clock starts now. */
export class Session {
  readonly engine: Engine;
  readonly #source: LiveSource;
  readonly #signal: AbortSignal | undefined;

  constructor(cluster: Cluster, options: AwaitOptions, mode: Mode, spansNamespaces = false) {
    this.engine = new Engine(settingsFrom(options, mode));
    this.#source = new LiveSource(cluster, { logLines: options.logLines ?? DEFAULT_LOG_LINES, spansNamespaces });
    this.#signal = options.signal;
  }

  push(input: Input): void {
    this.#source.push(input);
  }

  /** The time that a person takes to answer does not count against the deadline. */
  paused<T>(answer: Promise<T>): Promise<T> {
    return answer.finally(this.#source.pause());
  }

  async *events(afterStep?: () => void): AsyncGenerator<RunEvent, void> {
    const interrupt = (): void => this.push({ type: 'stop', outcome: 'interrupted' });
    if (this.#signal?.aborted) interrupt();
    this.#signal?.addEventListener('abort', interrupt);
    try {
      yield* run(this.engine, this.#source, afterStep);
    } finally {
      this.#signal?.removeEventListener('abort', interrupt);
    }
  }
}
