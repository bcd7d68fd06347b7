import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError, type ApiRequest } from '../api.js';
import type { Host, Pod } from './host.js';
import { timestamp } from './time.js';

export type EventType = 'Normal' | 'Warning';

interface Write extends ApiRequest {
  readonly path: string;
}

/** Like the kubelet, a pod gets a burst of events of each type and then one now and again. */
const EVENT_BURST = 25;
const EVENT_REFILL_MS = 300_000;
let eventSerial = BigInt(Date.now()) * 1_000_000n;

/** One pod's writes, sent in order: an event is stored before the status that it explains. */
export class Outbox {
  private readonly queue: Write[] = [];
  private readonly series = new Map<string, { name: string; count: number }>();
  private readonly spent = { Normal: 0, Warning: 0 };
  private readonly openedAt = Date.now();
  private readonly namespacePath: string;
  private readonly podPath: string;
  private readonly involved: { readonly uid: string; readonly name: string; readonly namespace: string };
  private readonly node: string | undefined;
  private lastStatus = '';
  private sending = false;
  private closed = false;

  constructor(
    private readonly host: Host,
    { metadata: { name, namespace, uid }, spec }: Pod,
  ) {
    this.namespacePath = `/api/v1/namespaces/${namespace}`;
    this.podPath = `${this.namespacePath}/pods/${name}`;
    this.involved = { name, namespace, uid };
    this.node = spec.nodeName;
  }

  event(type: EventType, reason: string, message: string, fieldPath?: string): void {
    const allowance = EVENT_BURST + Math.floor((Date.now() - this.openedAt) / EVENT_REFILL_MS);
    if (!this.host.events || this.spent[type] >= allowance) return;
    this.spent[type]++;
    const key = JSON.stringify([fieldPath, reason, message]);
    const now = timestamp();
    const seen = this.series.get(key);
    if (seen) {
      const body = { count: ++seen.count, lastTimestamp: now };
      this.push({ method: 'PATCH', path: `${this.namespacePath}/events/${seen.name}`, body });
      return;
    }
    const name = `${this.involved.name}.${(eventSerial++).toString(16)}`;
    this.series.set(key, { name, count: 1 });
    const body = {
      metadata: { name },
      involvedObject: { apiVersion: 'v1', kind: 'Pod', ...this.involved, fieldPath },
      type,
      reason,
      message,
      count: 1,
      firstTimestamp: now,
      lastTimestamp: now,
      source: { component: 'kubelet', host: this.node },
      reportingComponent: 'kubelet',
      reportingInstance: this.node,
    };
    this.push({ method: 'POST', path: `${this.namespacePath}/events`, body });
  }

  status(status: object): void {
    const text = JSON.stringify(status);
    if (text === this.lastStatus) return;
    this.lastStatus = text;
    const path = `${this.podPath}/status`;
    // Under load only the newest status is worth sending.
    if (this.queue.at(-1)?.path === path) this.queue.pop();
    // The UID keeps it from landing on a new pod of the same name.
    this.push({ method: 'PATCH', patch: 'strategic', path, body: { metadata: { uid: this.involved.uid }, status } });
  }

  deletePod(): void {
    const body = { gracePeriodSeconds: 0, preconditions: { uid: this.involved.uid } };
    this.push({ method: 'DELETE', path: this.podPath, body });
  }

  close(): void {
    this.closed = true;
    this.queue.length = 0;
  }

  private push(write: Write): void {
    if (this.closed) return;
    this.queue.push(write);
    if (!this.sending) void this.drain();
  }

  private async drain(): Promise<void> {
    this.sending = true;
    while (this.queue.length > 0) {
      if (!(await this.host.limit(() => this.sendNext()))) await sleep(500);
    }
    this.sending = false;
  }

  /** False if the write must be tried again. */
  private async sendNext(): Promise<boolean> {
    const write = this.queue.shift();
    if (!write) return true;
    try {
      await this.host.api.json(write.path, write);
    } catch (error) {
      if (!(error instanceof ApiError) || error.status >= 500 || error.status === 429) {
        if (!this.closed) this.queue.unshift(write);
        return false;
      }
      // These three mean that the pod or its namespace is on its way out.
      if (![403, 404, 409].includes(error.status)) console.error(error.message);
    }
    return true;
  }
}
