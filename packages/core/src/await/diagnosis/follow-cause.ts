// Follows a pod's symptom to its underlying cause, such as from a failed pull to a missing pull secret.

import { describeHint, hintFor } from '../../model/hint.js';
import { imageAddressOf } from '../../model/image-name.js';
import {
  containersOf,
  controllerOf,
  isConfigMapOrSecret,
  NODE,
  type PodTemplate,
  SECRET,
  SERVICE_ACCOUNT,
  timeOf,
} from '../../model/kinds.js';
import { errorLinesOf } from '../../model/log-excerpt.js';
import { labelOf, refOf } from '../../model/object.js';
import { findingOf } from '../../model/preflight-finding.js';
import { sentenceOf } from '../../model/text.js';
import { injectionFault } from '../links/injection.js';
import { egressDenial } from '../links/network-policies.js';
import { outOfServiceText } from '../links/nodes.js';
import { pullSecretFault, pullSecretsOf } from '../links/pull-secrets.js';
import { requirementFaults, requirementsOf } from '../links/requirements.js';
import { isWorthInvestigating } from '../snapshot/evidence.js';
import { forbiddenLink } from './forbidden.js';
import { heldByOldPodLink } from './held-by-old-pod.js';
import { followPending } from './pending-pod.js';
import { type CauseLink, type PodContext, type PodFinding, withLink } from './pod-finding.js';
import { probePortLink } from './probe.js';

const RUN_REASONS = /^(CrashLoop|ContainerFailed|InitContainerRunning|HookFailed|\w+ProbeFailed)$/;
const REFERENCE_REASONS = /^(Missing(Secret|ConfigMap|Key|Claim))$/;

/**
 * Adds the underlying cause to a finding. It also returns any other problems that would stop the same pod from
 * starting.
 */
export function followCause(finding: PodFinding, context: PodContext): readonly PodFinding[] {
  const { pod, evidence, clock } = context;
  const { reason } = finding;
  const injection = injectionFault(pod as PodTemplate);
  if (injection?.container && injection.container === finding.container && reason.startsWith('Image'))
    return [{ ...finding, ...findingOf(injection), lacksError: false }];
  if (reason === 'ImageUnauthorized') {
    const link = pullLink(finding, context);
    // If the image has changed, it may be misspelt, so keep the advice to roll back.
    const advisesRollback = finding.hint?.verb !== 'describe' && !link?.hint;
    return [withLink(finding, link && advisesRollback ? { ...link, advice: undefined } : link)];
  }
  const since = timeOf(pod.metadata.creationTimestamp);
  if (!finding.isCrash && !isWorthInvestigating(since, evidence, clock)) return [finding];
  if (RUN_REASONS.test(reason)) {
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
  return REFERENCE_REASONS.test(reason) ? [finding, ...otherRequirements(finding, context)] : [finding];
}

/**
 * Every missing ConfigMap, Secret and key. The kubelet reports only one at a time, and none before the pod is
 * scheduled.
 */
function otherRequirements({ pods, since }: PodFinding, { pod, evidence }: PodContext): readonly PodFinding[] {
  return requirementsOf(pod)
    .filter(({ ref }) => isConfigMapOrSecret(ref))
    .flatMap((requirement) => requirementFaults(requirement, evidence))
    .map((fault): PodFinding => ({ ...findingOf(fault), severity: 'slow', pods, since, isSecondary: true }));
}

const NO_CONNECTION =
  /\btime(d )?out\b(?!\s?=)|connection attempt failed|deadline exceeded|(no route to|unknown ?|no such |resolve )host|network is unreachable|name (or service not known|resolution)|bad address|(can't|cannot|could not|couldn't|unable to|failed to) (connect|resolve|reach)|connection refused|E(AI_AGAIN|NOTFOUND|TIMEDOUT|CONNREFUSED)|no servers could be reached/i;

const LOOPBACK = /\b(localhost|127\.0\.0\.1)\b|\[::1\]/;

function egressLink({ logs = [], reason }: PodFinding, { pod, evidence }: PodContext): CauseLink | undefined {
  // A waiting init container seldom logs why it cannot connect, so check the policies whatever its log says.
  const mayBeDenied = (line: string): boolean => NO_CONNECTION.test(line) && !LOOPBACK.test(line);
  if (reason !== 'InitContainerRunning' && !errorLinesOf(logs).some(mayBeDenied)) return undefined;
  return egressDenial(pod as PodTemplate, pod.metadata.namespace, evidence);
}

function nodeLink({ pod, evidence }: PodContext): CauseLink | undefined {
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

/** Explains why the pod has no credentials that the registry accepts. A node's own credentials cannot be seen. */
function pullLink({ container }: PodFinding, { pod, rollout, evidence }: PodContext): CauseLink | undefined {
  const image = imageAddressOf(containersOf(pod).find(({ name }) => name === container)?.image ?? '');
  const own = pullSecretsOf(pod);
  const faults = own.map((reference) => pullSecretFault(reference, image, evidence));
  const usable = own.find(({ ref }, index) => !faults[index] && evidence.find(SECRET, ref.namespace, ref.name, true));
  if (usable)
    return {
      message: `its pull secret "${usable.ref.name}" has a login for ${image?.registry}, so that login is wrong, has expired or may not read this image`,
      advice: "Check the image's name, and renew the login",
      path: [usable.ref],
    };
  const account = evidence.find(SERVICE_ACCOUNT, pod.metadata.namespace, pod.spec?.serviceAccountName ?? 'default');
  const ofAccount = account ? pullSecretsOf(account) : [];
  const namesItsOwn = pullSecretsOf(rollout.workload).length > 0;
  // A pod gets its ServiceAccount's pull secrets only when it is created, and only if it names none itself
  // (`plugin/pkg/admission/serviceaccount/admission.go`).
  const unused = ofAccount.find(
    (each) => !own.some(({ ref }) => ref.name === each.ref.name) && !pullSecretFault(each, image, evidence),
  );
  const found = faults.filter((fault) => fault !== undefined);
  const lines = found.map(({ message }) => sentenceOf(message));
  if (account && unused) {
    const why = namesItsOwn
      ? "a pod that names its own pull secrets does not get its account's"
      : 'this pod was created before that was added';
    return {
      message: [...lines, `${labelOf(refOf(account))} has the pull secret "${unused.ref.name}", but ${why}`].join('\n'),
      advice: namesItsOwn
        ? "Add it to the pod's imagePullSecrets"
        : 'Delete the pod, so that its replacement gets the pull secret',
      hint: namesItsOwn || !controllerOf(pod) ? describeHint(pod) : hintFor('delete', 'pod', pod.metadata),
      path: [refOf(account), unused.ref],
    };
  }
  if (found[0]) {
    const way = account && !namesItsOwn ? [refOf(account)] : [];
    return { ...found[0], message: lines.join('\n'), path: [...way, ...(found[0].path ?? [])] };
  }
  return account && own.length === 0
    ? { message: `neither the pod nor ${labelOf(refOf(account))} names a pull secret` }
    : undefined;
}
