import { latest } from '../../model/events.js';
import type { Finding } from '../../model/finding.js';
import { describe } from '../../model/hint.js';
import { containersOf, lastSeen, timeOf } from '../../model/kinds.js';
import type { PodContainer } from '../../model/pod.js';
import type { PodContext } from './pod-context.js';

const SLOW_HOOK_MS = 10_000;
/** Hooks often wait a moment for a proxy, which is no reason to read each pod's events. */
const USUAL_START_MS = 30_000;

/**
 * A postStart hook has no time limit, and the kubelet writes no status until it returns
 * (`kuberuntime/kuberuntime_container.go`). So the only sign is a start that the events know of and the status does not.
 */
export function hookFinding({ pod, evidence, clock }: PodContext, { spec, status }: PodContainer): Finding | undefined {
  if (!spec.lifecycle?.postStart || status.state?.running) return undefined;
  const isOverdue = clock.hasReached(timeOf(pod.metadata.creationTimestamp) + USUAL_START_MS);
  const events = evidence.events(pod, isOverdue ? 'all' : 'usual').list;
  const start = latest(events, /^Started$/, undefined, spec.name);
  const ending = status.state?.terminated ?? status.lastState?.terminated;
  const knownRuns = ending ? status.restartCount + 1 : 0;
  if (!start || (start.count ?? 1) <= knownRuns) return undefined;

  const since = events.filter((event) => lastSeen(event) >= lastSeen(start));
  const names = containersOf(pod).map(({ name }) => name);
  // Containers are started in turn, so news of a later one means that this hook has returned.
  const hasMovedOn = names
    .slice(names.indexOf(spec.name) + 1)
    .some((name) => latest(since, /^(Pulling|Pulled|Created|Started)$/, undefined, name));
  if (hasMovedOn || latest(since, /^(FailedPostStartHook|Killing)$/, undefined, spec.name)) return undefined;
  if (!clock.hasReached(lastSeen(start) + SLOW_HOOK_MS)) return undefined;
  return {
    reason: 'HookRunning',
    severity: 'slow',
    container: spec.name,
    message: 'it has started, but its postStart hook has not returned, and the pod waits for that',
    advice: 'Make the hook end, or move the waiting into a startupProbe',
    hint: describe(pod),
  };
}
