import type { Clock } from '../../model/clock.js';
import { conditionOf } from '../../model/conditions.js';
import type { Finding } from '../../model/finding.js';
import { describe, hintFor } from '../../model/hint.js';
import { valueAt } from '../../model/json.js';
import type { PodTemplate } from '../../model/kinds.js';
import {
  AUTOSCALER,
  CRON_JOB,
  controllerOf,
  DAEMON_SET,
  DEPLOYMENT,
  GATEWAY,
  INGRESS,
  isKind,
  JOB,
  type Kind,
  oldestFirst,
  POD,
  SERVICE,
  STATEFUL_SET,
  templateOf,
  timeOf,
} from '../../model/kinds.js';
import { type KubeObject, labelOf, refOf } from '../../model/object.js';
import { asOwner, isLive, isPodOf } from '../../model/pod.js';
import type { PreflightFinding } from '../../model/preflight-finding.js';
import { findingOf } from '../../model/preflight-finding.js';
import { selectorText } from '../../model/selector.js';
import { closest } from '../../model/suggest.js';
import type { Evidence } from '../snapshot/evidence.js';
import { requestFaults, scaleTargetOf } from './autoscalers.js';
import { isRoute, pointerFault, pointersOf } from './backends.js';
import { entryFaults, ingressClassFault } from './ingresses.js';
import { follow, listText } from './lookup.js';
import { ingressDenial } from './network-policies.js';
import type { Candidate } from './selection.js';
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
import { headlessNote, portNotes, unprobedPortsOf } from './service-notes.js';

// What is wrong between an object and those that it points at, as the cluster is now.

export interface Reach {
  readonly faults: readonly Finding[];
  readonly warnings: readonly string[];
  /** A few words for the verdict's message. */
  readonly caveat?: string | undefined;
  /** Its warnings say more than the Service's own, which is only that it has no pod. */
  readonly explainsNoPods?: boolean;
}

const FINE: Reach = { faults: [], warnings: [] };
const WORKLOADS: readonly Kind[] = [DEPLOYMENT, STATEFUL_SET, DAEMON_SET, JOB, CRON_JOB];

/** `isServed` says that its own status shows nothing amiss. */
export function reachOf(
  object: KubeObject,
  evidence: Evidence,
  clock: Clock,
  { isServed, seesPorts }: { readonly isServed: boolean; readonly seesPorts: boolean },
): Reach {
  if (isKind(object, SERVICE)) return serviceReach(object, evidence, seesPorts);
  if (isKind(object, AUTOSCALER)) return faulty(object, autoscalerFaults(object, evidence));
  if (!isKind(object, INGRESS) && !isRoute(object) && !isKind(object, GATEWAY)) return FINE;
  const needs = evidence.isFrugal ? unansweredFaults(object, evidence, clock, isServed) : entryFaults(object, evidence);
  return faulty(object, [...needs, ...backendFaults(object, evidence)]);
}

/** Half the time after which a wait passes an Ingress that no controller has answered. */
const ANSWER_MS = 5000;

/** A wait looks for the class or the Gateway only if no controller has said a word. */
function unansweredFaults(
  object: KubeObject,
  evidence: Evidence,
  clock: Clock,
  isServed: boolean,
): readonly PreflightFinding[] {
  if (isServed || !clock.hasReached(timeOf(object.metadata.creationTimestamp) + ANSWER_MS)) return [];
  if (evidence.events(object, 'known').list.length > 0 || conditionOf(object, 'Accepted', 'True')) return [];
  return isKind(object, INGRESS) ? [ingressClassFault(object, evidence) ?? []].flat() : entryFaults(object, evidence);
}

function backendFaults(object: KubeObject, evidence: Evidence): readonly PreflightFinding[] {
  const hint = hintFor('get', 'services', { namespace: object.metadata.namespace });
  return pointersOf(object).flatMap((pointer) => {
    const target = follow(pointer.ref, evidence);
    const fault = target === undefined ? undefined : pointerFault(pointer, target, object);
    if (!fault) return [];
    const services = target || evidence.isFrugal ? [] : evidence.select(pointer.ref, pointer.ref.namespace, '');
    const near = closest(pointer.ref.name, services?.map(({ metadata }) => metadata.name) ?? []);
    return { ...fault, hint, message: near ? `${fault.message}; there is service/${near}` : fault.message };
  });
}

/** Only pods show what a LimitRange or a webhook adds, so a template decides no more than whether a wait reads them. */
function autoscalerFaults(autoscaler: KubeObject, evidence: Evidence): readonly PreflightFinding[] {
  const target = follow(scaleTargetOf(autoscaler), evidence);
  const template = target && templateOf(target);
  if (!target || !template) return [];
  const faultsOf = (pod: PodTemplate): readonly PreflightFinding[] => requestFaults(autoscaler, refOf(target), pod);
  if (evidence.isFrugal && faultsOf(template).length === 0) return [];
  const labels = selectorText(valueAt(target, 'spec', 'selector') as object | undefined);
  const pods = labels ? evidence.select(POD, target.metadata.namespace, labels)?.filter(isLive) : undefined;
  const newest = pods
    ?.filter((pod) => isPodOf(asOwner(target), pod))
    .sort(oldestFirst)
    .at(-1);
  return newest ? faultsOf(newest as PodTemplate) : [];
}

function serviceReach(service: Service, evidence: Evidence, seesPorts: boolean): Reach {
  const { namespace } = service.metadata;
  const labels = selectorText({ matchLabels: service.spec?.selector });
  const isSelecting = labels !== '' && service.spec?.type !== 'ExternalName';
  const pods = isSelecting ? evidence.select(POD, namespace, labels)?.filter(isLive) : undefined;
  if (!pods) return FINE;
  if (pods.length === 0)
    return evidence.isFrugal ? FINE : { ...withoutPods(service, labels, evidence), explainsNoPods: true };
  if (!seesPorts) return FINE;
  const selected = candidatesIn(pods);
  const neighbours = (): readonly Candidate[] | undefined => {
    const lists = [POD, CRON_JOB].map((kind) => evidence.select<KubeObject>(kind, namespace, ''));
    return lists[0] && candidatesIn(lists.flatMap((each) => each ?? []));
  };
  const notes = evidence.isFrugal
    ? []
    : [
        pods.some((pod) => controllerOf(pod)?.kind === STATEFUL_SET.kind)
          ? headlessNote(service, evidence.select(STATEFUL_SET, namespace, '') ?? [])
          : undefined,
        ingressDenial(service, selected, neighbours, evidence),
      ].filter((each) => each !== undefined);
  const unprobed = unprobedPortsOf(service, selected);
  return {
    ...faulty(service, [...selectionFaults(service, selected), ...portNotes(service, selected), ...notes]),
    caveat: unprobed.length > 0 ? `no probe vouches for port ${listText(unprobed.map(String))}` : undefined,
  };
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

function faulty(object: KubeObject, all: readonly PreflightFinding[]): Reach {
  const findings = [...new Map(all.map((finding) => [finding.message, finding])).values()];
  return {
    faults: findings.flatMap((each) =>
      each.mayBeIntended ? [] : { ...findingOf(each), hint: each.hint ?? describe(object) },
    ),
    warnings: findings.flatMap(({ message, mayBeIntended }) => (mayBeIntended ? message : [])),
  };
}
