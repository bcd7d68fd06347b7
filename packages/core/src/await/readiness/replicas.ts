import { hasEnded, isLive, isReady } from '../../model/pod.js';
import type { PodCounts } from '../../model/report.js';
import { count } from '../../model/text.js';
import { type MinReady, progressing, type Rollout, ready, type Verdict } from './verdict.js';

export const SCALED_TO_ZERO = 'scaled to zero';

export function parseMinReady(text: string): MinReady | undefined {
  if (/^\d{1,9}$/.test(text)) return Number(text) > 0 ? Number(text) : undefined;
  const percent = Number(/^(\d+(?:\.\d+)?)%$/.exec(text)?.[1]);
  return percent > 0 && percent <= 100 ? `${percent}%` : undefined;
}

/** How many pods must be available. A percentage rounds up. */
export function required(desired: number, minReady: MinReady | undefined): number {
  if (minReady === undefined) return desired;
  return Math.min(
    desired,
    typeof minReady === 'number' ? minReady : Math.ceil((desired * Number.parseFloat(minReady)) / 100),
  );
}

/** The ladder that all replicated workloads share. */
export function judgeReplicas(replicas: PodCounts, minReady: MinReady | undefined): Verdict {
  const { desired, updated, available, old } = replicas;
  const tally = `${available} of ${desired} ${old > 0 ? 'new ' : ''}pods are available`;
  if (minReady !== undefined && desired > 0 && available >= required(desired, minReady))
    return ready(tally, { replicas });
  if (updated < desired) return progressing('Updating', tally, { replicas });
  if (available < desired) return progressing('Starting', tally, { replicas });
  if (old > 0) return progressing('OldPodsRemain', `${count(old, 'old pod')} yet to stop`, { replicas });
  if (updated > desired)
    return progressing('ScalingDown', `${count(updated - desired, 'surplus pod')} yet to stop`, { replicas });
  return ready(desired === 0 ? SCALED_TO_ZERO : tally, { replicas });
}

/**
 * A status counts old and new pods together. Any of the available ones may be old,
 * so it proves only a lower bound; the pods themselves can prove more.
 */
export function availableOfRevision(available: number, old: number, rollout: Rollout): number {
  if (!rollout.seesPods || old === 0) return Math.max(0, available - old);
  const readyOld = rollout.old.filter((pod) => !hasEnded(pod) && isReady(pod)).length;
  const readyNew = rollout.current.filter((pod) => isLive(pod) && isReady(pod)).length;
  return Math.max(0, available - old, Math.min(readyNew, available - readyOld));
}
