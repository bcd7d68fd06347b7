// Finds the Ingresses and routes that reach pods now, and whose path to those pods the plan changes.

import {
  type BackendRef,
  backendIdOf,
  backendRefsOf,
  breakingFault,
  emptyRulesOf,
  isRoute,
} from '../../await/links/backends.js';
import { hasLabelsOf, noPodFinding, type Service, selects, selectsByLabel } from '../../await/links/selection.js';
import { sameJson } from '../../model/json.js';
import { INGRESS, isKind, SERVICE } from '../../model/kinds.js';
import { groupBy } from '../../model/multimap.js';
import { type KubeObject, keyOf, keyOfObject, labelOf, type ObjectRef, refOf } from '../../model/object.js';
import { asOwner } from '../../model/pod.js';
import type { PreflightFinding } from '../../model/preflight-finding.js';
import type { TrafficAtRisk } from './cut-off-services.js';
import type { PlannedChange, PlannedCluster } from './planned-cluster.js';
import { notStartingFault } from './planned-pods.js';
import { plannedBackendFault } from './traffic.js';

/** The cluster is asked nothing unless a backend changes, or a Service loses a port or is pruned. */
export async function routesAtRisk(cluster: PlannedCluster): Promise<readonly TrafficAtRisk[]> {
  const shrinking = [
    ...cluster.changes.filter(({ live, after }) => isKind(live, SERVICE) && dropsPort(live, after as Service)),
    ...cluster.pruned.filter((live) => isKind(live, SERVICE)).map((live) => ({ live, after: live })),
  ];
  const shrinkingServices = new Map(shrinking.map(({ after }) => [keyOfObject(after), after]));
  const namespaces = groupBy(shrinking, ({ live }) => live.metadata.namespace).keys();
  const others = await Promise.all(Array.from(namespaces, (namespace) => routesOutsideTheSet(namespace, cluster)));
  const routes = [
    ...cluster.set.flatMap(({ check: { live, after } }) => (live && leadsToServices(live) ? { live, after } : [])),
    ...others.flat().map((live) => ({ live, after: live })),
  ].filter(
    ({ live, after }) =>
      !sameJson(backendRefsOf(live).map(pathAndBackendOf), backendRefsOf(after).map(pathAndBackendOf)) ||
      backendRefsOf(after).some(({ ref }) => shrinkingServices.has(keyOf(ref))),
  );
  const risks = await Promise.all(routes.map((route) => riskOf(route, shrinkingServices, cluster)));
  return risks.filter((each) => each !== undefined);
}

function leadsToServices(object: KubeObject): boolean {
  return isKind(object, INGRESS) || isRoute(object);
}

function pathAndBackendOf(backend: BackendRef): string {
  return `${backend.path} ${backendIdOf(backend)}`;
}

function dropsPort(live: Service, after: Service): boolean {
  return (live.spec?.ports ?? []).some(
    ({ name, port }) => !after.spec?.ports?.some((each) => each.name === name && each.port === port),
  );
}

async function routesOutsideTheSet(
  namespace: string | undefined,
  cluster: PlannedCluster,
): Promise<readonly KubeObject[]> {
  const served = (await cluster.attempt(undefined, cluster.reader.servedTypes)) ?? [];
  const lists = await Promise.all([INGRESS, ...served.filter(isRoute)].map((type) => cluster.list(type, namespace)));
  return lists.flatMap((each) => each ?? []).filter((each) => !cluster.inSet(refOf(each)) && !cluster.isPruned(each));
}

/** What the plan puts at risk for one route. `shrinkingServices` are the Services that lose a port or are pruned. */
async function riskOf(
  { live, after }: PlannedChange,
  shrinkingServices: ReadonlyMap<string, KubeObject>,
  cluster: PlannedCluster,
): Promise<TrafficAtRisk | undefined> {
  const before = backendRefsOf(live);
  const reaching = await Promise.all(before.map((backend) => reachesPodsNow(backend, live, cluster)));
  const working = before.filter((_, index) => reaching[index]);
  if (working.length === 0) return undefined;
  const planned = await Promise.all(
    backendRefsOf(after).map(async (backend) => {
      const isSwitched = !working.some(({ ref }) => keyOf(ref) === keyOf(backend.ref));
      const fault =
        (await plannedBackendFault(backend, after, cluster, breakingFault)) ??
        (isSwitched ? await emptyServiceFault(backend, cluster) : undefined);
      return { backend, fault };
    }),
  );
  const isRewritten = !planned.some(({ backend }) => working.some(({ path }) => path === backend.path));
  // One path may share its traffic among several backends, as for a canary.
  const paths = [...groupBy(planned, ({ backend }) => (isRewritten ? '' : backend.path)).values()].filter((backends) =>
    backends.some(
      ({ backend }) =>
        isRewritten || working.some((old) => old.path === backend.path || backendIdOf(old) === backendIdOf(backend)),
    ),
  );
  const broken = paths.filter((backends) => backends.every(({ fault }) => fault)).flat();
  const kept = paths.flat().filter((each) => !each.fault || broken.includes(each));
  const emptied = emptyRulesOf(after).filter((rule) => working.some(({ path }) => path === rule.path));
  return {
    findings: [...broken, ...emptied].map(({ fault, ...where }) => ({
      key: keyOfObject(after),
      object: after,
      finding: { ...(fault as PreflightFinding), harm: 'It reaches pods there now, and would be cut off from them' },
      causedBy: 'backend' in where ? shrinkingServices.get(keyOf(where.backend.ref)) : undefined,
    })),
    liveTraffic: {
      ref: refOf(after),
      parts: [...kept.map(({ backend }) => backendIdOf(backend)), ...emptied.map(({ id }) => id)],
      leaving: [...shrinkingServices.values()].filter((each) => cluster.isPruned(each)).map(asOwner),
    },
  };
}

async function liveServiceOf(ref: ObjectRef, cluster: PlannedCluster): Promise<Service | undefined> {
  const own = cluster.inSet(ref);
  return (own ? own.check.live : ((await cluster.get(ref)) ?? undefined)) as Service | undefined;
}

async function reachesPodsNow(backend: BackendRef, route: KubeObject, cluster: PlannedCluster): Promise<boolean> {
  const service = await liveServiceOf(backend.ref, cluster);
  if (!service || breakingFault(backend, service, route)) return false;
  if (!selectsByLabel(service)) return true;
  const pods = await cluster.podsIn(backend.ref.namespace);
  return pods?.serving.some((pod) => hasLabelsOf(service, pod)) ?? false;
}

async function emptyServiceFault(
  { ref, at }: BackendRef,
  cluster: PlannedCluster,
): Promise<PreflightFinding | undefined> {
  const service = (await cluster.get(ref)) as Service | null | undefined;
  const pods = service && selectsByLabel(service) ? await cluster.podsIn(ref.namespace) : undefined;
  if (!service || !pods) return undefined;
  const isEmpty = !pods.future.some((each) => selects(service, each)) && !cluster.mayBeCreated(ref, service);
  const finding = isEmpty ? noPodFinding(service, pods.future) : notStartingFault(service, pods);
  return finding && { ...finding, message: `it leads to ${labelOf(ref)}, and ${finding.message}`, at };
}
