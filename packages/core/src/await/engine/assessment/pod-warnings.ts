import { conditionOf } from '../../../model/conditions.js';
import {
  isConfigMapOrSecret,
  isKind,
  type PodTemplate,
  SERVICE,
  SERVICE_ACCOUNT,
  STATEFUL_SET,
  templateOf,
} from '../../../model/kinds.js';
import { isBuiltIn, type KubeObject } from '../../../model/object.js';
import { isLive } from '../../../model/pod.js';
import type { Pod } from '../../../model/slim-pod.js';
import { injectionFault } from '../../links/injection.js';
import { egressDenial } from '../../links/network-policies.js';
import { requirementFaults, requirementsOf } from '../../links/requirements.js';
import { type Context, type Rollout, type Verdict, withWarnings } from '../../readiness/verdict.js';
import type { Evidence } from '../../snapshot/evidence.js';

/**
 * Adds warnings about a workload's pods that apply even when they are ready, such as a sidecar that was not injected.
 */
export function withPodWarnings(
  verdict: Verdict,
  object: KubeObject,
  rollout: Rollout | undefined,
  { evidence }: Pick<Context, 'evidence'>,
): Verdict {
  const pods = rollout?.current.filter(isLive) ?? [];
  const [pod] = pods;
  const isSteady = verdict.state === 'ready' && !verdict.isFinal && !evidence.limitsReads;
  const faults = [
    ...pods.map((each) => injectionFault(each as PodTemplate)),
    evidence.limitsReads || !pod ? undefined : egressDenial(pod as PodTemplate, pod.metadata.namespace, evidence),
  ];
  const warnings = [
    ...faults.flatMap((fault) => (fault?.mayBeIntended ? fault.message : [])),
    ...pods.flatMap(resizeWarning),
    ...(isSteady && isBuiltIn(object)
      ? [...nextStartWarnings(object, evidence), ...governingServiceWarnings(object, evidence)]
      : []),
  ];
  return warnings.length > 0 ? withWarnings(verdict, [...new Set(warnings)]) : verdict;
}

/**
 * Warns of a missing ConfigMap, Secret or ServiceAccount. Running pods are unaffected, but the next pod would not
 * start.
 */
function nextStartWarnings(workload: KubeObject, evidence: Evidence): readonly string[] {
  return (templateOf(workload) ? requirementsOf(workload) : [])
    .filter(({ ref }) => isConfigMapOrSecret(ref) || ref.kind === SERVICE_ACCOUNT.kind)
    .flatMap((requirement) => requirementFaults(requirement, evidence))
    .map(({ message }) => `its next pod could not start: ${message}`);
}

function governingServiceWarnings(set: KubeObject, evidence: Evidence): readonly string[] {
  const name = isKind(set, STATEFUL_SET) && (set.spec?.replicas ?? 1) > 1 && set.spec?.serviceName;
  const isMissing = name && evidence.find(SERVICE, set.metadata.namespace, name) === null;
  return isMissing ? [`its serviceName "${name}" names no existing Service, so its pods have no names in DNS`] : [];
}

function resizeWarning(pod: Pod): string | [] {
  const { reason, message } = conditionOf(pod, 'PodResizePending', 'True') ?? {};
  return reason
    ? `a pod runs with its old resources, since its resize is ${reason.toLowerCase()}${message ? `: ${message}` : ''}`
    : [];
}
