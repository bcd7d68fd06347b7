import type { Endpoint } from '../../cluster/objects.js';
import type { Masker } from '../../mask/masker.js';
import type { KubeObject } from '../../model/object.js';
import { type Conflict, type LocatedConflict, MAX_LISTED_CONFLICTS } from '../ownership/conflicts.js';

/** The same endpoint, which shows the masker each object that it reads, however late in the run. */
export function withLearning(endpoint: Endpoint, masker: Masker): Endpoint {
  const learnt = <Answer extends KubeObject | undefined>(object: Answer): Answer => {
    masker.learn(object);
    return object;
  };
  return {
    ...endpoint,
    get: () => endpoint.get().then(learnt),
    // An answer also holds what a webhook added, or someone else wrote meanwhile.
    apply: (object, options) => endpoint.apply(object, options).then(learnt),
    patch: (operations, options) => endpoint.patch(operations, options).then(learnt),
  };
}

export function maskedConflict(conflict: LocatedConflict, object: KubeObject, masker: Masker): LocatedConflict {
  const path = conflict.steps.map((step) => step.slice(2));
  const [live, desired] = masker.field(object, path, [conflict.live, conflict.desired]);
  return { ...conflict, live, desired };
}

/** An object's conflicts as a diff reports them. */
export function reportedConflicts(
  all: readonly LocatedConflict[],
  object: KubeObject,
  masker: Masker,
): { readonly conflicts: readonly Conflict[]; readonly conflictCount: number } {
  const listed = all.slice(0, MAX_LISTED_CONFLICTS).map((each) => maskedConflict(each, object, masker));
  return { conflicts: listed.map(({ steps: _, ...conflict }) => conflict), conflictCount: all.length };
}
