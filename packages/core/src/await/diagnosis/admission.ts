import type { Clock } from '../../model/clock.js';
import { type Condition, conditionOf } from '../../model/conditions.js';
import type { Finding } from '../../model/finding.js';
import { describe, hintFor } from '../../model/hint.js';
import { DEPLOYMENT, isKind, type KubeEvent, lastSeen, REPLICA_SET, timeOf } from '../../model/kinds.js';
import { oneLine } from '../../model/text.js';
import type { Rollout } from '../readiness/verdict.js';
import type { Evidence } from '../snapshot/evidence.js';
import { refusedForLongName, unnameableRevision } from './long-name.js';
import { roomSince } from './quota-room.js';
import { referenceFinding } from './reference.js';

type Refusal = Pick<Finding, 'reason' | 'severity' | 'advice'> & {
  readonly pattern: RegExp;
  /** The type of object that holds the limit, which is then the one to look at. */
  readonly limitedBy?: string;
};

// A webhook's message is free text, so the webhook is recognised first.
const REFUSALS: readonly Refusal[] = [
  {
    reason: 'WebhookUnavailable',
    severity: 'slow',
    // apiserver `pkg/util/webhook/error.go`
    pattern: /failed calling webhook/,
    advice: "Check the webhook's own pods",
  },
  {
    reason: 'AdmissionDenied',
    severity: 'stuck',
    // apiserver `admission/plugin/webhook/errors/statuserror.go`, `admission/plugin/policy/validating/dispatcher.go`
    pattern: /denied (the )?request|ValidatingAdmissionPolicy/,
    advice: 'Change the pod template to meet the policy',
  },
  {
    reason: 'QuotaExceeded',
    severity: 'stuck',
    // apiserver `admission/plugin/resourcequota/controller.go`
    pattern: /(exceeded|failed|insufficient) quota/,
    advice: 'Fit the resources to the quota, or raise it',
    limitedBy: 'resourcequota',
  },
  {
    reason: 'PodSecurityViolated',
    severity: 'stuck',
    // pod-security-admission `admission/admission.go`
    pattern: /violates PodSecurity/,
    advice: 'Set the securityContext fields that it names',
  },
  {
    reason: 'LimitRangeViolated',
    severity: 'stuck',
    // `plugin/pkg/admission/limitranger/admission.go`
    pattern: /(minimum|maximum) \S+ usage per|limit to request ratio/,
    advice: 'Fit the resources to the limits',
    limitedBy: 'limitrange',
  },
  {
    reason: 'AdmissionDenied',
    severity: 'stuck',
    // `plugin/pkg/admission/priority/admission.go`, `runtimeclass/admission.go`
    pattern: /no PriorityClass with name|RuntimeClass "[^"]*" not found/,
    advice: 'Create the class, or correct its name',
  },
  {
    reason: 'PodCreationFailed',
    severity: 'slow',
    // These say "forbidden" of the server's own passing trouble: `resourcequota/controller.go`,
    // `serviceaccount/admission.go`, and every plugin whose cache is still filling.
    pattern: /status unknown for quota|looking up service account|not yet ready to handle request/,
  },
  {
    reason: 'AdmissionDenied',
    severity: 'stuck',
    // apimachinery `pkg/api/errors/errors.go`
    pattern: /is (forbidden|invalid)/,
    advice: 'Correct the pod template',
  },
];

/** What kind of refusal the server's words are. */
export function refusalIn(text: string): Omit<Refusal, 'pattern'> | undefined {
  return REFUSALS.find(({ pattern }) => pattern.test(text));
}

export function withoutPodName(text: string): string {
  return text.replace(/^(pods|Pod) "[^"]*" is (forbidden|invalid): /, '');
}

/** Why pods are missing altogether. */
export function admissionFinding(rollout: Rollout, evidence: Evidence, clock: Clock): Finding | undefined {
  const complaint = complaintOf(rollout, evidence);
  if (!complaint) return unnameableRevision(rollout.workload);
  const { text, since, triedAt, isCertain } = complaint;
  const finding = { ...explain(text, rollout, evidence), since, triedAt };
  const room = finding.reason === 'QuotaExceeded' ? roomSince(complaint, rollout, evidence, clock) : 'none';
  if (room === 'now') {
    const message = `${finding.message}\nThe quota has room now. The controller is backing off, and may take minutes to try again.`;
    return { ...finding, severity: 'slow', message, advice: undefined };
  }
  return room === 'likely' || !isCertain ? { ...finding, severity: 'slow' } : finding;
}

function explain(text: string, { workload, creator = workload }: Rollout, evidence: Evidence): Finding {
  const { namespace } = creator.metadata;
  const reference = /looking up service account/.test(text) && referenceFinding(text, namespace, evidence);
  if (reference) return reference;
  const longName = refusedForLongName(text, workload);
  if (longName) return { ...longName, hint: describe(creator) };

  const refusal = refusalIn(text);
  // `controller/controller_utils.go`, `controller/statefulset/stateful_pod_control.go`
  const message = withoutPodName(text.replace(/^.*?(Error creating|failed error): /, ''));
  const isAboutClaim = /^create Claim |failed to create PVC /i.test(text) && refusal?.severity === 'stuck';
  return {
    reason: refusal?.reason ?? 'PodCreationFailed',
    severity: refusal?.severity ?? 'slow',
    message: oneLine(message, 1000),
    advice: isAboutClaim
      ? 'Allow the claim, or change volumeClaimTemplates, for which the StatefulSet must be created again'
      : refusal?.advice,
    hint: refusal?.limitedBy ? hintFor('describe', refusal.limitedBy, { namespace }) : describe(creator),
  };
}

interface Complaint {
  readonly text: string;
  readonly since: number;
  readonly triedAt: number;
  /** False where it may be about another revision, or may have passed. */
  readonly isCertain: boolean;
}

function complaintOf(
  { workload, creator, current, old, seesPods }: Rollout,
  evidence: Evidence,
): Complaint | undefined {
  const latestRefusal = (): KubeEvent | undefined =>
    creator && evidence.events(creator).list.find(({ reason }) => reason === 'FailedCreate');
  const ofCondition = ({ message, time }: Condition, isCertain: boolean): Complaint => ({
    text: message,
    since: time,
    triedAt: time,
    isCertain,
  });

  if (creator && (isKind(creator, REPLICA_SET) || creator.kind === 'ReplicationController')) {
    const failure = conditionOf(creator, 'ReplicaFailure', 'True');
    if (!failure) return undefined;
    // The condition keeps the first error until a sync succeeds (`controller/replicaset/replica_set_utils.go`).
    const event = latestRefusal();
    if (!event?.message || lastSeen(event) < failure.time) return ofCondition(failure, true);
    return { text: event.message, since: failure.time, triedAt: lastSeen(event), isCertain: true };
  }
  if (isKind(workload, DEPLOYMENT)) {
    // `controller/deployment/sync.go`
    const progress = conditionOf(workload, 'Progressing', 'False');
    if (progress?.reason === 'ReplicaSetCreateError') return ofCondition(progress, true);
    const failure = seesPods ? undefined : conditionOf(workload, 'ReplicaFailure', 'True');
    return failure && ofCondition(failure, false);
  }
  const event = latestRefusal();
  if (!event) return undefined;
  // An event stays for an hour. It holds only until the next pod is created, which may be in the same second.
  const triedAt = lastSeen(event);
  const newestPod = [...current, ...old].reduce(
    (newest, pod) => Math.max(newest, timeOf(pod.metadata.creationTimestamp)),
    0,
  );
  if (triedAt < newestPod) return undefined;
  const since = timeOf(event.metadata.creationTimestamp);
  return { text: event.message ?? '', since, triedAt, isCertain: seesPods && triedAt > newestPod };
}
