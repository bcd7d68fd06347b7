import type { Cluster } from '../../cluster/cluster.js';
import { getOne } from '../../cluster/list.js';
import type { Manifest } from '../../model/manifest.js';
import { groupKindOf, groupOf, type KubeObject, keyOf, labelOf, type ObjectRef, refOf } from '../../model/object.js';
import type { Problem } from '../../model/report.js';
import { besides, DEPENDS_ON, type Position } from '../plan/order.js';
import { problem } from '../plan/problems.js';

/** Finds an object's gates: in the set, or else in the cluster. */
export async function findGates(
  cluster: Cluster,
  manifest: Manifest,
  positions: ReadonlyMap<string, Position>,
  warn: (message: string) => void,
  signal: AbortSignal | undefined,
): Promise<{ readonly gates: readonly ObjectRef[]; readonly problems: readonly Problem[] }> {
  const { object } = manifest;
  const key = keyOf(refOf(object));
  const named = positions.get(key)?.gates ?? [];
  const gates: ObjectRef[] = [];
  const problems: Problem[] = [];
  for (const gate of named) {
    const isInSet = positions.has(keyOf(gate));
    const what = `${labelOf(gate)}${gate.namespace ? ` in namespace "${gate.namespace}"` : ''}`;
    // The mark of a manifest that was written for one namespace and is deployed to another.
    const twin = keyOf(besides(object, gate));
    if (!isInSet && twin !== key && positions.has(twin) && !named.some((each) => keyOf(each) === twin)) {
      warn(
        `${labelOf(refOf(object))} waits for ${what}, though this set has its own in "${object.metadata.namespace}". To wait for that one, write ${groupOf(gate.apiVersion)}/${gate.kind}/${gate.name} in ${DEPENDS_ON}`,
      );
    }
    const found = isInSet ? gate : await inCluster(cluster, object, gate, signal);
    if (found) gates.push(found);
    else
      problems.push(
        problem(
          manifest,
          'InvalidInput',
          `${DEPENDS_ON} names ${what}, which is neither in this set nor in the cluster`,
        ),
      );
  }
  return { gates, problems };
}

async function inCluster(
  { api, discovery }: Cluster,
  dependant: KubeObject,
  named: ObjectRef,
  signal: AbortSignal | undefined,
): Promise<ObjectRef | undefined> {
  const resource = (await discovery.all(signal)).find((each) => groupKindOf(each) === groupKindOf(named));
  const gate = resource?.namespaced && !named.namespace ? besides(dependant, named) : named;
  if (!resource || resource.namespaced !== (gate.namespace !== undefined)) return undefined;
  const { objects } = await getOne(api, { ...gate, resource, metadataOnly: true }, { signal });
  return objects.length > 0 ? { ...gate, apiVersion: resource.apiVersion } : undefined;
}
