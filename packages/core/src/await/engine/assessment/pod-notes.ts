import { conditionOf } from '../../../model/conditions.js';
import type { PodTemplate } from '../../../model/kinds.js';
import {
  isConfigMapOrSecret,
  isKind,
  SERVICE,
  SERVICE_ACCOUNT,
  STATEFUL_SET,
  templateOf,
} from '../../../model/kinds.js';
import type { KubeObject } from '../../../model/object.js';
import { isBuiltIn } from '../../../model/object.js';
import { isLive } from '../../../model/pod.js';
import type { Pod } from '../../../model/slim-pod.js';
import { injectionFault } from '../../links/injection.js';
import { egressDenial } from '../../links/network-policies.js';
import { requirementFaults, requirementsOf } from '../../links/requirements.js';
import type { Context, Rollout, Verdict } from '../../readiness/verdict.js';
import { withWarnings } from '../../readiness/verdict.js';
import type { Evidence } from '../../snapshot/evidence.js';

/** Adds what is odd about a workload's pods, even if they are ready. */
export function withPodNotes(
  verdict: Verdict,
  object: KubeObject,
  rollout: Rollout | undefined,
  { evidence }: Pick<Context, 'evidence'>,
): Verdict {
  const pods = rollout?.current.filter(isLive) ?? [];
  const [pod] = pods;
  const isAtRest = verdict.state === 'ready' && !verdict.isFinal && !evidence.isFrugal;
  const faults = [
    ...pods.map((each) => injectionFault(each as PodTemplate)),
    evidence.isFrugal || !pod ? undefined : egressDenial(pod as PodTemplate, pod.metadata.namespace, evidence),
  ];
  const notes = [
    ...faults.flatMap((fault) => (fault?.mayBeIntended ? fault.message : [])),
    ...pods.flatMap(resizeNote),
    ...(isAtRest && isBuiltIn(object)
      ? [...nextStartNotes(object, evidence), ...governingServiceNotes(object, evidence)]
      : []),
  ];
  return notes.length > 0 ? withWarnings(verdict, [...new Set(notes)]) : verdict;
}

/** Pods that run do not miss what has gone since they started. */
function nextStartNotes(workload: KubeObject, evidence: Evidence): readonly string[] {
  return (templateOf(workload) ? requirementsOf(workload) : [])
    .filter(({ ref }) => isConfigMapOrSecret(ref) || ref.kind === SERVICE_ACCOUNT.kind)
    .flatMap((requirement) => requirementFaults(requirement, evidence))
    .map(({ message }) => `its next pod could not start: ${message}`);
}

function governingServiceNotes(set: KubeObject, evidence: Evidence): readonly string[] {
  const name = isKind(set, STATEFUL_SET) && (set.spec?.replicas ?? 1) > 1 && set.spec?.serviceName;
  const isMissing = name && evidence.find(SERVICE, set.metadata.namespace, name) === null;
  return isMissing ? [`its serviceName "${name}" is no Service, so its pods have no names in DNS`] : [];
}

function resizeNote(pod: Pod): string | [] {
  const { reason, message } = conditionOf(pod, 'PodResizePending', 'True') ?? {};
  return reason
    ? `a pod runs with its old resources, since its resize is ${reason.toLowerCase()}${message ? `: ${message}` : ''}`
    : [];
}
