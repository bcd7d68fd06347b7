// What is wrong between a Service and its pods, as the cluster is now.

import { describe } from '../../model/hint.js';
import { type Json, valueAt } from '../../model/json.js';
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
import { type KubeObject, labelOf, refOf } from '../../model/object.js';
import { isLive } from '../../model/pod.js';
import type { PreflightFinding } from '../../model/preflight-finding.js';
import { selectorText } from '../../model/selector.js';
import type { Pod } from '../../model/slim-pod.js';
import type { Evidence } from '../snapshot/evidence.js';
import type { Pointer } from './backends.js';
import { through } from './lookup.js';
import { ingressDenial } from './network-policies.js';
import {
  type Candidate,
  candidatesIn,
  isIdleBesideSibling,
  mayBeLabelledLater,
  nearMissOf,
  type Service,
  selectionFaults,
  selects,
  selectsByLabel,
} from './selection.js';
import { headlessNote, portNotes } from './service-notes.js';

const WORKLOADS: readonly Kind[] = [DEPLOYMENT, STATEFUL_SET, DAEMON_SET, JOB, CRON_JOB];
const ENDPOINT_SLICE: Kind = { apiVersion: 'discovery.k8s.io/v1', kind: 'EndpointSlice' };

function labelsOf({ spec }: Service): string {
  return selectorText({ matchLabels: spec?.selector });
}

/** `undefined` if it selects none by design, or they may not be read. */
export function podsOfService(service: Service, evidence: Evidence): readonly Pod[] | undefined {
  const labels = labelsOf(service);
  const isSelecting = labels !== '' && service.spec?.type !== 'ExternalName';
  return isSelecting ? evidence.select(POD, service.metadata.namespace, labels)?.filter(isLive) : undefined;
}

/** `selected` are the same pods as candidates. */
export function faultsWithPods(
  service: Service,
  pods: readonly Pod[],
  selected: readonly Candidate[],
  evidence: Evidence,
): readonly PreflightFinding[] {
  const { namespace } = service.metadata;
  const own = [...selectionFaults(service, selected), ...portNotes(service, selected)];
  if (evidence.isFrugal) return own;
  const neighbours = (): readonly Candidate[] | undefined => {
    const lists = [POD, CRON_JOB].map((kind) => evidence.select<KubeObject>(kind, namespace, ''));
    return lists[0] && candidatesIn(lists.flatMap((each) => each ?? []));
  };
  const isOfSet = pods.some((pod) => controllerOf(pod)?.kind === STATEFUL_SET.kind);
  const sets = (isOfSet && evidence.select(STATEFUL_SET, namespace, '')) || [];
  return [own, headlessNote(service, sets) ?? [], ingressDenial(service, selected, neighbours, evidence) ?? []].flat();
}

function noPodNote(message: string): readonly PreflightFinding[] {
  return [{ reason: 'NoMatchingPods', severity: 'slow', message, mayBeIntended: true, at: ['spec', 'selector'] }];
}

/** `isUsed` says that traffic is sent to it, so that it cannot be meant to be idle. */
export function faultsWithoutPods(service: Service, evidence: Evidence, isUsed = false): readonly PreflightFinding[] {
  const { namespace } = service.metadata;
  const unsure = noPodNote(`its selector ${labelsOf(service)} matches no pod`);
  if (!selectsByLabel(service)) return unsure;
  const lists = WORKLOADS.map((kind) => evidence.select(kind, namespace, ''));
  const workloads = lists.flatMap((each) => each ?? []);
  const meant = workloads.filter((each) => selects(service, { label: '', template: templateOf(each) ?? {} }));
  if (meant[0] && meant.every((each) => valueAt(each, 'spec', 'replicas') === 0))
    return noPodNote(`its backend ${labelOf(refOf(meant[0]))} is scaled to zero`);
  // A workload that lacks its pods says so itself, and a Job has them only for a time.
  if (meant[0]) return meant.some(hasPods) ? unsure : [];

  const candidates = candidatesIn([...workloads, ...(evidence.select(POD, namespace, '') ?? []).filter(isLive)]);
  // An operator keeps Services for roles that no pod has just now, such as a replica's.
  const isDoubtful =
    controllerOf(service) ||
    mayBeLabelledLater(service, candidates) ||
    candidates.some((each) => selects(service, each));
  const hasSeenAll = lists.slice(0, 3).every(Boolean) || nearMissOf(service, candidates);
  if (!hasSeenAll || isDoubtful) return unsure;
  const isIdle = !isUsed && isIdleBesideSibling(service, candidates, evidence.select(SERVICE, namespace, '') ?? []);
  return isIdle ? unsure : selectionFaults(service, candidates);
}

/** Then it is a label of one pod, or of one revision, that the selector asks for in vain. */
function hasPods(workload: KubeObject): boolean {
  return ['readyReplicas', 'numberReady'].some((field) => valueAt(workload, 'status', field));
}

/** What the Service by itself is forgiven is a fault of the Ingress or route that sends traffic to it. */
export function faultsOfBackend(
  { ref, port, at }: Pointer,
  service: Service,
  evidence: Evidence,
): readonly PreflightFinding[] {
  return unreachedFaults(service, port, evidence).map((fault) => ({
    ...through(ref, at, fault),
    message: `it leads to ${labelOf(ref)}, and ${fault.message}`,
    hint: describe(service),
  }));
}

function unreachedFaults(service: Service, port: Json | undefined, evidence: Evidence): readonly PreflightFinding[] {
  const { metadata, spec } = service;
  if (labelsOf(service) === '' && spec?.type !== 'ExternalName') {
    const slices = evidence.select(ENDPOINT_SLICE, metadata.namespace, `kubernetes.io/service-name=${metadata.name}`);
    return slices?.length === 0 ? noPodNote('that has no selector and no endpoints') : [];
  }
  const pods = podsOfService(service, evidence);
  if (!pods) return [];
  if (pods.length === 0)
    return faultsWithoutPods(service, evidence, true).filter(({ mayBeIntended }) => !mayBeIntended);
  const ports = spec?.ports?.filter((each) => each.name === port || each.port === port) ?? [];
  return selectionFaults({ ...service, spec: { ...spec, ports } }, candidatesIn(pods));
}
