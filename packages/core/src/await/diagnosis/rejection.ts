import type { Finding } from '../../model/finding.js';
import type { KubeEvent, Pod } from '../../model/kinds.js';
import { oneLine } from '../../model/text.js';
import { describeNode } from './pod-finding.js';

/** Why a kubelet would not admit a pod. */
export interface Rejection {
  readonly reason: string;
  readonly message: string;
}

/** The pod's status message has this prefix, and its event does not (`rejectPod` in `kubelet.go`). */
const PREFIX = /^Pod was rejected: /;

// kubelet `lifecycle/predicate.go`
const DOES_NOT_FIT = /^(OutOf.+|NodeAffinity|NodeName|NodePorts|TaintToleration)$/;
// `admissionRejectionReasons` in `kubelet.go`, and `cm/admission/errors.go`
const OTHER_REASONS =
  /^(SysctlForbidden|AppArmor|PodOS\w+|\w+NotSupported|PodFeatureUnsupported|InitContainerRestartPolicyForbidden|InvalidNodeInfo|Unexpected(AdmissionError|PredicateFailureType)|UnknownReason|TopologyAffinityError|SMTAlignmentError|EmptyPodSharedPoolError|NodeShutdown|VolumeAttachmentLimitExceeded)$/;

function isRejection(reason: string, message: string): boolean {
  // A node under pressure gives the same reason to the pods that it evicts and those that it rejects
  // (`eviction/helpers.go`).
  return reason === 'Evicted'
    ? /The node had condition/.test(message)
    : DOES_NOT_FIT.test(reason) || OTHER_REASONS.test(reason);
}

export function rejectionOf({ status }: Pod): Rejection | undefined {
  const { phase, reason = '', message = '' } = status ?? {};
  if (phase !== 'Failed') return undefined;
  const isRejected = PREFIX.test(message) || (reason !== 'Evicted' && isRejection(reason, message));
  return isRejected ? { reason, message: message.replace(PREFIX, '') } : undefined;
}

export function rejectionIn({ type, reason = '', message = '' }: KubeEvent): Rejection | undefined {
  return type === 'Warning' && isRejection(reason, message) ? { reason, message } : undefined;
}

/** The finding for a single rejection. It is `slow`, since the pod's replacement may be admitted. */
export function rejectionFinding({ reason, message }: Rejection, pod?: Pod): Finding {
  return {
    reason: 'PodRejected',
    severity: 'slow',
    message: oneLine(`${reason}: ${message}`),
    advice: adviceFor(reason),
    hint: pod && describeNode(pod),
  };
}

function adviceFor(reason: string): string {
  if (reason === 'SysctlForbidden') return "Remove the sysctl, or add it to the kubelet's allowedUnsafeSysctls";
  if (DOES_NOT_FIT.test(reason))
    return 'Fit the pod to the node or, if it sets nodeName, leave the choice to the scheduler';
  if (/^(Evicted|NodeShutdown|InvalidNodeInfo|Un|VolumeAttachment)/.test(reason)) return 'Check the node';
  return 'Remove the feature that the node does not support from the pod, or select nodes that support it';
}
