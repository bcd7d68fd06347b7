import { scaleTargetOf } from '../../await/links/autoscalers.js';
import { backendRefsOf } from '../../await/links/backends.js';
import { bindingFault } from '../../await/links/claims.js';
import { withDroppedQuotaUsers } from '../../await/links/dropped-members.js';
import { entryFaults } from '../../await/links/ingresses.js';
import { nodesAllowed } from '../../await/links/nodes.js';
import { candidatesIn, type PodCandidate } from '../../await/links/selection.js';
import { valueAt } from '../../model/json.js';
import type { Node } from '../../model/kinds.js';
import {
  AUTOSCALER,
  CLAIM,
  GATEWAY_GROUP,
  INGRESS,
  isKind,
  QUOTA,
  runsToCompletion,
  SERVICE,
  templateOf,
} from '../../model/kinds.js';
import { groupBy } from '../../model/multimap.js';
import { groupOf, type KubeObject, keyOf, labelOf, refOf } from '../../model/object.js';
import type { PreflightFinding } from '../../model/preflight-finding.js';
import { count } from '../../model/text.js';
import type { CheckedObject } from '../survey/check.js';
import { type Admission, PodDryRunner } from './admission.js';
import { imageFaults } from './images.js';
import { withDefaults } from './limit-ranges.js';
import { changesPolicies, egressNotes, injectionFaults, plannedRequestFaults, serviceNotes } from './links.js';
import { manifestFaults } from './manifest-faults.js';
import { namespaceLimitFaults } from './namespace-limits.js';
import { nodeFault, noFittingNodeFault } from './nodes.js';
import type { ObjectFinding, PlannedCluster } from './planned-cluster.js';
import { referenceFaults } from './references.js';
import { replicasOf, type StartingWorkload, startingWorkloadOf, stopsServingPods } from './starting-workload.js';
import { plannedBackendFaults, serviceFaults } from './traffic.js';

type FindingsByKey = readonly (readonly [key: string, finding: PreflightFinding])[];

/** The set's objects in one namespace. */
interface Group {
  readonly namespace: string | undefined;
  readonly members: readonly CheckedObject[];
  readonly cluster: PlannedCluster;
}

/** Finds the faults that the set's own objects will have. The namespaces are examined concurrently. */
export async function examineSet(cluster: PlannedCluster): Promise<readonly ObjectFinding[]> {
  const podDryRunner = new PodDryRunner(cluster);
  const accepted = cluster.set.filter(({ check, unchecked }) => unchecked || !check.refusal);
  const groups = groupBy(accepted, ({ desired }) => desired.metadata.namespace);
  const results = Array.from(groups, async ([namespace, members]) => {
    const group = { namespace, members, cluster };
    const { findings, admissions } = await examineWorkloads(group, podDryRunner);
    return [...findings, ...(await examineOthers(group, admissions))];
  });
  const objects = new Map(accepted.map(({ key, check }) => [key, check.after]));
  return (await Promise.all(results))
    .flat()
    .map(([key, finding]) => ({ key, object: objects.get(key) as KubeObject, finding }));
}

async function examineWorkloads(
  { namespace, members, cluster }: Group,
  podDryRunner: PodDryRunner,
): Promise<{ findings: FindingsByKey; admissions: ReadonlyMap<StartingWorkload, Admission> }> {
  const admissions = new Map<StartingWorkload, Admission>();
  const workloads = members.flatMap(
    ({ key, check, awaitsReloader }) =>
      startingWorkloadOf(key, check.live, check.after, check.recreates === true, awaitsReloader) ?? [],
  );
  if (workloads.length === 0) return { findings: [], admissions };
  // These lists are started now, so that they do not queue behind the dry runs of the pods.
  const listing = cluster.list<Node>({ apiVersion: 'v1', kind: 'Node' });
  const quotas = cluster.list(QUOTA, namespace);

  async function findingsOf(given: StartingWorkload): Promise<readonly PreflightFinding[]> {
    const workload = given.after.kind === 'DaemonSet' ? withDaemonReplicas(given, await listing) : given;
    if (workload.replicas === 0)
      return [manifestFaults(workload, undefined), await noNodeSelectedFaults(workload, await listing, cluster)].flat();
    const [admission, references, nodes = []] = await Promise.all([
      podDryRunner.admit(workload),
      referenceFaults(workload, cluster),
      listing,
      quotas,
    ]);
    admissions.set(workload, admission);
    if (admission.admitted) cluster.admitted.set(workload.key, admission.admitted);
    const spec = admission.admitted ?? withDefaults(workload.spec, []);
    const images = await imageFaults(workload, spec, nodes, cluster);
    const onNodes = (await nodeFault(workload, spec, nodes, cluster)) ?? [];
    return [
      manifestFaults(workload, admission.admitted),
      admission.findings,
      references,
      images,
      onNodes,
      injectionFaults(workload, admission.admitted, cluster),
    ].flat();
  }
  const own = await Promise.all(
    workloads.map(async (workload) => (await findingsOf(workload)).map((finding) => [workload, finding] as const)),
  );
  const dropped = cluster.prunedIn(namespace).filter(templateOf).map(refOf);
  const ofLimits = (await namespaceLimitFaults(namespace, admissions, cluster)).map(
    ([workload, finding]) =>
      [workload, finding.reason === 'QuotaExceeded' ? withDroppedQuotaUsers(finding, dropped) : finding] as const,
  );
  const findings = [...own.flat(), ...ofLimits].map(([workload, finding]) => {
    const harm =
      finding.sparesReplacements || finding.mayBeIntended
        ? undefined
        : (finding.harm ?? stopsServingPods(workload) ?? stalledHookHarm(workload, finding, cluster));
    return [workload.key, harm ? { ...finding, harm } : finding] as const;
  });
  return { findings, admissions };
}

/**
 * The harm if a pre hook needs a key that is missing. New keys of the objects that this run writes are added before the
 * hook, so nothing would ever add this one.
 */
function stalledHookHarm(
  { after }: StartingWorkload,
  { reason }: PreflightFinding,
  cluster: PlannedCluster,
): string | undefined {
  const isEarlierHook = cluster.inSet(refOf(after))?.events.some(({ timing }) => timing === 'pre');
  return reason === 'MissingKey' && isEarlierHook
    ? 'The hook could not start. A hook of another event is not written now, so a key that only its manifest has must be added to the live object'
    : undefined;
}

/** Sets a DaemonSet's replicas to the number of nodes that it selects, which may be zero. */
function withDaemonReplicas(workload: StartingWorkload, nodes: readonly Node[] | undefined): StartingWorkload {
  return nodes ? { ...workload, replicas: nodesAllowed(workload.spec, nodes).length } : workload;
}

/**
 * A finding for a DaemonSet that will select no node. That is a fault only if it has pods now, which its controller
 * would delete all at once.
 */
async function noNodeSelectedFaults(
  workload: StartingWorkload,
  nodes: readonly Node[] | undefined,
  cluster: PlannedCluster,
): Promise<readonly PreflightFinding[]> {
  const ready = Number(valueAt(workload.live, 'status', 'numberReady') ?? 0);
  const fault = ready > 0 && nodes?.length && (await noFittingNodeFault(workload, workload.spec, nodes, cluster));
  return fault ? [{ ...fault, harm: `It has ${count(ready, 'ready pod')} now, and would have none` }] : [];
}

/**
 * Examines Services, claims, Ingresses, routes and autoscalers, if the run changes them or something that they depend
 * on.
 */
async function examineOthers(
  { namespace, members, cluster }: Group,
  admissions: ReadonlyMap<StartingWorkload, Admission>,
): Promise<FindingsByKey> {
  // A webhook may add the very label or port that a Service names.
  const injected = Array.from(
    admissions,
    ([{ after, template }, { admitted }]): PodCandidate => ({
      label: labelOf(refOf(after)),
      template: { ...template, spec: admitted ?? template.spec },
    }),
  );
  const candidates = [...candidatesIn(members.map(({ check }) => check.after)), ...injected];
  const isServing = ({ hook, check: { after } }: CheckedObject): boolean =>
    !hook && !runsToCompletion(after) && replicasOf(after) > 0;
  const servers = new Set(members.filter(isServing).map(({ check }) => labelOf(refOf(check.after))));
  const serving = candidates.filter(({ label }) => servers.has(label));
  const prunes = cluster.prunedIn(namespace).length > 0;
  const changesService = cluster.changing('Service', namespace).length > 0;

  async function findingsOf({ check }: CheckedObject): Promise<readonly PreflightFinding[]> {
    const { after, live } = check;
    const isAffected = (byOthers: boolean): boolean => byOthers || prunes || check.change !== 'unchanged';
    if (isKind(after, SERVICE)) {
      const faults = isAffected(admissions.size > 0) ? await serviceFaults(after, candidates, cluster) : [];
      const notes = isAffected(admissions.size > 0 || changesPolicies(namespace, cluster))
        ? await serviceNotes(after, serving, cluster)
        : [];
      return [...faults, ...notes];
    }
    if (isKind(after, CLAIM))
      return live
        ? []
        : cluster.withoutFixable(await cluster.runRule((lookup) => [bindingFault(after, lookup) ?? []].flat()), after);
    if (templateOf(after)) return egressNotes(after, cluster);
    const isChangedEntryPoint =
      (isKind(after, INGRESS) || groupOf(after.apiVersion) === GATEWAY_GROUP) && check.change !== 'unchanged';
    const isAffectedAutoscaler =
      isKind(after, AUTOSCALER) && isAffected(cluster.admitted.has(keyOf(scaleTargetOf(after))));
    const found = await Promise.all([
      backendRefsOf(after).length > 0 && isAffected(changesService) ? plannedBackendFaults(after, cluster) : [],
      isChangedEntryPoint ? cluster.runRule((lookup) => entryFaults(after, lookup), { isQuiet: true }) : [],
      isAffectedAutoscaler ? plannedRequestFaults(after, cluster) : [],
    ]);
    return cluster.withoutFixable(found.flat(), after);
  }
  const findings = members.map(async (each) => (await findingsOf(each)).map((finding) => [each.key, finding] as const));
  return (await Promise.all(findings)).flat();
}
