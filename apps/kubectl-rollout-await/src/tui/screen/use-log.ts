import { setTimeout as sleep } from 'node:timers/promises';
import type { Observation } from '@rollout-await/core/internal';
import { useEffect, useRef, useState } from 'react';

/** The log of one container of one pod. */
export interface LogSource {
  readonly request: Parameters<Observation['logs']>[0];
  /** Changes when there is another run of the container to read. */
  readonly runId: string;
  /** Set while the container runs. Its stream is then opened again if it ends. */
  readonly shouldStayOpen: boolean;
}

export interface LogSources {
  /** Changes when the user asks for a different log, but not when pods come and go. */
  readonly id: string;
  readonly sources: readonly LogSource[];
}

export interface LogLine {
  readonly pod: string;
  /** A timestamp that sorts as text. It is empty in a recording. */
  readonly at: string;
  readonly text: string;
}

export interface Log {
  /** The lines of all pods, oldest first. A pod's lines stay after it has gone. */
  readonly lines: readonly LogLine[];
  readonly isOpening: boolean;
  /** By pod, why its log cannot be read. */
  readonly errors: ReadonlyMap<string, string>;
}

export const MAX_LOG_LINES = 2000;
const OPENING: Log = { lines: [], isOpening: true, errors: new Map() };
/** A stream opens only after this delay, so moving past a row opens none. New lines are drawn no more often. */
const SETTLE_MS = 120;
const RETRY_MS = 2000;

/** Follows the logs. While `isHeld`, it keeps returning the same lines of a log, so that the user can read them. */
export function useLog(observation: Observation, wanted: LogSources | undefined, isHeld: boolean): Log {
  const id = wanted?.id ?? '';
  const [latest, setLatest] = useState({ id: '', log: OPENING });
  const merger = useRef<LogMerger>(undefined);

  useEffect(() => {
    const created = new LogMerger(observation, (log) => setLatest({ id, log }));
    merger.current = created;
    return () => created.close();
  }, [observation, id]);
  useEffect(() => merger.current?.follow(wanted?.sources ?? []));

  const shown = useRef(latest);
  if (!isHeld || shown.current.id !== id) shown.current = latest;
  return shown.current.id === id ? shown.current.log : OPENING;
}

/** Keeps a stream open for each source, and merges their lines by time. */
class LogMerger {
  readonly #observation: Observation;
  readonly #onChange: (log: Log) => void;
  readonly #streams = new Map<string, AbortController>();
  readonly #errors = new Map<string, string>();
  #lines: LogLine[] = [];
  #timer: NodeJS.Timeout | undefined;

  constructor(observation: Observation, onChange: (log: Log) => void) {
    this.#observation = observation;
    this.#onChange = onChange;
  }

  /** Opens the streams that are new in this list, and closes those that are no longer in it. */
  follow(sources: readonly LogSource[]): void {
    const wanted = new Map(sources.map((source) => [JSON.stringify(source), source]));
    for (const [key, stream] of this.#streams) {
      if (wanted.has(key)) continue;
      stream.abort();
      this.#streams.delete(key);
    }
    for (const [key, source] of wanted) {
      if (this.#streams.has(key)) continue;
      const stream = new AbortController();
      this.#streams.set(key, stream);
      void this.#keepReading(source, stream.signal);
    }
  }

  close(): void {
    this.follow([]);
    clearTimeout(this.#timer);
  }

  async #keepReading({ request, shouldStayOpen }: LogSource, signal: AbortSignal): Promise<void> {
    let delayMs = this.#observation.playback ? 0 : SETTLE_MS;
    do {
      try {
        await sleep(delayMs, undefined, { signal });
        if (shouldStayOpen) this.#publishSoon();
        await this.#read(request, signal);
      } catch (error) {
        if (!signal.aborted) this.#errors.set(request.pod, error instanceof Error ? error.message : String(error));
      }
      if (signal.aborted) return;
      this.#publishSoon();
      delayMs = RETRY_MS;
    } while (shouldStayOpen);
  }

  async #read(request: LogSource['request'], signal: AbortSignal): Promise<void> {
    const { pod } = request;
    let isFirstBatch = true;
    this.#errors.delete(pod);
    for await (const batch of this.#observation.logs(request, signal)) {
      if (signal.aborted) return;
      const lines = batch.map((line) => (typeof line === 'string' ? { pod, at: '', text: line } : { pod, ...line }));
      const [first] = lines;
      if (!first) continue;
      // A stream starts with the last lines of the log, which an earlier stream may have delivered already.
      if (isFirstBatch) this.#lines = this.#lines.filter((line) => line.pod !== pod || line.at < first.at);
      isFirstBatch = false;
      for (const line of lines) this.#lines.push(line);
      this.#publishSoon();
    }
  }

  #publishSoon(): void {
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      this.#lines = this.#lines.sort((a, b) => Number(a.at > b.at) - Number(a.at < b.at)).slice(-MAX_LOG_LINES);
      this.#onChange({ lines: [...this.#lines], isOpening: false, errors: new Map(this.#errors) });
    }, SETTLE_MS);
  }
}
