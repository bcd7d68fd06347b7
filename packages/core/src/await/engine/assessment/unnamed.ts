import { conditionOf } from '../../../model/conditions.js';
import { valueAt } from '../../../model/json.js';
import { AUTOSCALER, CLAIM, CRON_JOB, isKind, SERVICE } from '../../../model/kinds.js';
import type { KubeObject } from '../../../model/object.js';
import { judgeKind } from '../../readiness/judge.js';
import { metricsWarning } from '../../readiness/scaling.js';
import { hasConsumer } from '../../readiness/storage.js';
import { ready, type Verdict, withWarnings } from '../../readiness/verdict.js';
import { type Assessment, type AssessmentInput, type SeenObject, verdictOnly } from './assessment.js';
import { withPodWarnings } from './pod-warnings.js';
import { withReach } from './traffic.js';
import { withWaivers } from './waived.js';

const EXISTS = ready('it exists');

/**
 * Assesses an object that the user did not name (see `Target.isBystander`). Its own readiness is not waited for. It
 * only has findings if something that it depends on is missing or broken.
 */
export function assessUnnamed(input: AssessmentInput, seen: SeenObject): Assessment {
  const { settings } = input;
  const object = seen.last;
  const isSkipped = object.metadata.annotations?.['rollout-await/skip'] === 'true';
  const verdict = isSkipped ? EXISTS : withReach(ownVerdict(object, input) ?? EXISTS, object, input);
  const judged = withWaivers({ verdict, findings: verdict.findings ?? [] }, EXISTS, object, settings.waive);
  return { ...verdictOnly(settings, seen, judged.verdict), findings: judged.findings };
}

/** The reasons that mean that an object's load balancer, scale target or volume is missing or broken. */
const BROKEN_DEPENDENCY =
  /^(LoadBalancerPending|MissingScaleTarget|MissingStorageClass|NoMatchingVolume|ClaimPending|VolumeFailed)$/;

function ownVerdict(object: KubeObject, { evidence, clock, startedAt }: AssessmentInput): Verdict | undefined {
  if (isKind(object, CRON_JOB))
    return valueAt(object, 'spec', 'suspend') ? undefined : withPodWarnings(EXISTS, object, undefined, { evidence });
  // An unbound claim that a pod uses is already reported as that pod's cause.
  const isClaim = isKind(object, CLAIM) && object.status?.phase !== 'Bound' && !hasConsumer(object, evidence);
  const isLoadBalancer = isKind(object, SERVICE) && object.spec?.type === 'LoadBalancer';
  if (
    evidence.limitsReads ||
    object.metadata.deletionTimestamp ||
    !(isClaim || isLoadBalancer || isKind(object, AUTOSCALER))
  )
    return undefined;
  const { verdict } = judgeKind(object, { evidence, clock, first: object, startedAt, graceMs: 0 });
  if (verdict.findings?.some(({ reason }) => BROKEN_DEPENDENCY.test(reason))) return { ...verdict, warnings: [] };
  const inactive = conditionOf(object, 'ScalingActive', 'False');
  return inactive?.reason?.startsWith('FailedGet') ? withWarnings(EXISTS, [metricsWarning(inactive)]) : undefined;
}
