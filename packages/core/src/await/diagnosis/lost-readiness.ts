import { conditionOf } from '../../model/conditions.js';
import { lastSeen, type Pod, timeOf } from '../../model/kinds.js';
import { type PodContainer, reportedContainers } from '../../model/pod.js';
import { FORGOTTEN_MS } from '../../model/uptime.js';
import type { Evidence } from '../snapshot/evidence.js';

/** A run that is shorter does not show that a container works. */
const LONG_RUN_MS = 120_000;
/** The kubelet restarts at once, then after 10 s, and doubles that up to 5 minutes, by default. */
const BACK_OFF_MS = { first: 10_000, most: 300_000 };
/** What the kubelet may add to each restart, and to the first start. */
const LAG_MS = { restart: 5000, start: 15_000 };

/** A year of them. A saved dump may claim any number. */
const MAX_RESTARTS = 100_000;

/** The earliest time at which this container's present run of short lives can have begun. */
function loopBeganBy({ status }: PodContainer): number | undefined {
  const { startedAt, finishedAt } = status.state?.terminated ?? status.lastState?.terminated ?? {};
  const runMs = timeOf(finishedAt) - timeOf(startedAt);
  if (!finishedAt || runMs >= LONG_RUN_MS) return undefined;
  const restarts = (status.restartCount ?? 0) - (status.state?.running ? 1 : 0);
  let loopMs = runMs + LAG_MS.start;
  for (let restart = 0; restart < Math.min(restarts, MAX_RESTARTS); restart++)
    loopMs += runMs + LAG_MS.restart + (restart && Math.min(BACK_OFF_MS.first * 2 ** (restart - 1), BACK_OFF_MS.most));
  return timeOf(finishedAt) - loopMs;
}

/** Its crashes account for its whole life, so that it was ready now and then says nothing. */
export function hasAlwaysCrashed(pod: Pod): boolean {
  const startedAt = timeOf(pod.status?.startTime);
  return reportedContainers(pod).some((container) => (loopBeganBy(container) ?? Number.POSITIVE_INFINITY) <= startedAt);
}

/** When a pod that had worked stopped being ready. One that never was has its condition from its start. */
export function lostReadinessAt(pod: Pod, evidence: Evidence): number | undefined {
  const [changedAt = 0, startedAt] = [conditionOf(pod, 'Ready')?.time, timeOf(pod.status?.startTime)];
  if (!startedAt || changedAt <= startedAt + 1000 || hasAlwaysCrashed(pod)) return undefined;
  const beganBy = Math.min(...reportedContainers(pod).flatMap((container) => loopBeganBy(container) ?? []));
  // In a crash loop the condition changes with each run, while the kubelet's event stays the same one.
  const backOffs = evidence
    .events(pod, 'known')
    .list.filter((event) => event.reason === 'BackOff' && lastSeen(event) > changedAt - FORGOTTEN_MS)
    .map(({ metadata }) => timeOf(metadata.creationTimestamp));
  return Math.min(changedAt, ...backOffs.filter((at) => at >= beganBy));
}
