import { setTimeout as sleep } from 'node:timers/promises';
import { unlessAborted } from '../../cluster/abort.js';
import { builtinByType } from '../../cluster/builtin-resources.js';
import type { Api, Resource } from '../../cluster/cluster.js';
import { listAll } from '../../cluster/list.js';
import { Clock } from '../../model/clock.js';
import { completionOf } from '../../model/completion.js';
import { conditionOf } from '../../model/conditions.js';
import { controllerOf, isKind, JOB, oldestFirst, POD, type Pod, runsToCompletion, timeOf } from '../../model/kinds.js';
import type { KubeObject } from '../../model/object.js';
import { API_VERSION, type RunEvent } from '../../model/report.js';
import { selectorText } from '../../model/selector.js';
import { CLOCK_ERROR_MS } from '../engine/assessment/own-writes.js';
import type { Engine } from '../engine/engine.js';
import type { TargetEntry } from '../engine/target-table.js';
import { judgeKind } from '../readiness/judge.js';
import { evidenceFrom } from '../snapshot/evidence.js';
import { topic } from '../snapshot/snapshot.js';
import { type BeforeLog, LogStreams, type QueuedEvent } from './log-streams.js';

const POLL_MS = 200;
/** How long reading the end of the logs may delay the next hook, or the report. */
const FINISH_TIMEOUT_MS = 30_000;

/** Streams the logs of a run's Jobs and hooks and, with `all`, those of its new pods until they are ready. */
export class RunLogs {
  readonly #engine: Engine;
  readonly #api: Api;
  readonly #which: 'jobs' | 'all';
  readonly #elapsedMs: () => number;
  readonly #streams: LogStreams;
  /** By an object's UID, a promise that resolves when the end of its logs has been read. */
  readonly #endings = new Map<string | undefined, Promise<void>>();
  /** The UIDs of the pods that were seen before they were ready. */
  readonly #starting = new Set<string | undefined>();

  constructor(engine: Engine, api: Api, which: 'jobs' | 'all', elapsedMs: () => number, beforeLog: BeforeLog) {
    this.#engine = engine;
    this.#api = api;
    this.#which = which;
    this.#elapsedMs = elapsedMs;
    this.#streams = new LogStreams(api, beforeLog);
  }

  /** Resolves once the logs of the Jobs that have ended are read, so that they may be deleted. */
  async caughtUp(): Promise<void> {
    this.#poll(false);
    const timeout = sleep(FINISH_TIMEOUT_MS, true, { ref: false });
    if ((await Promise.race([Promise.all(this.#endings.values()), timeout])) === true)
      this.#streams.warn('some logs were cut short, since they took too long to read');
  }

  /** The run's events, with the lines among them. The report still comes last. */
  async *among(
    events: AsyncGenerator<RunEvent, void>,
    signal: AbortSignal | undefined,
  ): AsyncGenerator<RunEvent, void> {
    const timer = setInterval(() => this.#poll(false), POLL_MS);
    try {
      for (;;) {
        const { done, value: event } = yield* this.#until(events.next());
        if (done) return;
        if (event.kind === 'Report' && !signal?.aborted) {
          clearInterval(timer);
          this.#poll(true);
          yield* this.#until(unlessAborted(this.caughtUp(), signal).catch(() => undefined));
        }
        yield event;
      }
    } finally {
      clearInterval(timer);
      this.#streams.close();
      // This is not awaited, because the generator may be waiting for the cluster. It ends at its next step.
      void events.return();
    }
  }

  /** Yields the lines that come until the promise settles. */
  async *#until<T>(promise: Promise<T>): AsyncGenerator<RunEvent, T> {
    let isSettled = false;
    let wake = (): void => undefined;
    const settle = (): void => {
      isSettled = true;
      wake();
    };
    promise.then(settle, settle);
    for (;;) {
      const wasSettled = isSettled;
      for (const queued of this.#streams.take()) yield this.#eventOf(queued);
      if (wasSettled) return promise;
      await new Promise<void>((resolve) => {
        wake = resolve;
        if (isSettled) resolve();
        else this.#streams.onEvent(resolve);
      });
    }
  }

  #eventOf({ kind, ...queued }: QueuedEvent): RunEvent {
    return { apiVersion: API_VERSION, kind, elapsedMs: this.#elapsedMs(), ...queued } as RunEvent;
  }

  #poll(isLast: boolean): void {
    const { entries, finished } = this.#engine.targetTable;
    for (const entry of [...finished.values(), ...entries.values()]) {
      const object = entry.tracker.seen?.last;
      // A Job that this apply did not run has only an earlier run's log.
      if (!object || entry.target.written?.hadEnded || this.#endings.has(object.metadata.uid)) continue;
      if (runsToCompletion(object)) this.#followJob(entry, object, isLast);
      else if (this.#which === 'all') this.#followWorkload(entry, object, isLast);
    }
  }

  #followJob({ target: { ref } }: TargetEntry, job: KubeObject, isLast: boolean): void {
    const follow = (pods: readonly KubeObject[]): void => {
      for (const pod of pods.toSorted(oldestFirst)) this.#streams.follow(ref, pod as Pod);
    };
    follow(isKind(job, JOB) ? this.#engine.snapshot.under(topic.owned(POD, job.metadata.uid)) : [job]);
    if (!isLast && !completionOf(job)) return;
    // The engine does not read the pods of a Job that is complete, and a quick one is complete at first sight.
    const ending = this.#podsOf(job).then(follow, (error: Error) =>
      this.#streams.warn(`--logs cannot find the pods: ${error.message}`),
    );
    this.#endings.set(
      job.metadata.uid,
      ending.then(() => this.#streams.finish(ref)),
    );
  }

  async #podsOf(job: KubeObject): Promise<readonly KubeObject[]> {
    if (!isKind(job, JOB)) return [];
    const { namespace, uid } = job.metadata;
    const collection = {
      resource: builtinByType(POD) as Resource,
      namespace,
      labels: selectorText(job.spec?.selector),
    };
    const { objects } = await listAll(this.#api, collection, { signal: AbortSignal.timeout(FINISH_TIMEOUT_MS) });
    return objects.filter((pod) => controllerOf(pod)?.uid === uid);
  }

  #followWorkload({ target: { ref } }: TargetEntry, object: KubeObject, isLast: boolean): void {
    const now = this.#api.now();
    const { evidence } = evidenceFrom(this.#engine.snapshot, () => 'read');
    const { rollout } = judgeKind(object, { evidence, clock: new Clock(now), first: object, startedAt: 0, graceMs: 0 });
    for (const pod of rollout?.current ?? []) {
      const { uid, creationTimestamp } = pod.metadata;
      const readyAt = conditionOf(pod, 'Ready', 'True')?.time;
      const isNew = timeOf(creationTimestamp) >= now - this.#elapsedMs() - CLOCK_ERROR_MS;
      if (readyAt === undefined) this.#starting.add(uid);
      if (!isNew && !this.#starting.has(uid)) continue;
      this.#streams.follow(ref, pod);
      if (readyAt !== undefined) void this.#streams.finish(ref, pod, new Date(readyAt + 1000).toISOString());
    }
    if (isLast) this.#endings.set(object.metadata.uid, this.#streams.finish(ref));
  }
}
