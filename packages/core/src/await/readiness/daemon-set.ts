import { type DaemonSet, POD, type Pod, templateOf } from '../../model/kinds.js';
import { isLive } from '../../model/pod.js';
import { selectorText } from '../../model/selector.js';
import type { Evidence } from '../snapshot/evidence.js';
import { awaitingDeletion, historyOf, revisionHashOf, templateIn } from './history.js';
import { availableOfRevision, judgeReplicas } from './replicas.js';
import { type Context, hasObserved, NOT_OBSERVED, type Rollout, ready, type Verdict } from './verdict.js';

export function daemonSetRollout(set: DaemonSet, evidence: Evidence): Rollout {
  const { metadata, spec, status } = set;
  const podsOf = evidence.owned(POD, metadata.namespace, selectorText(spec?.selector));
  const pods = hasObserved(status, metadata) ? (podsOf?.(set) ?? []) : [];
  const generation = metadata.annotations?.['deprecated.daemonset.template.generation'];
  // Match pods as the controller does: by template generation or, for pods that outlived a rollback, by hash.
  const isAwaited = (pod: Pod): boolean => {
    if (generation && pod.metadata.labels?.['pod-template-generation'] === generation) return true;
    const [newest] = historyOf(set, evidence);
    return newest !== undefined && revisionHashOf(newest) === revisionHashOf(pod);
  };
  const old = pods.filter((pod) => !isAwaited(pod));
  const current = pods.filter(isAwaited);
  return {
    workload: set,
    id: generation ?? '',
    seesPods: Boolean(podsOf),
    current,
    old,
    creator: (status?.updatedNumberScheduled ?? 0) < (status?.desiredNumberScheduled ?? 0) ? set : undefined,
    revision: () => historyOf(set, evidence)[0]?.revision,
    previous: () => (old[0] ? templateOf(old[0]) : templateIn(historyOf(set, evidence)[1])),
  };
}

export function judgeDaemonSet(set: DaemonSet, { minReady }: Context, rollout: Rollout): Verdict {
  const { metadata, spec, status } = set;
  if (!hasObserved(status, metadata)) return NOT_OBSERVED;
  const { desiredNumberScheduled: desired = 0, updatedNumberScheduled: updated = 0 } = status ?? {};
  const { currentNumberScheduled: scheduled = 0, numberAvailable = 0 } = status ?? {};
  const old = Math.max(0, scheduled - updated);
  const available = Math.min(updated, availableOfRevision(numberAvailable, old, rollout));
  const replicas = { desired, updated, available, old };
  if (desired === 0) {
    const warnings = ['it matches no node: check its nodeSelector, affinity and tolerations'];
    return ready('no pod is scheduled', { replicas, warnings });
  }
  const verdict = judgeReplicas(replicas, minReady);
  const isIdle = scheduled === desired && available === updated && rollout.old.every(isLive);
  const isOnDelete = spec?.updateStrategy?.type === 'OnDelete';
  return verdict.state !== 'ready' && isOnDelete && old > 0 && isIdle
    ? awaitingDeletion(set, verdict, rollout.old)
    : verdict;
}
