import { isRoute, type Pointer, pointerFault, pointersOf } from '../../await/links/backends.js';
import {
  type Candidate,
  candidatesIn,
  mayBeLabelledLater,
  nearMissOf,
  type Service,
  selectionFaults,
  selectsByLabel,
} from '../../await/links/selection.js';
import { builtinByType } from '../../cluster/builtin-resources.js';
import { CRON_JOB, DAEMON_SET, DEPLOYMENT, POD, STATEFUL_SET, templateOf } from '../../model/kinds.js';
import { groupKindOf, isBuiltIn, type KubeObject, keyOf, labelOf, type ObjectRef, refOf } from '../../model/object.js';
import type { Omen } from '../../model/omen.js';
import type { Foresight } from './foresight.js';
import { makerTestOf } from './room.js';

/** `ofSet` are the set's templates in the Service's namespace. The cluster is asked only if they do not satisfy it. */
export async function serviceFaults(
  service: Service,
  ofSet: readonly Candidate[],
  foresight: Foresight,
): Promise<readonly Omen[]> {
  if (!selectsByLabel(service) || selectionFaults(service, ofSet).length === 0) return [];
  const { namespace } = service.metadata;
  const [pods, ...workloads] = await Promise.all(
    [POD, DEPLOYMENT, STATEFUL_SET, DAEMON_SET, CRON_JOB].map((type) => foresight.list(type, namespace)),
  );
  if (!pods) return [];
  const near = foresight.set.map(({ check }) => check).filter(({ after }) => after.metadata.namespace === namespace);
  // The pods of a template that changes will not last. Those of one that stays show what a webhook adds to it.
  const leaving = near
    .filter(({ live, after }) => live && JSON.stringify(templateOf(live)) !== JSON.stringify(templateOf(after)))
    .map(({ live }) => makerTestOf(live));
  const pruned = foresight.prunedIn(namespace);
  const isPruned = (object: KubeObject): boolean =>
    pruned.some((each) => each.metadata.uid === object.metadata.uid || makerTestOf(each)(object));
  const staying = [
    ...workloads.flatMap((each) => each ?? []),
    ...pods.filter((pod) => !leaving.some((made) => made(pod))),
  ];
  const candidates = [...ofSet, ...candidatesIn(staying.filter((object) => !isPruned(object)))];
  const omens = selectionFaults(service, candidates);
  if (omens[0]?.reason !== 'NoMatchingPods') return omens;
  const hasOperator =
    near.some(({ after }) => !isBuiltIn(after) && !isRoute(after)) && !nearMissOf(service, candidates);
  if (!hasOperator && !mayBeLabelledLater(service, candidates))
    return workloads.includes(undefined) && !nearMissOf(service, candidates) ? [] : omens;
  foresight.leaveUnchecked(`the selector of ${labelOf(refOf(service))} (its pods may be made or labelled later)`);
  return [];
}

/** For an Ingress, a route or an autoscaler. */
export async function pointerFaults(object: KubeObject, foresight: Foresight): Promise<readonly Omen[]> {
  const faultOf = async (pointer: Pointer): Promise<Omen | undefined> => {
    const { ref } = pointer;
    const isPruned = foresight.prunedIn(ref.namespace).some((each) => keyOf(refOf(each)) === keyOf(ref));
    const target = isPruned || (await isUnknownKind(ref, foresight)) ? null : await foresight.get(ref);
    if (target === undefined || (target === null && foresight.mayCome(ref, object))) return undefined;
    const omen = pointerFault(pointer, target);
    return omen && isPruned
      ? {
          ...omen,
          message: `${labelOf(ref)} is no longer in the set, and will be pruned`,
          advice: 'Correct the name, or put it back',
        }
      : omen;
  };
  return (await Promise.all(pointersOf(object).map(faultOf))).filter((omen) => omen !== undefined);
}

/** An autoscaler finds its target by group and kind, in whichever version. */
async function isUnknownKind(ref: ObjectRef, foresight: Foresight): Promise<boolean> {
  const { discovery } = foresight.run.cluster;
  const mayBeDefined = foresight.changing('CustomResourceDefinition.apiextensions.k8s.io').length > 0;
  if (foresight.inSet(ref) || mayBeDefined || builtinByType(ref)) return false;
  const served = await foresight.attempt(undefined, () => discovery.all(foresight.signal));
  return served !== undefined && !served.some((each) => groupKindOf(each) === groupKindOf(ref));
}
