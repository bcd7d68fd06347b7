import { weightOf } from '../../model/hooks.js';
import { groupBy } from '../../model/multimap.js';
import { isBuiltIn, type KubeObject, keyOf, type ObjectRef, refOf } from '../../model/object.js';
import { dependenciesOf, inNamespaceOf, stageOf } from './order.js';
import type { DeletionGroup } from './steps.js';

/** Ranks are compared from the left. An object that is written later has a higher rank, and is deleted earlier. */
type Rank = readonly [tier: number, wave: number, stage: number, depth: number];

function byRank(a: Rank, b: Rank): number {
  return a[0] - b[0] || a[1] - b[1] || a[2] - b[2] || a[3] - b[3];
}

function ownRank(object: KubeObject): Rank {
  const stage = stageOf(object);
  // Deleting a Namespace or CRD deletes its contents, so it is deleted last whatever its wave. A custom resource is
  // deleted before the workloads, since one of them may be the operator that must finalize it.
  return [Math.min(stage, 1), weightOf(object), isBuiltIn(object) ? stage : 2.5, 0];
}

function dependenciesIn(object: KubeObject): readonly ObjectRef[] {
  try {
    return dependenciesOf({ object });
  } catch {
    // The live depends-on annotation is malformed. That must not stop the object from ever being deleted.
    return [];
  }
}

/** Groups objects for deletion, in the reverse of the order of writing. A group waits until the one before is gone. */
export function deletionGroupsOf(objects: readonly KubeObject[]): readonly DeletionGroup[] {
  const byKey = new Map(objects.map((object) => [keyOf(refOf(object)), object]));
  const ranks = new Map<KubeObject, Rank>();
  function rankOf(object: KubeObject): Rank {
    const known = ranks.get(object);
    if (known) return known;
    let rank = ownRank(object);
    // The rank is stored before the dependencies are visited, since annotations of different revisions may form a
    // cycle.
    ranks.set(object, rank);
    for (const ref of dependenciesIn(object)) {
      const needed =
        byKey.get(keyOf(ref)) ?? (ref.namespace ? undefined : byKey.get(keyOf(inNamespaceOf(object, ref))));
      const below = needed && rankOf(needed);
      if (below && byRank(rank, below) <= 0) rank = [below[0], below[1], below[2], below[3] + 1];
    }
    ranks.set(object, rank);
    return rank;
  }
  const sorted = objects.toSorted((a, b) => byRank(rankOf(b), rankOf(a)));
  return Array.from(groupBy(sorted, (object) => rankOf(object).join()).values(), (group) => ({
    removes: group.map(refOf),
  }));
}
