import { indexIn, recreatesPods } from '../../await/readiness/stateful-set.js';
import { builtinByName } from '../../cluster/builtin-resources.js';
import type { Resource } from '../../cluster/cluster.js';
import { listAll } from '../../cluster/list.js';
import { valueAt } from '../../model/json.js';
import { controllerOf, isKind, type Pod, STATEFUL_SET, type StatefulSet } from '../../model/kinds.js';
import type { KubeObject } from '../../model/object.js';
import { isReady } from '../../model/pod.js';
import { selectorText } from '../../model/selector.js';
import type { ObjectAccess } from './access.js';

export const PODS = builtinByName('pods') as Resource;

/**
 * Whether this StatefulSet may refuse to replace any pod while one is unready, even the unready one
 * (`statefulset/stateful_set_control.go`).
 *
 * A Parallel set can wait too if the feature gate MaxUnavailableStatefulSet is on, as it is in Kubernetes 1.35.0 to
 * 1.35.3. The server then defaults `maxUnavailable`, so only a `rollingUpdate` block without it shows that the gate is
 * off.
 */
export function waitsOnBrokenPods(object: KubeObject): object is StatefulSet {
  if (!isKind(object, STATEFUL_SET) || recreatesPods(object)) return false;
  const { type, rollingUpdate } = object.spec?.updateStrategy ?? {};
  if (type === 'OnDelete') return false;
  return (
    object.spec?.podManagementPolicy !== 'Parallel' || !rollingUpdate || rollingUpdate.maxUnavailable !== undefined
  );
}

/** The StatefulSet's unready pods, except those that a partition excludes from the rollout. */
export async function brokenPodsOf({ api, signal }: ObjectAccess, set: StatefulSet): Promise<readonly Pod[]> {
  const collection = { resource: PODS, namespace: set.metadata.namespace, labels: selectorText(set.spec?.selector) };
  const partition = Number(valueAt(set, 'spec', 'updateStrategy', 'rollingUpdate', 'partition') ?? 0);
  return ((await listAll(api, collection, { signal })).objects as readonly Pod[]).filter(
    (pod) =>
      controllerOf(pod)?.uid === set.metadata.uid &&
      !pod.metadata.deletionTimestamp &&
      !isReady(pod) &&
      indexIn(set, pod) >= partition,
  );
}
