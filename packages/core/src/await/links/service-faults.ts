// Finds what is wrong between a Service and its pods in the live cluster.

import { describeHint } from '../../model/hint.js';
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
import type { BackendRef } from './backends.js';
import { viaReference } from './lookup.js';
import { ingressDenial } from './network-policies.js';
import {
  candidatesIn,
  isIdleBesideSibling,
  mayBeLabelledLater,
  nearMissOf,
  type PodCandidate,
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

/** The Service's live pods. Returns `undefined` if it has no selector, is an ExternalName, or pods cannot be read. */
export function podsOfService(service: Service, evidence: Evidence): readonly Pod[] | undefined {
  const labels = labelsOf(service);
  const isSelecting = labels !== '' && service.spec?.type !== 'ExternalName';
  return isSelecting ? evidence.select(POD, service.metadata.namespace, labels)?.filter(isLive) : undefined;
}

/** The faults of a Service that selects pods. `selected` is `pods` converted to candidates. */
export function faultsWithPods(
  service: Service,
  pods: readonly Pod[],
  selected: readonly PodCandidate[],
  evidence: Evidence,
): readonly PreflightFinding[] {
  const { namespace } = service.metadata;
  const own = [...selectionFaults(service, selected), ...portNotes(service, selected)];
  if (evidence.limitsReads) return own;
  const neighbours = (): readonly PodCandidate[] | undefined => {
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

/**
 * The faults of a Service that selects no pod. `isUsed` means that an Ingress or route sends it traffic, so it cannot
 * be meant to be idle.
 */
export function faultsWithoutPods(service: Service, evidence: Evidence, isUsed = false): readonly PreflightFinding[] {
  const { namespace } = service.metadata;
  const warning = noPodNote(`its selector ${labelsOf(service)} matches no pod`);
  if (!selectsByLabel(service)) return warning;
  const lists = WORKLOADS.map((kind) => evidence.select(kind, namespace, ''));
  const workloads = lists.flatMap((each) => each ?? []);
  const matching = workloads.filter((each) => selects(service, { label: '', template: templateOf(each) ?? {} }));
  if (matching[0] && matching.every((each) => valueAt(each, 'spec', 'replicas') === 0))
    return noPodNote(`its backend ${labelOf(refOf(matching[0]))} is scaled to zero`);
  // A workload that lacks its pods reports that itself, and a Job has pods only while it runs. If the workload does
  // have ready pods, the selector must ask for the label of one pod or revision that is absent.
  if (matching[0]) return matching.some(hasReadyPods) ? warning : [];

  const candidates = candidatesIn([...workloads, ...(evidence.select(POD, namespace, '') ?? []).filter(isLive)]);
  // An operator keeps Services for roles, such as replica, that no pod has at the moment.
  const mayBeIntended =
    controllerOf(service) ||
    mayBeLabelledLater(service, candidates) ||
    candidates.some((each) => selects(service, each));
  const hasSeenAll = lists.slice(0, 3).every(Boolean) || nearMissOf(service, candidates);
  if (!hasSeenAll || mayBeIntended) return warning;
  const isIdle = !isUsed && isIdleBesideSibling(service, candidates, evidence.select(SERVICE, namespace, '') ?? []);
  return isIdle ? warning : selectionFaults(service, candidates);
}

function hasReadyPods(workload: KubeObject): boolean {
  return ['readyReplicas', 'numberReady'].some((field) => valueAt(workload, 'status', field));
}

/**
 * The faults of a backend Service, as faults of the Ingress or route. Some are harmless for a Service that gets no
 * traffic.
 */
export function faultsOfBackend(
  { ref, port, at }: BackendRef,
  service: Service,
  evidence: Evidence,
): readonly PreflightFinding[] {
  return unreachedFaults(service, port, evidence).map((fault) => ({
    ...viaReference(ref, at, fault),
    message: `it leads to ${labelOf(ref)}, and ${fault.message}`,
    hint: describeHint(service),
  }));
}

function unreachedFaults(service: Service, port: Json | undefined, evidence: Evidence): readonly PreflightFinding[] {
  const { metadata, spec } = service;
  if (labelsOf(service) === '' && spec?.type !== 'ExternalName') {
    const slices = evidence.select(ENDPOINT_SLICE, metadata.namespace, `kubernetes.io/service-name=${metadata.name}`);
    return slices?.length === 0 ? noPodNote('that Service has no selector and no endpoints') : [];
  }
  const pods = podsOfService(service, evidence);
  if (!pods) return [];
  if (pods.length === 0)
    return faultsWithoutPods(service, evidence, true).filter(({ mayBeIntended }) => !mayBeIntended);
  const ports = spec?.ports?.filter((each) => each.name === port || each.port === port) ?? [];
  return selectionFaults({ ...service, spec: { ...spec, ports } }, candidatesIn(pods));
}
