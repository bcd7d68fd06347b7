import { asPruned, type BackendRef, backendFault, backendRefsOf, isRoute } from '../../await/links/backends.js';
import {
  candidatesIn,
  isIdleBesideSibling,
  mayBeLabelledLater,
  nearMissOf,
  type PodCandidate,
  type Service,
  selectionFaults,
  selectsByLabel,
} from '../../await/links/selection.js';
import { builtinByType } from '../../cluster/builtin-resources.js';
import { CRON_JOB, DAEMON_SET, DEPLOYMENT, POD, SERVICE, STATEFUL_SET, templateOf } from '../../model/kinds.js';
import { groupKindOf, isBuiltIn, type KubeObject, labelOf, type ObjectRef, refOf, stubOf } from '../../model/object.js';
import type { PreflightFinding } from '../../model/preflight-finding.js';
import { podMatcherFor } from '../plan/remaining-objects.js';
import type { PlannedCluster } from './planned-cluster.js';

/**
 * Findings for a Service's selector and ports. `ofSet` are the set's pod templates in its namespace. The cluster is
 * asked only if those do not satisfy the Service.
 */
export async function serviceFaults(
  service: Service,
  ofSet: readonly PodCandidate[],
  cluster: PlannedCluster,
): Promise<readonly PreflightFinding[]> {
  if (!selectsByLabel(service) || selectionFaults(service, ofSet).length === 0) return [];
  const { namespace } = service.metadata;
  const [pods, ...workloads] = await Promise.all(
    [POD, DEPLOYMENT, STATEFUL_SET, DAEMON_SET, CRON_JOB].map((type) => cluster.list(type, namespace)),
  );
  if (!pods) return [];
  const sameNamespace = cluster.set
    .map(({ check }) => check)
    .filter(({ after }) => after.metadata.namespace === namespace);
  // The pods of a changed template will be replaced. Those of an unchanged one count, as they show what webhooks add.
  const leaving = sameNamespace
    .filter(({ live, after }) => live && JSON.stringify(templateOf(live)) !== JSON.stringify(templateOf(after)))
    .map(({ live }) => podMatcherFor(live));
  const pruned = cluster.prunedIn(namespace);
  const isPruned = (object: KubeObject): boolean =>
    pruned.some((each) => each.metadata.uid === object.metadata.uid || podMatcherFor(each)(object));
  const staying = [
    ...workloads.flatMap((each) => each ?? []),
    ...pods.filter((pod) => !leaving.some((made) => made(pod))),
  ];
  const candidates = [...ofSet, ...candidatesIn(staying.filter((object) => !isPruned(object)))];
  const findings = selectionFaults(service, candidates);
  if (findings[0]?.reason !== 'NoMatchingPods') return findings;
  const hasOperator =
    sameNamespace.some(({ after }) => !isBuiltIn(after) && !isRoute(after)) && !nearMissOf(service, candidates);
  if (hasOperator || mayBeLabelledLater(service, candidates)) {
    cluster.noteUnchecked(`the selector of ${labelOf(refOf(service))} (its pods may be made or labelled later)`);
    return [];
  }
  if (workloads.includes(undefined) && !nearMissOf(service, candidates)) return [];
  const listed = await cluster.attempt(undefined, () => cluster.reader.list(SERVICE, namespace));
  const siblings = [...cluster.ofKind('Service', namespace).map(({ check }) => check.after), ...(listed ?? [])];
  const mayBeIntended = isIdleBesideSibling(service, candidates, siblings as Service[]);
  return findings.map((finding) => ({ ...finding, mayBeIntended }));
}

/** Findings for the objects that an Ingress, a route or an autoscaler points at. */
export async function plannedBackendFaults(
  object: KubeObject,
  cluster: PlannedCluster,
): Promise<readonly PreflightFinding[]> {
  const faults = await Promise.all(
    backendRefsOf(object).map((backend) => plannedBackendFault(backend, object, cluster)),
  );
  return faults.filter((finding) => finding !== undefined);
}

export async function plannedBackendFault(
  backend: BackendRef,
  object: KubeObject,
  cluster: PlannedCluster,
  faultOf = backendFault,
): Promise<PreflightFinding | undefined> {
  const { ref } = backend;
  const isPruned = cluster.isPruned(stubOf(ref));
  const target = isPruned || (await isUnknownKind(ref, cluster)) ? null : await cluster.get(ref);
  if (target === undefined || (target === null && cluster.mayBeCreated(ref, object))) return undefined;
  const finding = faultOf(backend, target, object);
  return finding && isPruned ? asPruned(finding, ref) : finding;
}

/** Whether no version of the kind is served. An autoscaler finds its target by group and kind, in any version. */
async function isUnknownKind(ref: ObjectRef, cluster: PlannedCluster): Promise<boolean> {
  const mayBeDefined = cluster.changing('CustomResourceDefinition.apiextensions.k8s.io').length > 0;
  if (cluster.inSet(ref) || mayBeDefined || builtinByType(ref)) return false;
  const served = await cluster.attempt(undefined, cluster.reader.servedTypes);
  return served !== undefined && !served.some((each) => groupKindOf(each) === groupKindOf(ref));
}
