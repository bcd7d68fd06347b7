// How long a container must have been up before it counts as healthy.
import type { Clock } from './clock.js';
import { type Pod, timeOf } from './kinds.js';
import { isReady, type PodContainer, reportedContainers } from './pod.js';
import type { ProbeTiming } from './slim-pod.js';

const SETTLE_MS = 10_000;
const MAX_SETTLE_MS = 120_000;
const RECENT_CRASH_MS = 60_000;
/** The kubelet forgets its back-off after ten minutes, and so do we. */
export const BACK_OFF_RESET_MS = 600_000;
/** A run that lasted longer was not part of a crash loop. After a first crash, only a short run suggests one. */
const LOOP_RUN_MS = { afterOneCrash: 60_000, afterMore: 3_600_000 };
/** Waiting for a liveness probe that first runs later than this would hold up every healthy rollout. */
const EARLY_PROBE_MS = 20_000;
/** Allows for the kubelet's event to arrive, and for timestamps being cut to the second. */
const REPORTING_MS = 2000;

/** An uptime that is clearly longer than the container's last run, or 0 where nothing suggests a crash loop. */
function longerThanLastRunMs({ status: { lastState, restartCount = 0 } }: PodContainer): number {
  const startedAt = timeOf(lastState?.terminated?.startedAt);
  const finishedAt = timeOf(lastState?.terminated?.finishedAt);
  if (!startedAt || !finishedAt) return 0;
  const runMs = finishedAt - startedAt;
  return runMs > LOOP_RUN_MS[restartCount > 1 ? 'afterMore' : 'afterOneCrash'] ? 0 : 2 * runMs + 5000;
}

/** The longest time from one result of a probe until the next has been reported. */
export function probeCycleMs({ periodSeconds = 10, timeoutSeconds = 1 }: ProbeTiming): number {
  return (periodSeconds + timeoutSeconds) * 1000 + REPORTING_MS;
}

/**
 * The uptime by which an early liveness probe has run once. It does not run until the startup probe has passed, nor
 * until the kubelet has reported the container as running, which it does after it has started the pod's other containers
 * (kubernetes pkg/kubelet/prober/worker.go).
 */
function firstProbeMs({ spec, status, podReadyAt, allStartedAt }: PodContainer): number {
  const { livenessProbe, startupProbe } = spec;
  if (!livenessProbe) return 0;
  const { initialDelaySeconds = 0, periodSeconds = 10 } = livenessProbe;
  const delayedMs = Math.max(0, (startupProbe ? podReadyAt : allStartedAt) - timeOf(status.state?.running?.startedAt));
  const beginsMs = Math.max(initialDelaySeconds * 1000, delayedMs);
  return beginsMs - delayedMs + periodSeconds * 1000 <= EARLY_PROBE_MS ? beginsMs + probeCycleMs(livenessProbe) : 0;
}

/** The uptime that shows that the container does not crash. */
function crashFreeMs(container: PodContainer, clock: Clock): number {
  const { spec, status } = container;
  const crashedAt = timeOf(status.lastState?.terminated?.finishedAt);
  const isTrusted = Boolean(spec.readinessProbe ?? spec.startupProbe) && clock.hasReached(crashedAt + RECENT_CRASH_MS);
  return Math.max(isTrusted ? 0 : SETTLE_MS, Math.min(longerThanLastRunMs(container), MAX_SETTLE_MS));
}

/** How long a running container must have been up before its readiness means anything. */
export function uptimeNeededMs(container: PodContainer, clock: Clock): number {
  return Math.max(crashFreeMs(container, clock), firstProbeMs(container));
}

/** Whether the pod is ready, and not merely between two crashes. That is progress, even if a liveness probe has yet to run. */
export function isUp(pod: Pod, clock: Clock): boolean {
  return (
    isReady(pod) &&
    reportedContainers(pod).every((container) => {
      const neededMs = crashFreeMs(container, clock);
      return !neededMs || clock.hasReached(timeOf(container.status.state?.running?.startedAt) + neededMs);
    })
  );
}

/** The time until the container has been up for `uptimeNeededMs` plus `lagMs`. */
export function remainingUptimeMs(container: PodContainer, clock: Clock, lagMs = 0): number {
  const neededMs = uptimeNeededMs(container, clock);
  return neededMs && clock.msUntil(timeOf(container.status.state?.running?.startedAt) + neededMs + lagMs);
}

export function podRemainingUptimeMs(pod: Pod, clock: Clock, lagMs?: number): number {
  return Math.max(0, ...reportedContainers(pod).map((container) => remainingUptimeMs(container, clock, lagMs)));
}

/** Whether the container has crashed repeatedly, and either recently or after runs as long as the present one. */
export function mayStillLoop(container: PodContainer, clock: Clock): boolean {
  const { restartCount = 0, state } = container.status;
  if (restartCount < 2 || !state?.running) return false;
  return !clock.hasReached(
    timeOf(state.running.startedAt) + Math.max(BACK_OFF_RESET_MS, longerThanLastRunMs(container)),
  );
}
