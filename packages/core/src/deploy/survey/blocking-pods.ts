import { indexIn } from '../../await/readiness/stateful-set.js';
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

/** Such a StatefulSet replaces no pod while one is unready, not even that one (`statefulset/stateful_set_control.go`). */
export function waitsOnBrokenPods(object: KubeObject): object is StatefulSet {
  return (
    isKind(object, STATEFUL_SET) &&
    object.spec?.podManagementPolicy !== 'Parallel' &&
    object.spec?.updateStrategy?.type !== 'OnDelete'
  );
}

/** Its unready pods, but for those that a partition holds back. */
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
