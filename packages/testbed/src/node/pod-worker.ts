import { setMaxListeners } from 'node:events';
import { type Condition, conditionsOf, type Phase } from './conditions.js';
import { Container } from './container.js';
import type { Host, Pod } from './host.js';
import type { Machine, Volume } from './machine.js';
import { Outbox } from './outbox.js';
import { keyReader, mountFailures } from './references.js';
import { pause, timestamp } from './time.js';

const DEADLINE = {
  reason: 'DeadlineExceeded',
  message: 'Pod was active on the node longer than the specified deadline',
};
const LONGEST_MOUNT_RETRY_SECONDS = 4;
let addressCount = 1;

/** What a kubelet allows unless it is told to allow more (`pkg/kubelet/sysctl/safe_sysctls.go`). */
const SAFE_SYSCTL =
  /^(kernel\.shm_rmid_forced|net\.ipv4\.(ip_local_(port_range|reserved_ports)|ip_unprivileged_port_start|ping_group_range|tcp_(syncookies|fin_timeout|keepalive_\w+|[rw]mem)))$/;

/** Why the node will not run this pod at all, if it will not. */
function admissionFailure({ spec }: Pod): { reason: string; message: string } | undefined {
  const unsafe = spec.securityContext?.sysctls?.find(({ name }) => !SAFE_SYSCTL.test(name));
  return unsafe && { reason: 'SysctlForbidden', message: `forbidden sysctl: "${unsafe.name}" not allowlisted` };
}

/** Takes one pod from its binding to its deletion. */
export class PodWorker {
  readonly outbox: Outbox;
  readonly containers: readonly Container[];
  readonly ip = `10.${244 + (++addressCount >> 16)}.${(addressCount >> 8) & 255}.${addressCount & 255}`;
  private readonly stop = new AbortController();
  private readonly volumes = new Map<string, Volume>();
  private readonly transitions = new Map<string, { status: string; at: string }>();
  private readonly startTime = timestamp();
  private readonly finished: Promise<void>;
  private readonly rejection: ReturnType<typeof admissionFailure>;
  private hasSandbox = false;
  private hasAddress = false;
  private deleting = false;
  private end: { phase: Phase; reason?: string; message?: string } | undefined;

  constructor(
    readonly host: Host,
    public object: Pod,
  ) {
    const { initContainers = [], containers } = object.spec;
    setMaxListeners(0, this.stop.signal);
    this.outbox = new Outbox(host, object);
    this.containers = [
      ...initContainers.map((spec) => new Container(this, spec, spec.restartPolicy === 'Always' ? 'sidecar' : 'init')),
      ...containers.map((spec) => new Container(this, spec, 'main')),
    ];
    this.rejection = admissionFailure(object);
    this.finished = this.runToEnd().catch((error: unknown) => console.error(error));
    this.update(object);
  }

  update(object: Pod): void {
    const before = this.object;
    this.object = object;
    const specs = [...(object.spec.initContainers ?? []), ...object.spec.containers];
    for (const [index, spec] of specs.entries()) this.containers[index]?.update(spec);
    if (object.spec.readinessGates || object.metadata.generation !== before.metadata.generation) this.reportStatus();
    if (!object.metadata.deletionTimestamp || this.deleting) return;
    this.deleting = true;
    this.stop.abort('deleted');
    void this.finished.then(() => this.outbox.deletePod());
  }

  /** The object is gone. */
  forget(): void {
    this.outbox.close();
    this.stop.abort('gone');
    for (const { latest } of this.containers) latest?.process?.kill();
  }

  graceSeconds(): number {
    const { metadata, spec } = this.object;
    return metadata.deletionGracePeriodSeconds ?? spec.terminationGracePeriodSeconds ?? 30;
  }

  volume(name: string): Volume {
    const volume = this.volumes.get(name) ?? new Map();
    this.volumes.set(name, volume);
    return volume;
  }

  machines(): Machine[] {
    return this.containers.flatMap(({ latest }) => (latest && !latest.terminated ? [latest.machine] : []));
  }

  reportStatus(): void {
    if (this.rejection) return;
    const observed = this.containers.map((container) => ({ role: container.role, status: container.status() }));
    const main = observed.filter(({ role }) => role === 'main').map(({ status }) => status);
    const init = observed.filter(({ role }) => role !== 'main').map(({ status }) => status);
    const phase = this.end?.phase ?? (main.every(({ containerID }) => containerID) ? 'Running' : 'Pending');
    const observedGeneration = this.host.minor >= 34 ? this.object.metadata.generation : undefined;
    this.outbox.status({
      observedGeneration,
      phase,
      ...this.end,
      conditions: conditionsOf(this.object, phase, this.hasSandbox, observed).map((condition) => ({
        ...condition,
        observedGeneration,
        lastTransitionTime: this.transitionTime(condition),
      })),
      hostIP: '127.0.0.1',
      ...(this.hasAddress && { podIP: this.ip, podIPs: [{ ip: this.ip }] }),
      startTime: this.startTime,
      initContainerStatuses: init.length > 0 ? init : undefined,
      containerStatuses: main,
    });
  }

  private transitionTime({ type, status }: Condition): string {
    const last = this.transitions.get(type);
    if (last?.status === status) return last.at;
    const at = timestamp();
    this.transitions.set(type, { status, at });
    return at;
  }

  private async runToEnd(): Promise<void> {
    if (this.rejection) {
      const { reason, message } = this.rejection;
      this.outbox.event('Warning', reason, message);
      this.outbox.status({
        phase: 'Failed',
        reason,
        message: `Pod was rejected: ${message}`,
        startTime: this.startTime,
      });
      return;
    }
    const { signal } = this.stop;
    this.reportStatus();
    void this.enforceDeadline();
    if (await this.mountVolumes()) {
      this.hasSandbox = true;
      this.hasAddress = true;
      await this.runContainers();
    }
    if (signal.aborted) for (const container of this.containers) container.abandon();
    const succeeded = this.containers.every(
      ({ role, current }) => role !== 'main' || current?.terminated?.exitCode === 0,
    );
    this.hasSandbox = false;
    this.end =
      signal.reason === DEADLINE ? { phase: 'Failed', ...DEADLINE } : { phase: succeeded ? 'Succeeded' : 'Failed' };
    this.stop.abort('finished');
    this.reportStatus();
  }

  private async enforceDeadline(): Promise<void> {
    const seconds = this.object.spec.activeDeadlineSeconds;
    if (!seconds || !(await pause(seconds, this.stop.signal))) return;
    this.outbox.event('Normal', DEADLINE.reason, DEADLINE.message);
    this.stop.abort(DEADLINE);
  }

  private async mountVolumes(): Promise<boolean> {
    const read = keyReader(this.host, this.object.metadata.namespace);
    for (let retry = 0.5; ; retry = Math.min(retry * 2, LONGEST_MOUNT_RETRY_SECONDS)) {
      const failures = await mountFailures(this.object, read);
      if (failures.length === 0) return !this.stop.signal.aborted;
      for (const message of failures) this.outbox.event('Warning', 'FailedMount', message);
      if (!(await pause(retry, this.stop.signal))) return false;
    }
  }

  private async runContainers(): Promise<void> {
    const { signal } = this.stop;
    const sidecars: { stop: AbortController; ended: Promise<void> }[] = [];
    let initialized = true;
    for (const container of this.containers) {
      if (container.role === 'main' || !initialized || signal.aborted) break;
      if (container.role === 'init') {
        await container.runToEnd(signal);
        initialized = container.current?.terminated?.exitCode === 0;
        if (initialized) this.reportStatus();
        continue;
      }
      const stop = new AbortController();
      await new Promise<void>((resolve) => {
        container.onStarted = resolve;
        signal.addEventListener('abort', () => resolve());
        sidecars.unshift({ stop, ended: container.runToEnd(stop.signal) });
      });
    }

    const main = initialized ? this.containers.filter(({ role }) => role === 'main') : [];
    let running = main.length;
    await Promise.all(
      main.map(async (container) => {
        await container.runToEnd(signal);
        // The last exit is reported together with the final phase.
        if (--running > 0 || sidecars.length > 0) this.reportStatus();
      }),
    );
    for (const { stop, ended } of sidecars) {
      stop.abort();
      await ended;
    }
  }
}
