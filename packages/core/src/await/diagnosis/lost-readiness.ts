import { conditionOf } from '../../model/conditions.js';
import { lastSeen, type Pod, timeOf } from '../../model/kinds.js';
import { isReady, type PodContainer, reportedContainers } from '../../model/pod.js';
import { BACK_OFF_RESET_MS } from '../../model/uptime.js';
import type { Evidence } from '../snapshot/evidence.js';

/** A container that ran for less than this has not shown that it works. */
const LONG_RUN_MS = 120_000;
/** By default the kubelet restarts a container at once, then after 10 s, and doubles that delay up to 5 minutes. */
const BACK_OFF_MS = { first: 10_000, most: 300_000 };
/** The extra delay that the kubelet may add to each restart, and to the first start. */
const LAG_MS = { restart: 5000, start: 15_000 };

/** About a year of restarts. This bounds the loop below, since a saved dump may contain any count. */
const MAX_RESTARTS = 100_000;

/** The end time and length of the container's last finished run. */
function lastRunOf({ status }: PodContainer): { readonly finishedAt: number; readonly ms: number } {
  const { startedAt, finishedAt } = status.state?.terminated ?? status.lastState?.terminated ?? {};
  return { finishedAt: timeOf(finishedAt), ms: timeOf(finishedAt) - timeOf(startedAt) };
}

/** How many runs came before the last finished one. */
function earlierRunsOf({ status }: PodContainer): number {
  return (status.restartCount ?? 0) - (status.state?.running ? 1 : 0);
}

/** The earliest time at which the container's current crash loop can have begun, estimated from its restart count. */
function earliestLoopStart(container: PodContainer): number | undefined {
  const { finishedAt, ms: runMs } = lastRunOf(container);
  const hasCompleted = container.isInit && container.status.state?.terminated?.exitCode === 0;
  if (!finishedAt || runMs >= LONG_RUN_MS || hasCompleted) return undefined;
  const restarts = earlierRunsOf(container);
  let loopMs = runMs + LAG_MS.start;
  for (let restart = 0; restart < Math.min(restarts, MAX_RESTARTS); restart++)
    loopMs += runMs + LAG_MS.restart + (restart && Math.min(BACK_OFF_MS.first * 2 ** (restart - 1), BACK_OFF_MS.most));
  return finishedAt - loopMs;
}

/** When each of the pod's current back-offs began. The kubelet updates one BackOff event throughout a crash loop. */
function backOffsOf(pod: Pod, evidence: Evidence): readonly number[] {
  const changedAt = conditionOf(pod, 'Ready')?.time ?? 0;
  return evidence
    .events(pod, 'known')
    .list.filter((event) => event.reason === 'BackOff' && lastSeen(event) > changedAt - BACK_OFF_RESET_MS)
    .map(({ metadata }) => timeOf(metadata.creationTimestamp));
}

/**
 * Whether the pod has been crashing almost since it started. Having been ready between crashes then does not mean that
 * it worked.
 */
export function hasAlwaysCrashed(pod: Pod, evidence: Evidence): boolean {
  const startedAt = Math.max(timeOf(pod.status?.startTime), conditionOf(pod, 'Initialized', 'True')?.time ?? 0);
  return reportedContainers(pod).some((container) => {
    const loopStart = earliestLoopStart(container);
    if (loopStart === undefined) return false;
    // If the short run was the only one, it does not matter how long the image took to pull.
    if (earlierRunsOf(container) === 0 || loopStart <= startedAt) return true;
    // The first back-off follows the second crash, and dates the loop better than the estimate does.
    const backOffs = backOffsOf(pod, evidence);
    const firstCrashAt = backOffs.length > 0 ? Math.min(...backOffs) - lastRunOf(container).ms - LAG_MS.restart : 0;
    return Math.max(loopStart + LAG_MS.start, firstCrashAt) < startedAt + LONG_RUN_MS;
  });
}

/**
 * When the pod last stopped being ready. If it never was, its Ready condition dates from its start, and this is
 * `undefined`.
 */
export function lastReadyAt(pod: Pod): number | undefined {
  const changedAt = conditionOf(pod, 'Ready')?.time ?? 0;
  const startedAt = timeOf(pod.status?.startTime);
  return !isReady(pod) && startedAt && changedAt > startedAt + 1000 ? changedAt : undefined;
}

/** When a pod that used to work began to fail. It may have been ready between crashes since then. */
export function beganToFailAt(pod: Pod, evidence: Evidence): number | undefined {
  const changedAt = lastReadyAt(pod);
  if (!changedAt || hasAlwaysCrashed(pod, evidence)) return undefined;
  const loopStart = Math.min(...reportedContainers(pod).flatMap((container) => earliestLoopStart(container) ?? []));
  return Math.min(changedAt, ...backOffsOf(pod, evidence).filter((at) => at >= loopStart));
}
