import { setTimeout as sleep } from 'node:timers/promises';
import { ApiException, type CoreV1Api, PatchStrategy, setHeaderOptions } from '@kubernetes/client-node';
import type { Host, Pod } from './host.js';

export type EventType = 'Normal' | 'Warning';

interface Write {
  readonly isStatus?: boolean;
  send(core: CoreV1Api): Promise<unknown>;
}

const STRATEGIC_MERGE = setHeaderOptions('Content-Type', PatchStrategy.StrategicMergePatch);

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
  private readonly involved: { readonly uid: string; readonly name: string; readonly namespace: string };
  private readonly node: string | undefined;
  private lastStatus = '';
  private sending = false;
  private closed = false;

  constructor(
    private readonly host: Host,
    { metadata: { name, namespace, uid }, spec }: Pod,
  ) {
    this.involved = { name, namespace, uid };
    this.node = spec.nodeName;
  }

  event(type: EventType, reason: string, message: string, fieldPath?: string): void {
    const allowance = EVENT_BURST + Math.floor((Date.now() - this.openedAt) / EVENT_REFILL_MS);
    if (!this.host.events || this.spent[type] >= allowance) return;
    this.spent[type]++;
    const key = JSON.stringify([fieldPath, reason, message]);
    const now = new Date();
    const { namespace } = this.involved;
    const seen = this.series.get(key);
    if (seen) {
      const body = { count: ++seen.count, lastTimestamp: now };
      this.push({ send: (core) => core.patchNamespacedEvent({ namespace, name: seen.name, body }, STRATEGIC_MERGE) });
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
    this.push({ send: (core) => core.createNamespacedEvent({ namespace, body }) });
  }

  status(status: object): void {
    const text = JSON.stringify(status);
    if (text === this.lastStatus) return;
    this.lastStatus = text;
    const { namespace, name, uid } = this.involved;
    // Under load only the newest status is worth sending.
    if (this.queue.at(-1)?.isStatus) this.queue.pop();
    // The UID keeps it from landing on a new pod of the same name.
    const body = { metadata: { uid }, status };
    this.push({
      isStatus: true,
      send: (core) => core.patchNamespacedPodStatus({ namespace, name, body }, STRATEGIC_MERGE),
    });
  }

  deletePod(): void {
    const { namespace, name, uid } = this.involved;
    const body = { gracePeriodSeconds: 0, preconditions: { uid } };
    this.push({ send: (core) => core.deleteNamespacedPod({ namespace, name, body }) });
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
      await write.send(this.host.api.core);
    } catch (error) {
      if (!(error instanceof ApiException) || error.code >= 500 || error.code === 429) {
        if (!this.closed) this.queue.unshift(write);
        return false;
      }
      // These three mean that the pod or its namespace is being deleted.
      if (![403, 404, 409].includes(error.code)) console.error(error.message);
    }
    return true;
  }
}
