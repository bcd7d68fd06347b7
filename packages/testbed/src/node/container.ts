import { posix } from 'node:path';
import type { V1ContainerStatus } from '@kubernetes/client-node';
import type { Raw } from '../raw.js';
import { type ContainerSpec, describePod } from './host.js';
import { type Image, imageId } from './images.js';
import { Machine } from './machine.js';
import type { EventType } from './outbox.js';
import type { PodWorker } from './pod-worker.js';
import { prepare } from './preparation.js';
import { Run, type Terminated } from './run.js';
import { supervise } from './supervision.js';
import { goDuration, nextBackOff, pause } from './time.js';
import { withVariables } from './variables.js';

export type Role = 'init' | 'sidecar' | 'main';
export type ContainerStatus = Raw<V1ContainerStatus>;

const NEVER_RAN: Terminated = {
  exitCode: 137,
  reason: 'ContainerStatusUnknown',
  message: 'The container could not be located when the pod was terminated',
};
const BACK_OFF_RESET_MS = 600_000;

/** One container of a pod, through all its restarts. */
export class Container {
  /** The runs that the status describes. */
  current: Run | undefined;
  previous: Run | undefined;
  /** The newest run, which the status may not show yet. */
  latest: Run | undefined;
  onStarted: (() => void) | undefined;
  onImageChange: (() => void) | undefined;
  private waiting: { reason: string; message?: string } | undefined;
  private flags = { started: false, ready: false };
  private image: { image: string; imageID: string } | undefined;
  private restartCount = 0;
  private abandoned = false;

  constructor(
    readonly pod: PodWorker,
    public spec: ContainerSpec,
    readonly role: Role,
  ) {
    this.waiting = { reason: pod.object.spec.initContainers?.length ? 'PodInitializing' : 'ContainerCreating' };
  }

  /** Runs the container until its restart policy does not restart it, or `stop` aborts. */
  async runToEnd(stop: AbortSignal): Promise<void> {
    for (let backOff = 0; ; backOff = nextBackOff(backOff)) {
      const image = await prepare(this, stop);
      if (!image) return;
      const spec = await withVariables(this.spec, this.pod.host, this.pod.object.metadata.namespace);
      if (stop.aborted) return;
      const began = Date.now();
      const run = this.start(image, spec);
      const failure = run.terminated ? run.terminated.message : await supervise(this, run, stop);
      const exitCode = run.terminated?.exitCode;
      this.setCurrentRun(run);
      this.flags = { started: false, ready: this.role === 'init' && exitCode === 0 };
      if (stop.aborted || (!this.restartsAfter(exitCode) && run.spec.image === this.spec.image)) return;
      if (failure) this.wait(run.process ? 'PostStartHookError' : 'RunContainerError', failure);
      if (Date.now() - began > BACK_OFF_RESET_MS) backOff = 0;
      await this.backOff(backOff, stop);
    }
  }

  update(spec: ContainerSpec): void {
    const changed = spec.image !== this.spec.image;
    this.spec = spec;
    if (changed) this.onImageChange?.();
  }

  event(type: EventType, reason: string, message: string): void {
    const list = this.role === 'main' ? 'containers' : 'initContainers';
    this.pod.outbox.event(type, reason, message, `spec.${list}{${this.spec.name}}`);
  }

  wait(reason: string, message: string): void {
    this.waiting = { reason, message };
    this.pod.reportStatus();
  }

  /** Makes this the run that the status describes. */
  setCurrentRun(run: Run): void {
    this.waiting = undefined;
    if (run === this.current) return;
    if (this.current) this.restartCount++;
    this.previous = this.current;
    this.current = run;
  }

  setFlags(flags: { started?: boolean; ready?: boolean }): void {
    const next = { ...this.flags, ...flags };
    if (next.ready === this.flags.ready && next.started === this.flags.started) return;
    this.flags = next;
    this.pod.reportStatus();
    if (next.started) this.onStarted?.();
  }

  /** The pod has been stopped from outside, so nothing is waiting any more. */
  abandon(): void {
    this.abandoned = true;
    this.waiting = undefined;
  }

  status(): ContainerStatus {
    const { name, image = '' } = this.spec;
    const { current, previous, waiting } = this;
    const terminated = current ? current.terminated : this.abandoned ? NEVER_RAN : undefined;
    const last = (waiting ? current : previous)?.terminated;
    return {
      name,
      ...((current && this.image) ?? { image, imageID: '' }),
      containerID: current?.id,
      state: waiting ? { waiting } : terminated ? { terminated } : { running: { startedAt: current?.startedAt } },
      lastState: last ? { terminated: last } : {},
      restartCount: this.restartCount,
      ...this.flags,
    };
  }

  private start(image: Image, spec: ContainerSpec): Run {
    const { name, volumeMounts = [] } = this.spec;
    const mounts = volumeMounts.map(
      (mount) => [posix.resolve('/', mount.mountPath), this.pod.volume(mount.name)] as const,
    );
    this.image = { image: image.reference, imageID: imageId(image) };
    this.event('Normal', 'Created', `Created container${this.pod.host.minor >= 32 ? ':' : ''} ${name}`);
    const run = new Run(spec, new Machine(new Map(mounts)));
    this.latest = run;
    if (run.terminated) this.event('Warning', 'Failed', `Error: ${run.terminated.message}`);
    else this.event('Normal', 'Started', `Started container ${name}`);
    return run;
  }

  private restartsAfter(exitCode: number | undefined): boolean {
    const { restartPolicy } = this.pod.object.spec;
    if (this.role === 'sidecar') return true;
    if (restartPolicy === 'Never') return false;
    return exitCode !== 0 || (restartPolicy === 'Always' && this.role === 'main');
  }

  private async backOff(seconds: number, stop: AbortSignal): Promise<void> {
    const { name } = this.spec;
    const pod = describePod(this.pod.object);
    if (seconds > 0) this.event('Warning', 'BackOff', `Back-off restarting failed container ${name} in pod ${pod}`);
    this.pod.reportStatus();
    // From 1.34 the exit stays in the status until the kubelet's next sync, which is most of an early back-off.
    const exitShownFor = seconds > 0 && this.pod.host.minor >= 34 ? Math.min(seconds - 1, 12) : 1;
    if (!(await pause(exitShownFor, stop)) || seconds === 0) return;
    this.wait('CrashLoopBackOff', `back-off ${goDuration(seconds)} restarting failed container=${name} pod=${pod}`);
    await pause(seconds - exitShownFor, stop);
  }
}
