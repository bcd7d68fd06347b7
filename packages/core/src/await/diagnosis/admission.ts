import { ROUNDING_TOLERANCE } from '../../model/amounts.js';
import type { Clock } from '../../model/clock.js';
import { type Condition, conditionOf } from '../../model/conditions.js';
import type { Finding } from '../../model/finding.js';
import { describeHint, hintFor } from '../../model/hint.js';
import {
  DEPLOYMENT,
  isKind,
  JOB,
  type KubeEvent,
  lastSeen,
  QUOTA,
  type Quota,
  REPLICA_SET,
  timeOf,
} from '../../model/kinds.js';
import { CONTROLLER_REACTION_MS, specWrittenAt } from '../../model/managed-fields.js';
import { isLive } from '../../model/pod.js';
import { quantityOf } from '../../model/quantity.js';
import { oneLine } from '../../model/text.js';
import { deploymentRollout } from '../readiness/deployment.js';
import { isAvailable } from '../readiness/pod.js';
import type { Rollout } from '../readiness/verdict.js';
import type { Evidence } from '../snapshot/evidence.js';
import { refusedForLongName, unnameableRevision } from './long-name.js';
import { referenceFinding } from './reference.js';

type Refusal = Pick<Finding, 'reason' | 'severity' | 'advice'> & {
  readonly pattern: RegExp;
  /** The resource type that sets the limit. The hint then describes that resource. */
  readonly limitedBy?: string;
};

// A webhook's message is free text and could match any later pattern, so the webhook patterns come first.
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
    // The API server also says "forbidden" about its own transient errors: `resourcequota/controller.go`,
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

/** Classifies the API server's message for a rejected pod. */
export function refusalIn(text: string): Omit<Refusal, 'pattern'> | undefined {
  return REFUSALS.find(({ pattern }) => pattern.test(text));
}

export function withoutPodName(text: string): string {
  return text.replace(/^(pods|Pod) "[^"]*" is (forbidden|invalid): /, '');
}

/** Explains why the controller cannot create the rollout's pods. */
export function admissionFinding(rollout: Rollout, evidence: Evidence, clock: Clock): Finding | undefined {
  const creationError = creationErrorOf(rollout, evidence);
  if (!creationError) return unnameableRevision(rollout.workload);
  const { text, since, triedAt, isCertain } = creationError;
  const finding = { ...explain(text, rollout, evidence), since, triedAt };
  const room = finding.reason === 'QuotaExceeded' ? quotaRoomSince(creationError, rollout, evidence, clock) : 'none';
  if (room === 'now') {
    const message = `${finding.message}\nThe quota has room now. The controller is backing off, and may take minutes to try again.`;
    return { ...finding, severity: 'slow', message, advice: undefined };
  }
  return room === 'likely' || !isCertain ? { ...finding, severity: 'slow' } : finding;
}

/** Turns a controller's error from creating a pod into a finding. */
function explain(text: string, { workload, creator = workload }: Rollout, evidence: Evidence): Finding {
  const { namespace } = creator.metadata;
  const reference = /looking up service account/.test(text) && referenceFinding(text, namespace, evidence);
  if (reference) return reference;
  const longName = refusedForLongName(text, workload);
  if (longName) return { ...longName, hint: describeHint(creator) };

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
    hint: refusal?.limitedBy ? hintFor('describe', refusal.limitedBy, { namespace }) : describeHint(creator),
  };
}

/** The error that a controller got when it tried to create a pod. */
interface CreationError {
  readonly text: string;
  readonly since: number;
  readonly triedAt: number;
  /** False if the error may be about another revision, or may no longer apply. */
  readonly isCertain: boolean;
}

/** The controller's latest error from creating a pod, taken from a condition or a FailedCreate event. */
function creationErrorOf(
  { workload, creator, current, old, seesPods }: Rollout,
  evidence: Evidence,
): CreationError | undefined {
  const latestRefusal = (): KubeEvent | undefined =>
    creator && evidence.events(creator).list.find(({ reason }) => reason === 'FailedCreate');
  const ofCondition = ({ message, time }: Condition, isCertain: boolean): CreationError => ({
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
  // An event lasts an hour, but applies only until the next pod is created, which may be in the same second.
  const triedAt = lastSeen(event);
  const newestPod = [...current, ...old].reduce(
    (newest, pod) => Math.max(newest, timeOf(pod.metadata.creationTimestamp)),
    0,
  );
  if (triedAt < newestPod) return undefined;
  const since = timeOf(event.metadata.creationTimestamp);
  return { text: event.message ?? '', since, triedAt, isCertain: seesPods && triedAt > newestPod };
}

const DEFAULT_TERMINATION_SECONDS = 30;

/**
 * Whether a quota now has room for a pod that it rejected. `likely`: room is coming, or may have come to an unreadable
 * quota.
 */
type QuotaRoom = 'now' | 'likely' | 'none';

/**
 * Checks whether the quota has gained room. After a rejection a controller backs off for minutes, even if room appears.
 */
function quotaRoomSince(
  { text, triedAt }: { readonly text: string; readonly triedAt: number },
  rollout: Rollout,
  evidence: Evidence,
  clock: Clock,
): QuotaRoom {
  if (!text.includes('exceeded quota')) return 'none';
  // apiserver `admission/plugin/resourcequota/controller.go`
  const [, name, requested = ''] = /exceeded quota: ([a-z0-9.-]+), requested: (\S+), used: /.exec(text) ?? [];
  // Quotas that span namespaces give the same message, so a quota that is not found here may still exist.
  const quota = name && evidence.find(QUOTA, rollout.workload.metadata.namespace, name);
  if (quota && fits(requested, quota)) return 'now';
  return willFreeQuota(rollout, clock) || (!quota && mayHaveFreedQuota(rollout, triedAt, evidence)) ? 'likely' : 'none';
}

/** Whether the quota has room for `requested`, which looks like `pods=1,requests.cpu=10m`. */
function fits(requested: string, { status }: Quota): boolean {
  return requested.split(',').every((term) => {
    const [resource = '', amount] = term.split('=');
    const hard = status?.hard?.[resource];
    if (hard === undefined) return status?.hard !== undefined;
    return quantityOf(status?.used?.[resource]) + quantityOf(amount) <= quantityOf(hard) * ROUNDING_TOLERANCE;
  });
}

/**
 * Whether quota is about to be freed: a pod is terminating, a Job's pod is running, or a new pod will replace an old
 * one.
 */
function willFreeQuota({ workload, current, old }: Rollout, clock: Clock): boolean {
  if ([...old, ...current].some((pod) => pod.metadata.deletionTimestamp)) return true;
  if (isKind(workload, JOB)) return current.some(isLive);
  return old.some(isLive) && current.some((pod) => isLive(pod) && !isAvailable(pod, workload, clock));
}

/** Whether the last attempt was made while an earlier ReplicaSet's pods may still have been terminating. */
function mayHaveFreedQuota({ workload }: Rollout, triedAt: number, evidence: Evidence): boolean {
  if (!isKind(workload, DEPLOYMENT)) return false;
  const { replicaSets = [], replicaSet: awaited } = deploymentRollout(workload, evidence);
  return replicaSets.some((each) => {
    const seconds = each.spec?.template?.spec?.terminationGracePeriodSeconds ?? DEFAULT_TERMINATION_SECONDS;
    const goneAt = specWrittenAt(each) + seconds * 1000 + CONTROLLER_REACTION_MS;
    return each !== awaited && each.metadata.generation !== 1 && Number.isFinite(goneAt) && triedAt <= goneAt;
  });
}
