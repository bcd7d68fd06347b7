import type { Finding } from '../../model/finding.js';
import { describe, hintFor } from '../../model/hint.js';
import { valueAt } from '../../model/json.js';
import {
  CRON_JOB,
  controllerOf,
  DAEMON_SET,
  DEPLOYMENT,
  JOB,
  type Kind,
  POD,
  SERVICE,
  STATEFUL_SET,
  templateOf,
} from '../../model/kinds.js';
import { groupKindOf, type KubeObject, labelOf, refOf } from '../../model/object.js';
import { isLive } from '../../model/pod.js';
import type { PreflightFinding } from '../../model/preflight-finding.js';
import { selectorText } from '../../model/selector.js';
import { closest } from '../../model/suggest.js';
import type { Evidence } from '../snapshot/evidence.js';
import { isRoute, pointerFault, pointersOf } from './backends.js';
import {
  candidatesIn,
  isIdleBesideSibling,
  mayBeLabelledLater,
  nearMissOf,
  type Service,
  selectionFaults,
  selects,
  selectsByLabel,
} from './selection.js';

/** Whether what is sent to a Service, an Ingress or a route can reach a pod. */
export interface Reach {
  readonly faults: readonly Finding[];
  readonly warnings: readonly string[];
}

export interface ReachOptions {
  /** Look for the workload that a Service without pods is meant for, which takes more reads. */
  readonly searches: boolean;
  readonly seesPorts: boolean;
}

const FINE: Reach = { faults: [], warnings: [] };
const WORKLOADS: readonly Kind[] = [DEPLOYMENT, STATEFUL_SET, DAEMON_SET, JOB, CRON_JOB];

export function reachOf(object: KubeObject, evidence: Evidence, options: ReachOptions): Reach {
  const kind = groupKindOf(object);
  if (kind === 'Service') return serviceReach(object as Service, evidence, options);
  if (kind !== 'Ingress.networking.k8s.io' && !isRoute(object)) return FINE;
  const findings = pointersOf(object).flatMap((pointer) => {
    const target = evidence.find(pointer.ref, pointer.ref.namespace, pointer.ref.name);
    const fault = target === undefined ? undefined : pointerFault(pointer, target);
    if (!fault || target || !options.searches) return fault ?? [];
    const names = evidence.select(pointer.ref, pointer.ref.namespace, '')?.map(({ metadata }) => metadata.name);
    const near = closest(pointer.ref.name, names ?? []);
    return near ? { ...fault, message: `${fault.message}; there is service/${near}` } : fault;
  });
  const hint = hintFor('get', 'services', { namespace: object.metadata.namespace });
  const distinct = new Map(findings.map((finding) => [finding.message, finding]));
  return { faults: Array.from(distinct.values(), ({ at: _, ...finding }) => ({ ...finding, hint })), warnings: [] };
}

function serviceReach(service: Service, evidence: Evidence, { searches, seesPorts }: ReachOptions): Reach {
  const labels = selectorText({ matchLabels: service.spec?.selector });
  const isSelecting = labels !== '' && service.spec?.type !== 'ExternalName';
  const pods = isSelecting ? evidence.select(POD, service.metadata.namespace, labels)?.filter(isLive) : undefined;
  if (!pods) return FINE;
  if (pods.length > 0) return seesPorts ? faulty(service, selectionFaults(service, candidatesIn(pods))) : FINE;
  return searches ? withoutPods(service, labels, evidence) : FINE;
}

function withoutPods(service: Service, labels: string, evidence: Evidence): Reach {
  const { namespace } = service.metadata;
  const unsure: Reach = { faults: [], warnings: [`its selector ${labels} matches no pod`] };
  if (!selectsByLabel(service)) return unsure;
  const lists = WORKLOADS.map((kind) => evidence.select(kind, namespace, ''));
  const workloads = lists.flatMap((each) => each ?? []);
  const meant = workloads.filter((each) => selects(service, { label: '', template: templateOf(each) ?? {} }));
  if (meant[0] && meant.every((each) => valueAt(each, 'spec', 'replicas') === 0))
    return { faults: [], warnings: [`its backend ${labelOf(refOf(meant[0]))} is scaled to zero`] };
  // A workload that lacks its pods says so itself, and a Job has them only for a time.
  if (meant[0]) return meant.some(hasPods) ? unsure : FINE;

  const candidates = candidatesIn([...workloads, ...(evidence.select(POD, namespace, '') ?? []).filter(isLive)]);
  // An operator keeps Services for roles that no pod has just now, such as a replica's.
  const isDoubtful =
    controllerOf(service) ||
    mayBeLabelledLater(service, candidates) ||
    candidates.some((each) => selects(service, each));
  const hasSeenAll = lists.slice(0, 3).every(Boolean) || nearMissOf(service, candidates);
  if (!hasSeenAll || isDoubtful) return unsure;
  const isIdle = isIdleBesideSibling(service, candidates, evidence.select(SERVICE, namespace, '') ?? []);
  return isIdle ? unsure : faulty(service, selectionFaults(service, candidates));
}

/** Then it is a label of one pod, or of one revision, that the selector asks for in vain. */
function hasPods(workload: KubeObject): boolean {
  return ['readyReplicas', 'numberReady'].some((field) => valueAt(workload, 'status', field));
}

function faulty(service: Service, findings: readonly PreflightFinding[]): Reach {
  return {
    faults: findings.flatMap(({ reason, severity, message, advice, mayBeIntended }) =>
      mayBeIntended ? [] : { reason, severity, message, advice, hint: describe(service) },
    ),
    warnings: findings.flatMap(({ message, mayBeIntended }) => (mayBeIntended ? message : [])),
  };
}
