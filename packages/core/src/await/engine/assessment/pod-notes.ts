import { conditionOf } from '../../../model/conditions.js';
import type { PodTemplate } from '../../../model/kinds.js';
import { isLive } from '../../../model/pod.js';
import type { Pod } from '../../../model/slim-pod.js';
import { injectionFault } from '../../links/injection.js';
import { egressDenial } from '../../links/network-policies.js';
import type { Context, Rollout, Verdict } from '../../readiness/verdict.js';
import { withWarnings } from '../../readiness/verdict.js';

/** Adds what is odd about a workload's pods, even if they are ready. */
export function withPodNotes(verdict: Verdict, rollout: Rollout | undefined, { evidence }: Context): Verdict {
  const pods = rollout?.current.filter(isLive) ?? [];
  const [pod] = pods;
  if (!pod) return verdict;
  const faults = [
    ...pods.map((each) => injectionFault(each as PodTemplate)),
    evidence.isFrugal ? undefined : egressDenial(pod as PodTemplate, pod.metadata.namespace, evidence),
  ];
  const notes = [
    ...faults.flatMap((fault) => (fault?.mayBeIntended ? fault.message : [])),
    ...pods.flatMap(resizeNote),
  ];
  return notes.length > 0 ? withWarnings(verdict, [...new Set(notes)]) : verdict;
}

function resizeNote(pod: Pod): string | [] {
  const { reason, message } = conditionOf(pod, 'PodResizePending', 'True') ?? {};
  return reason
    ? `a pod runs with its old resources, since its resize is ${reason.toLowerCase()}${message ? `: ${message}` : ''}`
    : [];
}
