import { POD, type ReplicaSet } from '../../model/kinds.js';
import { selectorText } from '../../model/selector.js';
import type { Evidence } from '../snapshot/evidence.js';
import { judgeReplicas } from './replicas.js';
import { type Context, hasObserved, NOT_OBSERVED, type Rollout, type Verdict } from './verdict.js';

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
