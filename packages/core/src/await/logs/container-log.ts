import { scopeOf, sleep } from '../../cluster/abort.js';
import type { Api } from '../../cluster/cluster.js';
import { type LogRequest, openLog, type StampedLine } from '../../cluster/logs.js';
import { hasStatus } from '../../model/errors.js';
import type { ContainerStatus } from '../../model/slim-pod.js';

export interface LogHost {
  readonly api: Api;
  readonly closed: AbortSignal;
  /** Runs the read once the number of open streams allows it. */
  limit<T>(read: () => Promise<T>): Promise<T>;
  /** Resolves when the queue has room for more lines. */
  emit(lines: readonly string[]): Promise<void>;
  failed(error: unknown): void;
  /** The kubelet sent this error text in place of the log, or of the rest of it. */
  kubeletError(text: string): Promise<void>;
}

const RETRY_MS = 1000;
/** A log that can no longer grow is given up after so many failures in a row. */
const MAX_FAILURES_AFTER_END = 3;

/** One container's log, across its restarts and our reconnections. */
export class ContainerLog {
  readonly #host: LogHost;
  readonly #request: Omit<LogRequest, 'previous'>;
  readonly #mayRestart: boolean;
  readonly #cursor = new LogCursor();
  #status: ContainerStatus;
  /** The container may have written something since the last read began. */
  #isBehind = true;
  #isFinishing = false;
  /** No line after this time is wanted. */
  #until: string | undefined;
  #following: { abort(reason: unknown): void } | undefined;
  #reading: Promise<void> | undefined;
  /** Only the kubelet's first error text is reported. */
  #kubeletErrorReport: Promise<void> | undefined;

  /** Reading begins once `after` has settled, so that the logs of containers that have ended come in order. */
  constructor(
    host: LogHost,
    request: Omit<LogRequest, 'previous'>,
    status: ContainerStatus,
    mayRestart: boolean,
    after: Promise<unknown>,
  ) {
    this.#host = host;
    this.#request = request;
    this.#status = status;
    this.#mayRestart = mayRestart;
    this.#reading = after.then(() => this.#read());
  }

  get isRunning(): boolean {
    return !this.#isFinishing && this.#status.state?.running !== undefined;
  }

  /** Resolves when no read is under way. */
  async idle(): Promise<void> {
    await this.#reading;
  }

  update(status: ContainerStatus): void {
    const before = this.#status;
    this.#status = status;
    if (!this.#isFinishing && runOf(before) !== runOf(status)) this.#catchUp();
  }

  /** Reads what has been written so far, up to a time if one is given, and follows no longer. */
  finish(until?: string): void {
    if (this.#isFinishing) return;
    const wasRunning = this.isRunning;
    this.#isFinishing = true;
    this.#until = until;
    this.#following?.abort(new Error('no longer followed'));
    if (wasRunning) this.#catchUp();
  }

  #catchUp(): void {
    this.#isBehind = true;
    this.#reading ??= this.#read();
  }

  async #read(): Promise<void> {
    const { closed, limit, failed } = this.#host;
    for (let failures = 0; this.#isBehind && !closed.aborted; ) {
      const error = await limit(() => this.#readOnce()).then(
        () => undefined,
        (reason: unknown) => reason ?? 'failed',
      );
      failures = error === undefined ? 0 : failures + 1;
      const givesUp = hasStatus(error, 403, 404) || (failures >= MAX_FAILURES_AFTER_END && !this.isRunning);
      if (givesUp) {
        failed(error);
        this.#isBehind = false;
      } else if (error !== undefined || this.isRunning) {
        // A stream may be cut or end early, and the status may lag behind the container's end.
        if (!this.#isBehind) await sleep(RETRY_MS, closed).catch(() => undefined);
        this.#isBehind = true;
      }
    }
    this.#reading = undefined;
  }

  async #readOnce(): Promise<void> {
    const { api, closed } = this.#host;
    const scope = scopeOf(closed);
    const follow = this.isRunning;
    this.#isBehind = false;
    this.#following = follow ? scope : undefined;
    const open = (previous: boolean): Promise<AsyncIterable<readonly StampedLine[]>> => {
      const request = { ...this.#request, previous, follow: follow && !previous, since: this.#cursor.at };
      // An error loses no lines if the log will be read again, or if it is of an earlier run that was already read.
      const losesLines = previous ? !this.#hasReachedLastRun() : !follow;
      return openLog(api, request, scope.signal, (text) => {
        if (losesLines) this.#kubeletErrorReport ??= this.#host.kubeletError(text);
      });
    };
    try {
      // The current run is opened first, so that a restart between the two requests cannot skip a run.
      const current = await open(false);
      const earlier = this.#mayRestart && (await open(true).catch(ignoreNoPreviousRun));
      if (earlier) await this.#emitNewLines(earlier);
      await this.#emitNewLines(current);
      await this.#kubeletErrorReport;
    } catch (error) {
      if (!scope.signal.aborted) throw error;
    } finally {
      this.#following = undefined;
      scope.abort(new Error('the read is over'));
      scope.release();
    }
  }

  #hasReachedLastRun(): boolean {
    const startedAt = this.#status.lastState?.terminated?.startedAt;
    const { at } = this.#cursor;
    return at !== undefined && (!startedAt || at >= startedAt.slice(0, 19));
  }

  async #emitNewLines(batches: AsyncIterable<readonly StampedLine[]>): Promise<void> {
    const isNew = this.#cursor.resume();
    for await (const batch of batches) {
      const wanted = batch.filter(({ at }) => this.#until === undefined || at <= this.#until);
      await this.#host.emit(wanted.filter(isNew).map(({ text }) => text));
      if (wanted.length < batch.length) return;
    }
  }
}

function runOf({ restartCount, state }: ContainerStatus): string {
  return `${restartCount} ${Object.keys(state ?? {})}`;
}

/** The kubelet answers 400 where there is no earlier run. */
function ignoreNoPreviousRun(error: unknown): undefined {
  if (hasStatus(error, 400)) return undefined;
  throw error;
}

/** How far a container's log has been emitted. Its runs follow one another in time, so one cursor serves them all. */
export class LogCursor {
  #at: string | undefined;
  /** How many lines have had exactly that timestamp. */
  #ties = 0;

  get at(): string | undefined {
    return this.#at;
  }

  /**
   * Returns the filter for one read, which begins at or before the cursor. Once it has caught up it lets everything
   * through, since stdout and stderr are stamped apart, and their times may be out of order.
   */
  resume(): (line: StampedLine) => boolean {
    const from = this.#at;
    let ties = this.#ties;
    let isCaughtUp = false;
    return ({ at }) => {
      isCaughtUp ||= from === undefined || at > from || (at === from && ties-- <= 0);
      if (!isCaughtUp) return false;
      if (this.#at === undefined || at > this.#at) {
        this.#at = at;
        this.#ties = 1;
      } else if (at === this.#at) this.#ties++;
      return true;
    };
  }
}
