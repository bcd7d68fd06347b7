import type { Clock } from '../../model/clock.js';
import { conditionOf } from '../../model/conditions.js';
import type { Finding } from '../../model/finding.js';
import { describeHint, hintFor } from '../../model/hint.js';
import { valueAt } from '../../model/json.js';
import type { PodTemplate } from '../../model/kinds.js';
import {
  AUTOSCALER,
  GATEWAY,
  INGRESS,
  isKind,
  oldestFirst,
  POD,
  SERVICE,
  templateOf,
  timeOf,
} from '../../model/kinds.js';
import { type KubeObject, refOf } from '../../model/object.js';
import { asOwner, isLive, isPodOf } from '../../model/pod.js';
import type { PreflightFinding } from '../../model/preflight-finding.js';
import { findingOf } from '../../model/preflight-finding.js';
import { selectorText } from '../../model/selector.js';
import { closest } from '../../model/suggest.js';
import { listText } from '../../model/text.js';
import type { Evidence } from '../snapshot/evidence.js';
import { requestFaults, scaleTargetOf } from './autoscalers.js';
import { backendFault, backendRefsOf, isRoute } from './backends.js';
import { entryFaults, ingressClassFault } from './ingresses.js';
import { findReferenced } from './lookup.js';
import { candidatesIn, type Service } from './selection.js';
import { faultsOfBackend, faultsWithoutPods, faultsWithPods, podsOfService } from './service-faults.js';
import { unprobedPortsOf } from './service-notes.js';

// What is wrong between an object and those that it points at, as the cluster is now.

export interface Reach {
  readonly faults: readonly Finding[];
  readonly warnings: readonly string[];
  /** A few words for the verdict's message. */
  readonly caveat?: string | undefined;
  /** Its warnings say more than the Service's own, which is only that it has no pod. */
  readonly explainsNoPods?: boolean;
}

const NO_FAULTS: Reach = { faults: [], warnings: [] };

/** `isServed` says that the object's own status shows no problem. */
export function reachOf(object: KubeObject, evidence: Evidence, clock: Clock, isServed: boolean): Reach {
  if (isKind(object, SERVICE)) return serviceReach(object, evidence);
  if (isKind(object, AUTOSCALER)) return reachWith(object, autoscalerFaults(object, evidence));
  if (!isKind(object, INGRESS) && !isRoute(object) && !isKind(object, GATEWAY)) return NO_FAULTS;
  const needs = evidence.limitsReads
    ? faultsIfNoController(object, evidence, clock, isServed)
    : entryFaults(object, evidence);
  return reachWith(object, [...needs, ...backendFaults(object, evidence)]);
}

/** This is half the time after which a wait passes an Ingress to which no controller has responded. */
const CONTROLLER_RESPONSE_MS = 5000;

/** A wait looks for the class or the Gateway only if no controller has written a status or an event. */
function faultsIfNoController(
  object: KubeObject,
  evidence: Evidence,
  clock: Clock,
  isServed: boolean,
): readonly PreflightFinding[] {
  if (isServed || !clock.hasReached(timeOf(object.metadata.creationTimestamp) + CONTROLLER_RESPONSE_MS)) return [];
  if (evidence.events(object, 'known').list.length > 0 || conditionOf(object, 'Accepted', 'True')) return [];
  return isKind(object, INGRESS) ? [ingressClassFault(object, evidence) ?? []].flat() : entryFaults(object, evidence);
}

function backendFaults(object: KubeObject, evidence: Evidence): readonly PreflightFinding[] {
  const hint = hintFor('get', 'services', { namespace: object.metadata.namespace });
  const pointers = backendRefsOf(object);
  // A canary's backend may have no pods by design.
  const isCanary = Object.keys(object.metadata.annotations ?? {}).some((key) => /\/canary$|-redirect$/.test(key));
  return pointers.flatMap((pointer) => {
    const target = findReferenced(pointer.ref, evidence);
    const fault = target === undefined ? undefined : backendFault(pointer, target, object);
    if (!fault) {
      const isOnlyBackend = !isCanary && !pointers.some((other) => other !== pointer && other.path === pointer.path);
      return target && isOnlyBackend && !evidence.limitsReads
        ? faultsOfBackend(pointer, target as Service, evidence)
        : [];
    }
    const services = target || evidence.limitsReads ? [] : evidence.select(pointer.ref, pointer.ref.namespace, '');
    const near = closest(pointer.ref.name, services?.map(({ metadata }) => metadata.name) ?? []);
    return { ...fault, hint, message: near ? `${fault.message}; there is service/${near}` : fault.message };
  });
}

/** Only pods show the requests that a LimitRange or a webhook adds. The template only decides whether a wait reads them. */
function autoscalerFaults(autoscaler: KubeObject, evidence: Evidence): readonly PreflightFinding[] {
  const target = findReferenced(scaleTargetOf(autoscaler), evidence);
  const template = target && templateOf(target);
  if (!target || !template) return [];
  const faultsOf = (pod: PodTemplate): readonly PreflightFinding[] => requestFaults(autoscaler, refOf(target), pod);
  if (evidence.limitsReads && faultsOf(template).length === 0) return [];
  const labels = selectorText(valueAt(target, 'spec', 'selector') as object | undefined);
  const pods = labels ? evidence.select(POD, target.metadata.namespace, labels)?.filter(isLive) : undefined;
  const newest = pods
    ?.filter((pod) => isPodOf(asOwner(target), pod))
    .sort(oldestFirst)
    .at(-1);
  return newest ? faultsOf(newest as PodTemplate) : [];
}

function serviceReach(service: Service, evidence: Evidence): Reach {
  const pods = podsOfService(service, evidence);
  if (!pods) return NO_FAULTS;
  if (pods.length === 0)
    return evidence.limitsReads
      ? NO_FAULTS
      : { ...reachWith(service, faultsWithoutPods(service, evidence)), explainsNoPods: true };
  const selected = candidatesIn(pods);
  const unprobed = unprobedPortsOf(service, selected);
  return {
    ...reachWith(service, faultsWithPods(service, pods, selected, evidence)),
    caveat: unprobed.length > 0 ? `no probe checks port ${listText(unprobed.map(String))}` : undefined,
  };
}

function reachWith(object: KubeObject, all: readonly PreflightFinding[]): Reach {
  const findings = [...new Map(all.map((finding) => [finding.message, finding])).values()];
  return {
    faults: findings.flatMap((each) =>
      each.mayBeIntended ? [] : { ...findingOf(each), hint: each.hint ?? describeHint(object) },
    ),
    warnings: findings.flatMap(({ message, mayBeIntended }) => (mayBeIntended ? message : [])),
  };
}
