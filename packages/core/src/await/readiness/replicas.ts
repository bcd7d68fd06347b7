import { POD, type ReplicaSet } from '../../model/kinds.js';
import { hasEnded, isLive, isReady } from '../../model/pod.js';
import type { PodCounts } from '../../model/report.js';
import { selectorText } from '../../model/selector.js';
import { count } from '../../model/text.js';
import type { Evidence } from '../snapshot/evidence.js';
import {
  type Context,
  hasObserved,
  type MinReady,
  NOT_OBSERVED,
  progressing,
  type Rollout,
  ready,
  type Verdict,
} from './verdict.js';

export const SCALED_TO_ZERO = 'scaled to zero';

export function parseMinReady(text: string): MinReady | undefined {
  if (/^\d{1,9}$/.test(text)) return Number(text) > 0 ? Number(text) : undefined;
  const percent = Number(/^(\d+(?:\.\d+)?)%$/.exec(text)?.[1]);
  return percent > 0 && percent <= 100 ? `${percent}%` : undefined;
}

/** How many pods must be available. A percentage rounds up. */
export function requiredPods(desired: number, minReady: MinReady | undefined): number {
  if (minReady === undefined) return desired;
  return Math.min(
    desired,
    typeof minReady === 'number' ? minReady : Math.ceil((desired * Number.parseFloat(minReady)) / 100),
  );
}

/** The checks that all replicated workloads share. */
export function judgeReplicas(replicas: PodCounts, minReady: MinReady | undefined): Verdict {
  const { desired, updated, available, old } = replicas;
  const message = `${available} of ${desired} ${old > 0 ? 'new ' : ''}pods are available`;
  if (minReady !== undefined && desired > 0 && available >= requiredPods(desired, minReady))
    return ready(message, { replicas });
  if (updated < desired) return progressing('Updating', message, { replicas });
  if (available < desired) return progressing('Starting', message, { replicas });
  if (old > 0) return progressing('OldPodsRemain', `${count(old, 'old pod')} yet to stop`, { replicas });
  if (updated > desired)
    return progressing('ScalingDown', `${count(updated - desired, 'surplus pod')} yet to stop`, { replicas });
  return ready(desired === 0 ? SCALED_TO_ZERO : message, { replicas });
}

/**
 * How many pods of the awaited revision are available. A status counts old and new pods together, so it gives only a
 * lower bound. The pods themselves can show more.
 */
export function availableOfRevision(available: number, old: number, rollout: Rollout): number {
  if (!rollout.seesPods || old === 0) return Math.max(0, available - old);
  const readyOld = rollout.old.filter((pod) => !hasEnded(pod) && isReady(pod)).length;
  const readyNew = rollout.current.filter((pod) => isLive(pod) && isReady(pod)).length;
  return Math.max(0, available - old, Math.min(readyNew, available - readyOld));
}

export function replicaSetRollout(
  set: ReplicaSet,
  evidence: Evidence,
  labels = selectorText(set.spec?.selector),
): Rollout {
  const podsOf = evidence.owned(POD, set.metadata.namespace, labels);
  const creator = (set.status?.replicas ?? 0) < (set.spec?.replicas ?? 1) ? set : undefined;
  return { workload: set, id: '', seesPods: Boolean(podsOf), current: podsOf?.(set) ?? [], old: [], creator };
}

export function judgeReplicaSet({ metadata, spec, status }: ReplicaSet, { minReady }: Context): Verdict {
  if (!hasObserved(status, metadata)) return NOT_OBSERVED;
  const { replicas: updated = 0, availableReplicas: available = 0 } = status ?? {};
  return judgeReplicas({ desired: spec?.replicas ?? 1, updated, available, old: 0 }, minReady);
}
