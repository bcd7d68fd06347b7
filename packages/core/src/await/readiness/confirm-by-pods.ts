import type { Clock } from '../../model/clock.js';
import { containersOf, type Pod, templateOf } from '../../model/kinds.js';
import { isLive, isReady, reportedContainers, restartFingerprintOf } from '../../model/pod.js';
import { count } from '../../model/text.js';
import { mayStillLoop, podRemainingUptimeMs, uptimeNeededMs } from '../../model/uptime.js';
import { failingProbe } from './liveness.js';
import { type Context, progressing, type Rollout, type Verdict } from './verdict.js';

/** Pods may be read from the server's cache, which can be this far behind. That lag must not count as uptime. */
const CACHE_LAG_MS = 10_000;

/**
 * Confirms a controller's "available" against the pods themselves, which show a crash sooner. `stableForMs` replaces
 * the usual minimum uptime for a pod that has not restarted. If it is 0, no pod needs any uptime.
 */
export function confirmByPods(
  verdict: Verdict,
  rollout: Rollout,
  needed: number,
  { evidence, clock }: Context,
  stableForMs: number | undefined,
): Verdict {
  const isLenient = stableForMs === 0;
  // Request the events now, before the pods have been read, to save a round trip.
  if (!isLenient && containersOf(templateOf(rollout.workload)).some(({ livenessProbe }) => livenessProbe))
    evidence.events(rollout.workload, 'warnings');
  if (!rollout.seesPods) return verdict;
  const up = rollout.current.filter((pod) => isLive(pod) && isReady(pod));
  // Pods that the status counts but that we have not seen yet. Terminating and ended pods have been seen, and are not
  // ready.
  const unseen = Math.max(0, (verdict.replicas?.updated ?? 0) - rollout.current.length);
  const { replicas } = verdict;
  if (up.length + unseen < needed)
    return progressing('Starting', `${up.length} of ${needed} pods are ready`, { replicas });

  const checks = up.map((pod) => {
    const containers = isLenient ? [] : reportedContainers(pod);
    const probes = containers.flatMap((container) => failingProbe(pod, container, evidence, clock) ?? []);
    const mustSettle = stableForMs === undefined || containers.some(({ status }) => status.restartCount);
    return {
      isFailing: probes.length > 0,
      isBarelySettled: mustSettle && podRemainingUptimeMs(pod, clock, CACHE_LAG_MS) > 0,
      remainingMs: Math.max(
        mustSettle ? podRemainingUptimeMs(pod, clock) : 0,
        ...probes.map((probe) => probe.remainingMs),
      ),
      limitMs: Math.max(
        0,
        ...containers.map((each) => uptimeNeededMs(each, clock)),
        ...probes.map((probe) => probe.limitMs),
      ),
    };
  });
  const needsFreshRead = up.length < needed || checks.some(({ isBarelySettled }) => isBarelySettled);
  const next = { ...verdict, needsFreshRead, warnings: [...(verdict.warnings ?? []), ...restartWarnings(up, clock)] };
  const remainingMs = checks.map((each) => each.remainingMs).sort((a, b) => a - b)[Math.min(needed, up.length) - 1];
  if (!remainingMs) return next;
  const id = `${restartFingerprintOf(up)} ${checks.some(({ isFailing }) => isFailing)}`;
  const limitMs = checks.reduce((longest, each) => Math.max(longest, each.limitMs), 0);
  return progressing('Stabilizing', `${verdict.message}; checking that they stay up`, {
    replicas,
    hold: { id, remainingMs, limitMs, next },
  });
}

function restartWarnings(pods: readonly Pod[], clock: Clock): readonly string[] {
  const [worst, ...others] = pods
    .flatMap((pod) =>
      reportedContainers(pod)
        .filter((container) => mayStillLoop(container, clock))
        .map(({ status }) => ({ pod: pod.metadata.name, ...status })),
    )
    .sort((a, b) => b.restartCount - a.restartCount);
  if (!worst) return [];
  const more = others.length > 0 ? `; ${count(others.length, 'other container')} restarted too` : '';
  const since = worst.state?.running?.startedAt;
  return [
    `container "${worst.name}" of pod ${worst.pod} has had ${worst.restartCount} restarts, the last at ${since}${more}`,
  ];
}
