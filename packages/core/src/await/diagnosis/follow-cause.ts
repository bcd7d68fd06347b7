// From what a pod shows to the last link that can be seen.

import { hintFor } from '../../model/hint.js';
import { isConfigMapOrSecret, NODE, type PodTemplate, timeOf } from '../../model/kinds.js';
import { decisiveLinesOf } from '../../model/log-excerpt.js';
import { labelOf, refOf } from '../../model/object.js';
import { findingOf } from '../../model/preflight-finding.js';
import { injectionFault } from '../links/injection.js';
import { egressDenial } from '../links/network-policies.js';
import { outOfServiceText } from '../links/nodes.js';
import { requirementFaults, requirementsOf } from '../links/requirements.js';
import { isWorthInvestigating } from '../snapshot/evidence.js';
import { forbiddenLink } from './forbidden.js';
import { heldByOldPodLink } from './held-by-old-pod.js';
import { followPending } from './pending-pod.js';
import type { PodContext } from './pod-context.js';
import { type Link, type PodFinding, withLink } from './pod-finding.js';
import { probePortLink } from './probe.js';
import { pullLink } from './pull-login.js';

const OF_A_RUN = /^(CrashLoop|ContainerFailed|InitContainerRunning|HookFailed|\w+ProbeFailed)$/;
const OF_A_REFERENCE = /^(Missing(Secret|ConfigMap|Key|Claim))$/;

/** The finding with its links, and then whatever else would keep the same pod from starting. */
export function followCause(finding: PodFinding, context: PodContext): readonly PodFinding[] {
  const { pod, evidence, clock } = context;
  const { reason } = finding;
  const injection = injectionFault(pod as PodTemplate);
  if (injection?.container && injection.container === finding.container && reason.startsWith('Image'))
    return [{ ...finding, ...findingOf(injection), lacksError: false }];
  if (reason === 'ImageUnauthorized') {
    const link = pullLink(finding, context);
    // An image that has changed may be misspelt, so the way back stays the next step.
    const goesBack = finding.hint?.verb !== 'describe' && !link?.hint;
    return [withLink(finding, link && goesBack ? { ...link, advice: undefined } : link)];
  }
  const since = timeOf(pod.metadata.creationTimestamp);
  if (!finding.isCrash && !isWorthInvestigating(since, evidence, clock)) return [finding];
  if (OF_A_RUN.test(reason)) {
    const refusal = forbiddenLink(finding, context);
    const link =
      (refusal?.advice ? refusal : undefined) ??
      probePortLink(finding, context) ??
      heldByOldPodLink(finding, context) ??
      egressLink(finding, context) ??
      injection ??
      refusal;
    return [withLink(finding, link)];
  }
  if (reason === 'NodeNotReady') return [withLink(finding, nodeLink(context))];
  const isUnplaced = !pod.spec?.nodeName && /^(Unschedulable|PodNotReady)$/.test(reason);
  if (isUnplaced) return [...followPending(finding, context), ...otherRequirements(finding, context)];
  return OF_A_REFERENCE.test(reason) ? [finding, ...otherRequirements(finding, context)] : [finding];
}

/** The kubelet names one missing object at a time, and none before the pod has a node. */
function otherRequirements({ pods, since }: PodFinding, { pod, evidence }: PodContext): readonly PodFinding[] {
  return requirementsOf(pod)
    .filter(({ ref }) => isConfigMapOrSecret(ref))
    .flatMap((requirement) => requirementFaults(requirement, evidence))
    .map((fault) => ({ ...findingOf(fault), severity: 'slow', pods, since, isAside: true }));
}

const NO_CONNECTION =
  /\btime(d )?out\b(?!\s?=)|connection attempt failed|deadline exceeded|(no route to|unknown ?|no such |resolve )host|network is unreachable|name (or service not known|resolution)|bad address|(can't|cannot|could not|couldn't|unable to|failed to) (connect|resolve|reach)|connection refused|E(AI_AGAIN|NOTFOUND|TIMEDOUT|CONNREFUSED)|no servers could be reached/i;

const LOOPBACK = /\b(localhost|127\.0\.0\.1)\b|\[::1\]/;

function egressLink({ logs = [], reason }: PodFinding, { pod, evidence }: PodContext): Link | undefined {
  // An init container that waits for something seldom says why that does not answer.
  const mayBeDenied = (line: string): boolean => NO_CONNECTION.test(line) && !LOOPBACK.test(line);
  if (reason !== 'InitContainerRunning' && !decisiveLinesOf(logs).some(mayBeDenied)) return undefined;
  return egressDenial(pod as PodTemplate, pod.metadata.namespace, evidence);
}

function nodeLink({ pod, evidence }: PodContext): Link | undefined {
  const name = pod.spec?.nodeName ?? '';
  const node = evidence.find(NODE, undefined, name);
  if (node === null)
    return {
      message: 'there is no such node',
      advice: 'Correct its nodeName, or delete the pod',
      hint: hintFor('get', 'nodes', {}),
    };
  const state = node && outOfServiceText(node);
  return state ? { message: `${labelOf(refOf(node))} ${state}`, path: [refOf(node)] } : undefined;
}
