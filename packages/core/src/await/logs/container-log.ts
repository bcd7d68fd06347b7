import { scopeOf, sleep } from '../../cluster/abort.js';
import type { Api } from '../../cluster/cluster.js';
import { type LogRequest, openLog, type StampedLine } from '../../cluster/logs.js';
import { hasStatus } from '../../model/errors.js';
import type { ContainerStatus } from '../../model/slim-pod.js';
import { Cursor } from './cursor.js';

export interface LogHost {
  readonly api: Api;
  readonly closed: AbortSignal;
  /** Waits for one of the few streams that may be open. */
  limit<T>(read: () => Promise<T>): Promise<T>;
  /** Resolves when there is room for more. */
  emit(lines: readonly string[]): Promise<void>;
  failed(error: unknown): void;
  /** The kubelet answered with these words in place of a log, or of its end. */
  complained(text: string): Promise<void>;
}

const RETRY_MS = 1000;
/** A log that can no longer grow is given up after so many failures in a row. */
const LAST_TRIES = 3;

/** One container's log, across its restarts and our reconnections. */
export class ContainerLog {
  readonly #host: LogHost;
  readonly #request: Omit<LogRequest, 'previous'>;
  readonly #mayRestart: boolean;
  readonly #cursor = new Cursor();
  #status: ContainerStatus;
  /** Something may have been written since the last read began. */
  #isBehind = true;
  #isFinishing = false;
  /** No line after this time is wanted. */
  #until: string | undefined;
  #following: { abort(reason: unknown): void } | undefined;
  #reading: Promise<void> | undefined;
  /** Only the kubelet's first complaint is passed on. */
  #complaint: Promise<void> | undefined;

  /** It begins once `after` has settled, so that logs which are already written come in their order. */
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
    [this.#isFinishing, this.#until] = [true, until];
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
      const isHopeless = hasStatus(error, 403, 404) || (failures >= LAST_TRIES && !this.isRunning);
      if (isHopeless) {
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
    const [scope, follow] = [scopeOf(closed), this.isRunning];
    this.#isBehind = false;
    this.#following = follow ? scope : undefined;
    const open = (previous: boolean): Promise<AsyncIterable<readonly StampedLine[]>> => {
      const request = { ...this.#request, previous, follow: follow && !previous, since: this.#cursor.at };
      // A log that is followed is read again, and an earlier run that has been read is not missed.
      const losesLines = previous ? !this.#hasReachedLastRun() : !follow;
      return openLog(api, request, scope.signal, (text) => {
        if (losesLines) this.#complaint ??= this.#host.complained(text);
      });
    };
    try {
      // Opened first, so that a restart between the two requests cannot put a run out of reach.
      const current = await open(false);
      const earlier = this.#mayRestart && (await open(true).catch(unlessNone));
      if (earlier) await this.#pass(earlier);
      await this.#pass(current);
      await this.#complaint;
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

  async #pass(batches: AsyncIterable<readonly StampedLine[]>): Promise<void> {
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
function unlessNone(error: unknown): undefined {
  if (hasStatus(error, 400)) return undefined;
  throw error;
}
