import { conditionOf } from '../../model/conditions.js';
import { lastSeen, type Pod, timeOf } from '../../model/kinds.js';
import { isReady, type PodContainer, reportedContainers } from '../../model/pod.js';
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

/** The last run that has ended. */
function lastRunOf({ status }: PodContainer): { readonly finishedAt: number; readonly ms: number } {
  const { startedAt, finishedAt } = status.state?.terminated ?? status.lastState?.terminated ?? {};
  return { finishedAt: timeOf(finishedAt), ms: timeOf(finishedAt) - timeOf(startedAt) };
}

/** How many runs came before the last one that has ended. */
function earlierRunsOf({ status }: PodContainer): number {
  return (status.restartCount ?? 0) - (status.state?.running ? 1 : 0);
}

/** The earliest time at which this container's present run of short lives can have begun. */
function loopBeganBy(container: PodContainer): number | undefined {
  const { finishedAt, ms: runMs } = lastRunOf(container);
  const hasCompleted = container.isInit && container.status.state?.terminated?.exitCode === 0;
  if (!finishedAt || runMs >= LONG_RUN_MS || hasCompleted) return undefined;
  const restarts = earlierRunsOf(container);
  let loopMs = runMs + LAG_MS.start;
  for (let restart = 0; restart < Math.min(restarts, MAX_RESTARTS); restart++)
    loopMs += runMs + LAG_MS.restart + (restart && Math.min(BACK_OFF_MS.first * 2 ** (restart - 1), BACK_OFF_MS.most));
  return finishedAt - loopMs;
}

/** When the kubelet began each back-off that still goes on. Its event stays the same one through a crash loop. */
function backOffsOf(pod: Pod, evidence: Evidence): readonly number[] {
  const changedAt = conditionOf(pod, 'Ready')?.time ?? 0;
  return evidence
    .events(pod, 'known')
    .list.filter((event) => event.reason === 'BackOff' && lastSeen(event) > changedAt - FORGOTTEN_MS)
    .map(({ metadata }) => timeOf(metadata.creationTimestamp));
}

/** Its crashes account for its life but for a short first run, so that it was ready now and then says nothing. */
export function hasAlwaysCrashed(pod: Pod, evidence: Evidence): boolean {
  const startedAt = Math.max(timeOf(pod.status?.startTime), conditionOf(pod, 'Initialized', 'True')?.time ?? 0);
  return reportedContainers(pod).some((container) => {
    const beganBy = loopBeganBy(container);
    if (beganBy === undefined) return false;
    // Where the short run was its only one, it does not matter how long the image took to pull.
    if (earlierRunsOf(container) === 0 || beganBy <= startedAt) return true;
    // The first back-off follows the second crash, and dates the loop better than a sum of its runs.
    const backOffs = backOffsOf(pod, evidence);
    const firstCrashAt = backOffs.length > 0 ? Math.min(...backOffs) - lastRunOf(container).ms - LAG_MS.restart : 0;
    return Math.max(beganBy + LAG_MS.start, firstCrashAt) < startedAt + LONG_RUN_MS;
  });
}

/** When it last stopped being ready. One that never was has its condition from its start. */
export function lastReadyAt(pod: Pod): number | undefined {
  const changedAt = conditionOf(pod, 'Ready')?.time ?? 0;
  const startedAt = timeOf(pod.status?.startTime);
  return !isReady(pod) && startedAt && changedAt > startedAt + 1000 ? changedAt : undefined;
}

/** When a pod that had worked began to fail. It may have been ready between its crashes since. */
export function beganToFailAt(pod: Pod, evidence: Evidence): number | undefined {
  const changedAt = lastReadyAt(pod);
  if (!changedAt || hasAlwaysCrashed(pod, evidence)) return undefined;
  const beganBy = Math.min(...reportedContainers(pod).flatMap((container) => loopBeganBy(container) ?? []));
  return Math.min(changedAt, ...backOffsOf(pod, evidence).filter((at) => at >= beganBy));
}
