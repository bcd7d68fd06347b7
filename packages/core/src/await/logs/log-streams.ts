import pLimit from 'p-limit';
import type { Api } from '../../cluster/cluster.js';
import { hasStatus } from '../../model/errors.js';
import { containersOf, type Pod } from '../../model/kinds.js';
import { keyOf, type ObjectRef } from '../../model/object.js';
import { reportedContainers } from '../../model/pod.js';
import type { LogEvent, WarningEvent } from '../../model/report.js';
import type { Container } from '../../model/slim-pod.js';
import { ContainerLog, type LogHost } from './container-log.js';

export type QueuedEvent = Omit<LogEvent, 'apiVersion' | 'elapsedMs'> | Omit<WarningEvent, 'apiVersion' | 'elapsedMs'>;

/** A pod's lines are emitted only once this has resolved. */
export type BeforeLog = (pod: Pod) => Promise<void>;

/** Further containers wait for a free stream, and are then read from the oldest line that the kubelet still serves. */
const MAX_STREAMS = 20;
/** Above this, the streams are not read until the consumer has caught up. */
const MAX_QUEUED = 2000;
const NO_PERMISSION = '--logs needs permission to get pods/log';

/** The logs of many containers, as one queue of lines. */
export class LogStreams {
  readonly #api: Api;
  readonly #beforeLog: BeforeLog;
  readonly #closed = new AbortController();
  readonly #limit = pLimit(MAX_STREAMS);
  /** By the object's key, and then by pod and container. */
  readonly #logs = new Map<string, Map<string, ContainerLog>>();
  readonly #warned = new Set<string>();
  #queue: QueuedEvent[] = [];
  #onEvent: (() => void) | undefined;
  #onRoom: (() => void)[] = [];

  constructor(api: Api, beforeLog: BeforeLog) {
    this.#beforeLog = beforeLog;
    this.#api = api;
  }

  /** Follows each of the pod's containers that has started. Call it again whenever the pod changes. */
  follow(object: ObjectRef, pod: Pod): void {
    const logs = this.#logs.get(keyOf(object)) ?? new Map<string, ContainerLog>();
    this.#logs.set(keyOf(object), logs);
    const { uid, name, namespace = '' } = pod.metadata;
    for (const { spec, status } of reportedContainers(pod)) {
      const id = `${uid}/${spec.name}`;
      const known = logs.get(id);
      known?.update(status);
      if (known || !(status.state?.running ?? status.state?.terminated ?? status.lastState?.terminated)) continue;
      const ended = Promise.all([...logs.values()].filter(({ isRunning }) => !isRunning).map((log) => log.idle()));
      const host = this.#hostFor({ object, pod: name, container: spec.name }, pod);
      const request = { namespace, pod: name, container: spec.name };
      logs.set(id, new ContainerLog(host, request, status, mayRestart(spec, pod), ended));
    }
  }

  /** Reads the rest of the logs of one pod, or of all the object's, up to a time if one is given. */
  async finish(object: ObjectRef, pod?: Pod, until?: string): Promise<void> {
    const logs = [...(this.#logs.get(keyOf(object)) ?? [])].filter(
      ([id]) => !pod || id.startsWith(`${pod.metadata.uid}/`),
    );
    for (const [, log] of logs) log.finish(until);
    await Promise.all(logs.map(([, log]) => log.idle()));
  }

  warn(message: string): void {
    if (!this.#warned.has(message)) void this.#push([{ kind: 'Warning', message }]);
    this.#warned.add(message);
  }

  /** Calls back, once, as soon as there is something to take. */
  onEvent(listener: () => void): void {
    if (this.#queue.length > 0) listener();
    else this.#onEvent = listener;
  }

  take(): readonly QueuedEvent[] {
    const events = this.#queue;
    this.#queue = [];
    for (const resume of this.#onRoom.splice(0)) resume();
    return events;
  }

  close(): void {
    this.#closed.abort();
    this.take();
  }

  #hostFor(source: Pick<LogEvent, 'object' | 'pod' | 'container'>, pod: Pod): LogHost {
    return {
      api: this.#api,
      closed: this.#closed.signal,
      limit: this.#limit,
      emit: async (lines) => {
        if (lines.length > 0) await this.#beforeLog(pod);
        await this.#push(lines.map((line) => ({ kind: 'Log', ...source, line })));
      },
      kubeletError: async (text) => {
        await this.#beforeLog(pod);
        this.warn(`the log of pod/${source.pod} may lack lines: ${text}`);
      },
      failed: (error) => {
        const message = error instanceof Error ? error.message : String(error);
        const reason = hasStatus(error, 404) ? 'the pod has gone' : message;
        this.warn(hasStatus(error, 403) ? NO_PERMISSION : `the log of pod/${source.pod} may lack lines: ${reason}`);
      },
    };
  }

  async #push(events: readonly QueuedEvent[]): Promise<void> {
    if (events.length === 0 || this.#closed.signal.aborted) return;
    for (const each of events) this.#queue.push(each);
    this.#onEvent?.();
    this.#onEvent = undefined;
    if (this.#queue.length > MAX_QUEUED) await new Promise<void>((resume) => this.#onRoom.push(resume));
  }
}

/** A rule can restart its own container, or all of the pod's, whatever the policy says. */
function mayRestart({ restartPolicy, restartPolicyRules = [] }: Container, pod: Pod): boolean {
  if ((restartPolicy ?? pod.spec?.restartPolicy) !== 'Never' || restartPolicyRules.length > 0) return true;
  return containersOf(pod).some((each) =>
    each.restartPolicyRules?.some(({ action }) => action === 'RestartAllContainers'),
  );
}
