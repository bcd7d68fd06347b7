// Finds the Services that reach pods now, and whose path to those pods the plan changes.
import { isRoute } from '../../await/links/backends.js';
import { predecessorsOf, type ServiceChange, workingPortsOf } from '../../await/links/cut-off.js';
import {
  declaresPort,
  declaresPorts,
  hasLabelsOf,
  maySelect,
  nearMissOf,
  noPodFinding,
  type PodCandidate,
  portFinding,
  type Service,
  selects,
} from '../../await/links/selection.js';
import { isSilentKind } from '../../await/readiness/custom/rule-for.js';
import { sameJson, valueAt } from '../../model/json.js';
import { containersOf, isKind, SERVICE, templateOf } from '../../model/kinds.js';
import { groupBy } from '../../model/multimap.js';
import { isBuiltIn, type KubeObject, keyOfObject, labelOf, refOf } from '../../model/object.js';
import { asOwner } from '../../model/pod.js';
import type { PreflightFinding } from '../../model/preflight-finding.js';
import { count } from '../../model/text.js';
import type { LiveTraffic, Plan } from '../plan/plan.js';
import type { ObjectFinding, PlannedChange, PlannedCluster } from './planned-cluster.js';
import { notStartingFault, type PlannedPods, type ServingPod } from './planned-pods.js';
import { replicasOf } from './starting-workload.js';

/** Traffic that works now and that the plan puts at risk: the harm that is expected, and what the wait must verify. */
export interface TrafficAtRisk {
  readonly findings: readonly ObjectFinding[];
  readonly liveTraffic: LiveTraffic;
}

/** The cluster is asked nothing unless a selector, a label or a port changes, or a workload is pruned. */
export async function servicesAtRisk(cluster: PlannedCluster): Promise<readonly TrafficAtRisk[]> {
  const lives = [...cluster.changes.map(({ live }) => live), ...cluster.pruned];
  const namespaces = groupBy(lives, ({ metadata }) => metadata.namespace).keys();
  const results = Array.from(namespaces, async (namespace) => {
    const services = namespace === undefined ? [] : await affectedServicesIn(namespace, cluster);
    const pods = services.length > 0 ? await cluster.podsIn(namespace) : undefined;
    return services.flatMap((service) => (pods && riskOf(service, pods, cluster)) ?? []);
  });
  return (await Promise.all(results)).flat();
}

/**
 * The Service that made the release's last revision fail, if it is unchanged. Applying the same set again does not fix
 * it, so the wait must verify it again.
 */
export function stillCutOff({ desired, objects }: Plan): readonly LiveTraffic[] {
  const { reason = '', message = '' } = desired.release?.record.revisions.at(-1)?.cause ?? {};
  if (!/^(NoMatchingPods|PortNotFound)$/.test(reason)) return [];
  return [...objects.values()].flatMap(({ check: { after, change } }) => {
    const ref = refOf(after);
    if (!isKind(after, SERVICE) || change !== 'unchanged' || !message.startsWith(`${labelOf(ref)}: `)) return [];
    const ports = reason === 'PortNotFound' ? (after.spec?.ports ?? []) : [];
    return { ref, parts: ports.map(({ port }) => String(port)), leaving: [] };
  });
}

async function affectedServicesIn(namespace: string, cluster: PlannedCluster): Promise<readonly ServiceChange[]> {
  const workloads = cluster.changes.filter(({ live }) => live.metadata.namespace === namespace && templateOf(live));
  const pruned = cluster.prunedIn(namespace).filter(templateOf);
  const labelsOf = (workload: KubeObject): Readonly<Record<string, string>> =>
    templateOf(workload)?.metadata?.labels ?? {};
  const dropsLabel = ({ live, after }: PlannedChange): boolean =>
    Object.entries(labelsOf(live)).some(([key, value]) => labelsOf(after)[key] !== value);
  const mayAffectOthers = pruned.length > 0 || workloads.some((each) => dropsLabel(each) || dropsPort(each));
  const listed = mayAffectOthers
    ? await cluster.attempt('Services', () => cluster.reader.list(SERVICE, namespace))
    : [];
  const services = [
    ...cluster.ofKind('Service', namespace).flatMap(({ check: { live, after } }) => (live ? { live, after } : [])),
    ...(listed ?? []).flatMap((live) => (cluster.inSet(refOf(live)) ? [] : { live, after: live })),
  ] as readonly ServiceChange[];

  return services.filter(({ live, after }) => {
    const selector = Object.entries(live.spec?.selector ?? {});
    if (selector.length === 0 || live.spec?.type === 'ExternalName' || cluster.isPruned(live)) return false;
    const mayHave = (workload: KubeObject): boolean => maySelect(live, labelsOf(workload));
    // A selector label that the template lacks was added to the running pods, and may not be added to the new ones.
    const losesPods = (change: PlannedChange): boolean =>
      !sameJson(templateOf(change.live), templateOf(change.after)) &&
      (dropsPort(change) || selector.some(([key, value]) => labelsOf(change.after)[key] !== value));
    return (
      !sameJson(routingOf(live), routingOf(after)) ||
      pruned.some(mayHave) ||
      workloads.some((change) => mayHave(change.live) && losesPods(change))
    );
  });
}

function routingOf({ spec }: Service): unknown {
  return [spec?.selector, spec?.ports?.map(({ port, targetPort, protocol }) => [port, targetPort, protocol])];
}

function dropsPort({ live, after }: PlannedChange): boolean {
  const portsOf = (workload: KubeObject): readonly string[] =>
    containersOf(templateOf(workload))
      .flatMap(({ ports = [] }) => ports)
      .map(({ name, containerPort, protocol }) => `${name} ${containerPort} ${protocol}`);
  return portsOf(live).some((port) => !portsOf(after).includes(port));
}

function riskOf(change: ServiceChange, pods: PlannedPods, cluster: PlannedCluster): TrafficAtRisk | undefined {
  const { live, after } = change;
  const reached = pods.serving.filter((pod) => hasLabelsOf(live, pod));
  if (reached.length === 0 || after.spec?.type === 'ExternalName' || isScaledDown(change, reached)) return undefined;
  const selected = pods.future.filter((each) => selects(after, each));
  const ports = workingPortsOf(change, reached);
  const hasSelector = Object.keys(after.spec?.selector ?? {}).length > 0;
  const faults =
    hasSelector && selected.length > 0
      ? [notStartingFault(after, pods) ?? portFaults(change, reached, selected)].flat()
      : selectorFaults(after, pods, cluster);
  const harm = `It reaches ${count(reached.length, 'pod')} now, and would be cut off from ${reached.length > 1 ? 'them' : 'it'}`;
  const pruned = reached.flatMap((pod) => pod.pruned ?? []);
  const causedBy = pruned[0] ?? reached.find((pod) => pod.change)?.change?.after;
  const pruneNote = pruned[0] ? `, since ${labelOf(refOf(pruned[0]))} is pruned` : '';
  return {
    findings: faults.map((fault) => ({
      key: keyOfObject(after),
      object: after,
      finding: { ...fault, harm: harm + pruneNote },
      causedBy: sameJson(routingOf(live), routingOf(after)) ? causedBy : undefined,
    })),
    liveTraffic: { ref: refOf(after), parts: ports.map(String), leaving: [...new Set(pruned)].map(asOwner) },
  };
}

/**
 * Whether the Service loses its pods only because their workloads are scaled down, which the user must have intended.
 */
function isScaledDown({ live, after }: ServiceChange, reached: readonly ServingPod[]): boolean {
  const isShrinking = ({ change }: ServingPod): boolean => {
    const replicas = change && valueAt(change.after, 'spec', 'replicas');
    if (!change || typeof replicas !== 'number' || replicas >= replicasOf(change.live)) return false;
    const template = templateOf(change.after) ?? {};
    const isStillSelected = selects(after, { label: '', template }) && !dropsPort(change);
    return replicas === 0 || (isStillSelected && sameJson(routingOf(live), routingOf(after)));
  };
  return sameJson(live.spec?.selector, after.spec?.selector) && reached.every(isShrinking);
}

function selectorFaults(service: Service, pods: PlannedPods, cluster: PlannedCluster): readonly PreflightFinding[] {
  const { name, namespace } = service.metadata;
  const values = Object.values(service.spec?.selector ?? {});
  const sameNamespace = cluster.set
    .map(({ check }) => check)
    .filter(({ after }) => after.metadata.namespace === namespace);
  if (values.length === 0) {
    const hasOwnEndpoints = sameNamespace.some(
      ({ after: { kind, metadata } }) =>
        (kind === 'Endpoints' && metadata.name === name) || metadata.labels?.['kubernetes.io/service-name'] === name,
    );
    const message = 'it has no selector, and the set has no endpoints for it';
    return hasOwnEndpoints ? [] : [{ ...noPodFinding(service, []), message, advice: 'Put its selector back' }];
  }
  const idle = pods.scaledToZero.find((each) => selects(service, each));
  if (idle) {
    const message = `its selector matches only ${idle.label}, which is scaled to zero`;
    return [{ ...noPodFinding(service, []), message, advice: 'Give that workload replicas first' }];
  }
  // An operator usually labels its pods with the name or the kind of their custom resource.
  const mayMakePods = ({ live, after }: (typeof sameNamespace)[number]): boolean =>
    !isBuiltIn(after) &&
    !isRoute(after) &&
    !isSilentKind(after) &&
    !templateOf(after) &&
    !(live && sameJson(live.spec, after.spec)) &&
    !valueAt(after, 'spec', 'selector') &&
    values.some((value) => `-${value}-`.includes(`-${after.metadata.name}-`) || value === after.kind.toLowerCase());
  if (!sameNamespace.some(mayMakePods) || nearMissOf(service, pods.future)) return [noPodFinding(service, pods.future)];
  cluster.noteUnchecked(`the selector of ${labelOf(refOf(service))} (its pods may be made or labelled later)`);
  return [];
}

function portFaults(
  change: ServiceChange,
  reached: readonly PodCandidate[],
  selected: readonly PodCandidate[],
): readonly PreflightFinding[] {
  const working = workingPortsOf(change, reached);
  return (change.after.spec?.ports ?? []).flatMap((port, index) => {
    if (!working.includes(port.port) || declaresPort(selected, port)) return [];
    const wasDeclared = predecessorsOf(port, change).some((old) => declaresPort(reached, old));
    const isLost = typeof port.targetPort === 'string' || (wasDeclared && declaresPorts(selected));
    return isLost ? portFinding(port, index, selected) : [];
  });
}
