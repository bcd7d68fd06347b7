import {
  DAEMON_SET,
  DEPLOYMENT,
  JOB,
  type Kind,
  oldestFirst,
  POD,
  REPLICA_SET,
  type ReplicaSet,
  STATEFUL_SET,
} from '../../model/kinds.js';
import type { KubeObject } from '../../model/object.js';
import { type Judgement, judgeKind } from './judge.js';
import type { Context, Rollout } from './verdict.js';

/** The rollouts to diagnose for a custom resource: its unready workloads, and the pods that it owns directly. */
export function ownedRollouts(owner: KubeObject, context: Context): readonly Rollout[] {
  const { namespace } = owner.metadata;
  // A cluster-scoped owner's pods could be in any namespace, and we only read the namespaces that were named.
  if (!namespace) return [];
  const owned = <T extends KubeObject>(kind: Kind<T>): readonly T[] =>
    context.evidence.owned(kind, namespace, '')?.(owner) ?? [];

  const workloads = [
    ...owned(DEPLOYMENT),
    ...owned(STATEFUL_SET),
    ...owned(DAEMON_SET),
    // Only the latest ReplicaSet and Job count. The others are old revisions and old attempts.
    ...owned(REPLICA_SET)
      .filter(({ spec }) => spec?.replicas !== 0)
      .sort(byRevision)
      .slice(-1),
    ...owned(JOB).toSorted(oldestFirst).slice(-1),
  ];
  const rollouts = workloads.flatMap((workload) => {
    const { verdict, rollout } = judgeOwned(workload, context);
    return rollout && verdict.state !== 'ready' ? rollout : [];
  });
  return [...rollouts, { workload: owner, id: '', seesPods: true, current: owned(POD), old: [] }];
}

/** Judges a workload that a custom resource owns. */
export function judgeOwned(workload: KubeObject, context: Context): Judgement {
  const { verdict, rollout } = judgeKind(workload, { ...context, first: workload, minReady: undefined });
  // The owner would revert a `rollout undo`, so do not suggest one.
  return { verdict, rollout: rollout && { ...rollout, previous: undefined } };
}

function byRevision(a: ReplicaSet, b: ReplicaSet): number {
  const revisionOf = ({ metadata }: ReplicaSet): number =>
    Number(Object.entries(metadata.annotations ?? {}).find(([name]) => name.endsWith('/revision'))?.[1]) || 0;
  return revisionOf(a) - revisionOf(b) || oldestFirst(a, b);
}
