import { scaleTargetOf } from '../../await/links/autoscalers.js';
import { pointersOf } from '../../await/links/backends.js';
import { bindingFault } from '../../await/links/claims.js';
import { withDroppedQuotaUsers } from '../../await/links/dropped-members.js';
import { entryFaults } from '../../await/links/ingresses.js';
import { nodesChosen } from '../../await/links/nodes.js';
import { type Candidate, candidatesIn } from '../../await/links/selection.js';
import { valueAt } from '../../model/json.js';
import type { Node } from '../../model/kinds.js';
import {
  AUTOSCALER,
  CLAIM,
  GATEWAY_GROUP,
  INGRESS,
  isKind,
  QUOTA,
  runsToAnEnd,
  SERVICE,
  templateOf,
} from '../../model/kinds.js';
import { groupBy } from '../../model/multimap.js';
import { groupOf, type KubeObject, keyOf, labelOf, refOf } from '../../model/object.js';
import type { PreflightFinding } from '../../model/preflight-finding.js';
import { count } from '../../model/text.js';
import type { CheckedObject } from '../survey/check.js';
import { type Admission, Admitter } from './admission.js';
import { imageFaults } from './images.js';
import { changesPolicies, egressNotes, injectionFaults, plannedRequestFaults, serviceNotes } from './links.js';
import { manifestFaults } from './manifest-faults.js';
import { nodeFault, noFittingNodeFault } from './nodes.js';
import type { ObjectFinding, PlannedCluster } from './planned-cluster.js';
import { referenceFaults } from './references.js';
import { withDefaults } from './resources.js';
import { roomFaults } from './room.js';
import { replicasOf, type Subject, stopsServingPods, subjectOf } from './subject.js';
import { pointerFaults, serviceFaults } from './traffic.js';

type FindingsByKey = readonly (readonly [key: string, finding: PreflightFinding])[];

/** The set's objects in one namespace. */
interface Group {
  readonly namespace: string | undefined;
  readonly members: readonly CheckedObject[];
  readonly cluster: PlannedCluster;
}

/** Finds the faults that the set's own objects will have. The namespaces are examined concurrently. */
export async function examine(cluster: PlannedCluster): Promise<readonly ObjectFinding[]> {
  const admitter = new Admitter(cluster);
  const accepted = cluster.set.filter(({ check, unchecked }) => unchecked || !check.refusal);
  const groups = groupBy(accepted, ({ desired }) => desired.metadata.namespace);
  const results = Array.from(groups, async ([namespace, members]) => {
    const group = { namespace, members, cluster };
    const { findings, admissions } = await examineWorkloads(group, admitter);
    return [...findings, ...(await examineOthers(group, admissions))];
  });
  const objects = new Map(accepted.map(({ key, check }) => [key, check.after]));
  return (await Promise.all(results))
    .flat()
    .map(([key, finding]) => ({ key, object: objects.get(key) as KubeObject, finding }));
}

async function examineWorkloads(
  { namespace, members, cluster }: Group,
  admitter: Admitter,
): Promise<{ findings: FindingsByKey; admissions: ReadonlyMap<Subject, Admission> }> {
  const admissions = new Map<Subject, Admission>();
  const subjects = members.flatMap(
    ({ key, check, awaitsReloader }) =>
      subjectOf(key, check.live, check.after, check.recreates === true, awaitsReloader) ?? [],
  );
  if (subjects.length === 0) return { findings: [], admissions };
  // These lists are started now, so that they do not queue behind the dry runs of the pods.
  const listing = cluster.list<Node>({ apiVersion: 'v1', kind: 'Node' });
  const quotas = cluster.list(QUOTA, namespace);

  async function findingsOf(given: Subject): Promise<readonly PreflightFinding[]> {
    const subject = given.after.kind === 'DaemonSet' ? onItsNodes(given, await listing) : given;
    if (subject.replicas === 0)
      return [manifestFaults(subject, undefined), await leavesItsNodes(subject, await listing, cluster)].flat();
    const [admission, references, nodes = []] = await Promise.all([
      admitter.admit(subject),
      referenceFaults(subject, cluster),
      listing,
      quotas,
    ]);
    admissions.set(subject, admission);
    if (admission.admitted) cluster.admitted.set(subject.key, admission.admitted);
    const spec = admission.admitted ?? withDefaults(subject.spec, []);
    const images = await imageFaults(subject, spec, nodes, cluster);
    const onNodes = (await nodeFault(subject, spec, nodes, cluster)) ?? [];
    return [
      manifestFaults(subject, admission.admitted),
      admission.findings,
      references,
      images,
      onNodes,
      injectionFaults(subject, admission.admitted, cluster),
    ].flat();
  }
  const own = await Promise.all(
    subjects.map(async (subject) => (await findingsOf(subject)).map((finding) => [subject, finding] as const)),
  );
  const dropped = cluster.prunedIn(namespace).filter(templateOf).map(refOf);
  const ofRoom = (await roomFaults(namespace, admissions, cluster)).map(
    ([subject, finding]) =>
      [subject, finding.reason === 'QuotaExceeded' ? withDroppedQuotaUsers(finding, dropped) : finding] as const,
  );
  const findings = [...own.flat(), ...ofRoom].map(([subject, finding]) => {
    const harm =
      finding.sparesReplacements || finding.mayBeIntended
        ? undefined
        : (finding.harm ?? stopsServingPods(subject) ?? stallsHook(subject, finding, cluster));
    return [subject.key, harm ? { ...finding, harm } : finding] as const;
  });
  return { findings, admissions };
}

/**
 * The harm if a pre hook needs a key that is missing. New keys of the objects that this run writes are added before the
 * hook, so nothing would ever add this one.
 */
function stallsHook({ after }: Subject, { reason }: PreflightFinding, cluster: PlannedCluster): string | undefined {
  const isEarlierHook = cluster.inSet(refOf(after))?.events.some(({ timing }) => timing === 'pre');
  return reason === 'MissingKey' && isEarlierHook
    ? 'The hook could not start. A hook of another event is not written now, so a key that only its manifest has must be added to the live object'
    : undefined;
}

/** Sets a DaemonSet's replicas to the number of nodes that it selects, which may be zero. */
function onItsNodes(subject: Subject, nodes: readonly Node[] | undefined): Subject {
  return nodes ? { ...subject, replicas: nodesChosen(subject.spec, nodes).length } : subject;
}

/**
 * A finding for a DaemonSet that will select no node. That is a fault only if it has pods now, which its controller
 * would delete all at once.
 */
async function leavesItsNodes(
  subject: Subject,
  nodes: readonly Node[] | undefined,
  cluster: PlannedCluster,
): Promise<readonly PreflightFinding[]> {
  const ready = Number(valueAt(subject.live, 'status', 'numberReady') ?? 0);
  const fault = ready > 0 && nodes?.length && (await noFittingNodeFault(subject, subject.spec, nodes, cluster));
  return fault ? [{ ...fault, harm: `It has ${count(ready, 'ready pod')} now, and would have none` }] : [];
}

/**
 * Examines Services, claims, Ingresses, routes and autoscalers, if the run changes them or something that they depend
 * on.
 */
async function examineOthers(
  { namespace, members, cluster }: Group,
  admissions: ReadonlyMap<Subject, Admission>,
): Promise<FindingsByKey> {
  // A webhook may add the very label or port that a Service names.
  const injected = Array.from(
    admissions,
    ([{ after, template }, { admitted }]): Candidate => ({
      label: labelOf(refOf(after)),
      template: { ...template, spec: admitted ?? template.spec },
    }),
  );
  const candidates = [...candidatesIn(members.map(({ check }) => check.after)), ...injected];
  const isServing = ({ hook, check: { after } }: CheckedObject): boolean =>
    !hook && !runsToAnEnd(after) && replicasOf(after) > 0;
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
        : cluster.lasting(await cluster.consult((lookup) => [bindingFault(after, lookup) ?? []].flat()), after);
    if (templateOf(after)) return egressNotes(after, cluster);
    const isEntry =
      (isKind(after, INGRESS) || groupOf(after.apiVersion) === GATEWAY_GROUP) && check.change !== 'unchanged';
    const isScaler = isKind(after, AUTOSCALER) && isAffected(cluster.admitted.has(keyOf(scaleTargetOf(after))));
    const found = await Promise.all([
      pointersOf(after).length > 0 && isAffected(changesService) ? pointerFaults(after, cluster) : [],
      isEntry ? cluster.consult((lookup) => entryFaults(after, lookup), { isQuiet: true }) : [],
      isScaler ? plannedRequestFaults(after, cluster) : [],
    ]);
    return cluster.lasting(found.flat(), after);
  }
  const findings = members.map(async (each) => (await findingsOf(each)).map((finding) => [each.key, finding] as const));
  return (await Promise.all(findings)).flat();
}
