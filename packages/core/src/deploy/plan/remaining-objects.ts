import { completionOf } from '../../model/completion.js';
import { type Json, valueAt } from '../../model/json.js';
import { isKind, POD, templateOf } from '../../model/kinds.js';
import { groupKindOf, isBuiltIn, type KubeObject, keyOfObject } from '../../model/object.js';
import { referencedKeysOf } from '../../model/references.js';
import { parseSelector, selectorText } from '../../model/selector.js';
import { CRD, definedKind } from './prerequisites.js';

/** The objects that will still exist after the run. */
export interface RemainingObjects {
  has(object: KubeObject): boolean;
  /** A remaining object that uses this one. */
  userOf(object: KubeObject): KubeObject | undefined;
  /** A remaining object that would be deleted with this one, which is its owner, its Namespace or its CRD. */
  heldBy(object: KubeObject): KubeObject | undefined;
  /** Whether a pod or workload in the cluster will still use `needed` after the run. */
  stays(user: KubeObject, needed: KubeObject): boolean;
}

/** `objects` are the remaining objects as they will be. `stays` is asked only about users that are not among them. */
export function remainingObjectsOf(
  objects: readonly KubeObject[],
  stays: RemainingObjects['stays'] = () => true,
): RemainingObjects {
  const keys = new Set(objects.map(keyOfObject));
  const users = new Map<string, KubeObject>();
  const held = new Map<string, KubeObject>();
  for (const object of objects) {
    for (const key of completionOf(object) ? [] : referencedKeysOf(object)) users.set(key, object);
    const { ownerReferences = [], namespace } = object.metadata;
    for (const { uid } of ownerReferences) held.set(`owner ${uid}`, object);
    held.set(`namespace ${namespace}`, object).set(`kind ${groupKindOf(object)}`, object);
  }
  return {
    has: (object) => keys.has(keyOfObject(object)),
    userOf: (object) => users.get(keyOfObject(object)),
    heldBy(object) {
      const kind = groupKindOf(object);
      if (kind === 'Namespace' && held.has(`namespace ${object.metadata.name}`))
        return held.get(`namespace ${object.metadata.name}`);
      return (
        (kind === CRD ? held.get(`kind ${definedKind(object)}`) : undefined) ?? held.get(`owner ${object.metadata.uid}`)
      );
    },
    stays: (user, needed) => !keys.has(keyOfObject(user)) && stays(user, needed),
  };
}

/**
 * Predicts which pods and workloads will still exist once the rollout is over. In doubt about a pod it says no, so that
 * the preview shows the deletion. The pods are read again just before anything is deleted.
 */
export function staysAfterRollout(
  written: readonly { readonly live: KubeObject | undefined; readonly after: KubeObject; readonly change: string }[],
  deleted: readonly KubeObject[],
): RemainingObjects['stays'] {
  const workloads = written.flatMap(({ live, after }) =>
    live && templateOf(live) ? { owns: podMatcherFor(live), after } : [],
  );
  const deletedUids = new Set(deleted.map(({ metadata }) => metadata.uid));
  const deletedWorkloads = deleted.filter(templateOf).map(podMatcherFor);
  const changing = written.flatMap(({ change, after }) => (change === 'unchanged' ? [] : after));
  // We cannot predict what an operator will delete, so any owned object may go if a custom resource changes.
  const changesCustomResource = [...deleted, ...changing].some((object) => !isBuiltIn(object));
  return (user) => {
    if ([user.metadata, ...(user.metadata.ownerReferences ?? [])].some(({ uid }) => deletedUids.has(uid))) return false;
    if (isKind(user, POD) && deletedWorkloads.some((owns) => owns(user))) return false;
    const workload = isKind(user, POD) ? workloads.find(({ owns }) => owns(user))?.after : undefined;
    if (workload) return valueAt(workload, 'spec', 'updateStrategy', 'type') === 'OnDelete';
    return !(changesCustomResource && user.metadata.ownerReferences?.length);
  };
}

/** Returns a test of whether a pod belongs to this workload, judged by the workload's present selector. */
export function podMatcherFor(workload: KubeObject | undefined): (pod: KubeObject) => boolean {
  if (!workload || isKind(workload, POD)) return () => false;
  const selector: Json | undefined = valueAt(workload, 'spec', 'selector');
  const ofTemplate = { matchLabels: templateOf(workload)?.metadata?.labels };
  const text = (isBuiltIn(workload) && selectorText(selector as object | undefined)) || selectorText(ofTemplate);
  const matches = parseSelector(text);
  return ({ metadata: pod }) =>
    pod.namespace === workload.metadata.namespace &&
    text !== '' &&
    Boolean(pod.ownerReferences?.length) &&
    matches(pod.labels);
}
