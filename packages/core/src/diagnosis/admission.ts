import { conditionOf } from '../model/conditions.js';
import type { Finding } from '../model/finding.js';
import { DEPLOYMENT, isKind, JOB, lastSeen, REPLICA_SET, timeOf } from '../model/kinds.js';
import { labelOf } from '../model/object.js';
import { isLive, isReady } from '../model/pod.js';
import { kubectl, oneLine } from '../model/text.js';
import type { Rollout } from '../readiness/verdict.js';
import type { Evidence } from '../snapshot/evidence.js';
import { referenceFinding } from './reference.js';

type Refusal = Pick<Finding, 'reason' | 'severity' | 'advice'> & {
  readonly pattern: RegExp;
  /** What to `kubectl describe`. */
  readonly subject?: string;
};

// A webhook's message is free text, so the webhook is recognised first.
const REFUSALS: readonly Refusal[] = [
  {
    reason: 'WebhookUnavailable',
    severity: 'slow',
    pattern: /failed calling webhook/,
    advice: "Check the webhook's own pods",
  },
  {
    reason: 'AdmissionDenied',
    severity: 'stuck',
    pattern: /denied (the )?request|ValidatingAdmissionPolicy/,
    advice: 'Change the pod template to meet the policy',
  },
  {
    reason: 'QuotaExceeded',
    severity: 'stuck',
    pattern: /(exceeded|failed) quota/,
    advice: 'Fit the resources to the quota, or raise it',
    subject: 'resourcequota',
  },
  {
    reason: 'PodSecurityViolated',
    severity: 'stuck',
    pattern: /violates PodSecurity/,
    advice: 'Set the securityContext fields that it names',
  },
  {
    reason: 'LimitRangeViolated',
    severity: 'stuck',
    pattern: /(minimum|maximum) \S+ usage per|limit to request ratio/,
    advice: 'Fit the resources to the limits',
    subject: 'limitrange',
  },
  { reason: 'PodCreationFailed', severity: 'slow', pattern: /status unknown for quota/ },
  {
    reason: 'AdmissionDenied',
    severity: 'stuck',
    pattern: /is (forbidden|invalid)/,
    advice: 'Correct the pod template',
  },
];

/** Why pods are missing altogether. */
export function admissionFinding(rollout: Rollout, evidence: Evidence): Finding | undefined {
  const complaint = complaintOf(rollout, evidence);
  if (!complaint) return undefined;
  const { kind, metadata } = rollout.creator ?? rollout.workload;
  const refusal = REFUSALS.find(({ pattern }) => pattern.test(complaint.text));
  const reference = /looking up service account/.test(complaint.text)
    ? referenceFinding(complaint.text, metadata.namespace, evidence)
    : undefined;
  const finding: Finding = reference ?? {
    reason: refusal?.reason ?? 'PodCreationFailed',
    severity: refusal?.severity ?? 'slow',
    message: oneLine(
      complaint.text
        .replace(/^.*?(Error creating|failed error): /, '')
        .replace(/^(pods|Pod) "[^"]*" is (forbidden|invalid): /, ''),
      1000,
    ),
    advice: refusal?.advice,
    hint: kubectl(metadata.namespace, 'describe', refusal?.subject ?? labelOf({ kind, name: metadata.name })),
  };
  const isFreeing = /exceeded quota/.test(complaint.text) && willFreeQuota(rollout);
  return { ...finding, since: complaint.since, ...((isFreeing || !complaint.isCertain) && { severity: 'slow' }) };
}

/** Room comes when a pod has terminated, a Job's pod has finished, or a new pod is ready to replace an old one. */
function willFreeQuota({ workload, current, old }: Rollout): boolean {
  if ([...old, ...current].some((pod) => pod.metadata.deletionTimestamp)) return true;
  if (isKind(workload, JOB)) return current.some(isLive);
  return old.some(isLive) && current.some((pod) => isLive(pod) && !isReady(pod));
}

interface Complaint {
  readonly text: string;
  readonly since: number;
  /** False where it may be about another revision, or may have passed. */
  readonly isCertain: boolean;
}

function complaintOf(
  { workload, creator, current, old, seesPods }: Rollout,
  evidence: Evidence,
): Complaint | undefined {
  if (creator && isKind(creator, REPLICA_SET)) {
    const failure = conditionOf(creator, 'ReplicaFailure', 'True');
    return failure && { text: failure.message, since: failure.time, isCertain: true };
  }
  if (isKind(workload, DEPLOYMENT)) {
    const progress = conditionOf(workload, 'Progressing', 'False');
    if (progress?.reason === 'ReplicaSetCreateError')
      return { text: progress.message, since: progress.time, isCertain: true };
    const failure = seesPods ? undefined : conditionOf(workload, 'ReplicaFailure', 'True');
    return failure && { text: failure.message, since: failure.time, isCertain: false };
  }
  const event = creator && evidence.events(creator).find(({ reason }) => reason === 'FailedCreate');
  if (!event) return undefined;
  // An event stays for an hour. It holds only until the next pod is created, which may be in the same second.
  const newestPod = Math.max(0, ...[...current, ...old].map((pod) => timeOf(pod.metadata.creationTimestamp)));
  if (lastSeen(event) < newestPod) return undefined;
  const isCertain = seesPods && lastSeen(event) > newestPod;
  return { text: event.message ?? '', since: timeOf(event.metadata.creationTimestamp), isCertain };
}
