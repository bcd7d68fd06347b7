import type { Clock } from '../../model/clock.js';
import { latestEvent, reportedAt } from '../../model/events.js';
import { lastSeen, type Pod, timeOf } from '../../model/kinds.js';
import type { PodContainer } from '../../model/pod.js';
import { probeCycleMs } from '../../model/uptime.js';
import type { Evidence } from '../snapshot/evidence.js';

/** A liveness probe that has failed in a container's current run, and is not known to have passed since. */
interface FailingProbe {
  /** The message of the probe's last failure. */
  readonly message: string;
  /** The kubelet is stopping the container, which stays Ready until it has stopped. */
  readonly isKilling: boolean;
  /** If no further failure is reported within this time, the probe has passed. */
  readonly remainingMs: number;
  /** A probe that failed every time would have killed the container within this time. */
  readonly limitMs: number;
}

/** How many events about one object are sent before they are throttled (client-go tools/record/events_cache.go). */
const EVENT_BURST = 25;

/**
 * Detects a failing liveness probe from events, since a pod's status does not show one. The kubelet writes an event for
 * each failure and none for a success, and stops probing once it has decided to kill (kubelet `prober/worker.go`).
 */
export function failingProbe(
  pod: Pod,
  { spec, status }: PodContainer,
  evidence: Evidence,
  clock: Clock,
): FailingProbe | undefined {
  const startedAt = timeOf(status.state?.running?.startedAt);
  if (!spec.livenessProbe || !startedAt) return undefined;
  const failure = latestEvent(evidence.events(pod, 'warnings').list, /^Unhealthy$/, /Liveness probe failed/, spec.name);
  if (!failure || lastSeen(failure) <= startedAt) return undefined;

  const message = failure.message ?? '';
  // kubernetes pkg/kubelet/kuberuntime/kuberuntime_manager.go
  const kill = latestEvent(evidence.events(pod, 'all').list, /^Killing$/, /failed liveness probe/, spec.name);
  if (kill && lastSeen(kill) > startedAt)
    return { message, isKilling: true, remainingMs: Number.POSITIVE_INFINITY, limitMs: Number.POSITIVE_INFINITY };
  const cycleMs = probeCycleMs(spec.livenessProbe);
  const limitMs = cycleMs * (spec.livenessProbe.failureThreshold ?? 3);
  // Once a pod's warnings are throttled, only the absence of a kill shows that the probe has passed.
  const sent = evidence
    .events(pod, 'warnings')
    .list.reduce((sum, { type, count = 1 }) => sum + (type === 'Warning' ? count : 0), 0);
  const remainingMs = clock.msUntil(reportedAt(failure) + (sent < EVENT_BURST ? cycleMs : limitMs));
  return remainingMs > 0 ? { message, isKilling: false, remainingMs, limitMs } : undefined;
}
