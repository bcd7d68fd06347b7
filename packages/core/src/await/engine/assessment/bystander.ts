import { conditionOf } from '../../../model/conditions.js';
import { valueAt } from '../../../model/json.js';
import { AUTOSCALER, CLAIM, CRON_JOB, isKind, SERVICE } from '../../../model/kinds.js';
import type { KubeObject } from '../../../model/object.js';
import { judgeKind } from '../../readiness/judge.js';
import { metricsWarning } from '../../readiness/scaling.js';
import { hasConsumer } from '../../readiness/storage.js';
import type { Verdict } from '../../readiness/verdict.js';
import { ready, withWarnings } from '../../readiness/verdict.js';
import type { Assessment, Sightings, Situation } from './assessment.js';
import { verdictOnly } from './assessment.js';
import { withPodNotes } from './pod-notes.js';
import { withReach } from './traffic.js';
import { withWaivers } from './waived.js';

const FINE = ready('it exists');

/** All that is asked of an object that nobody named is whether what it leads to is there. */
export function assessBystander(situation: Situation, seen: Sightings): Assessment {
  const { settings } = situation;
  const object = seen.last;
  const isSkipped = object.metadata.annotations?.['rollout-await/skip'] === 'true';
  const verdict = isSkipped ? FINE : withReach(ownVerdict(object, situation) ?? FINE, object, situation);
  const judged = withWaivers({ verdict, findings: verdict.findings ?? [] }, FINE, object, settings.waive);
  return { ...verdictOnly(settings, seen, judged.verdict), findings: judged.findings };
}

const OF_A_LINK =
  /^(LoadBalancerPending|MissingScaleTarget|MissingStorageClass|NoMatchingVolume|ClaimPending|VolumeFailed)$/;

function ownVerdict(object: KubeObject, { evidence, clock, startedAt }: Situation): Verdict | undefined {
  if (isKind(object, CRON_JOB))
    return valueAt(object, 'spec', 'suspend') ? undefined : withPodNotes(FINE, object, undefined, { evidence });
  // A claim that a pod waits for is part of that pod's cause.
  const isClaim = isKind(object, CLAIM) && object.status?.phase !== 'Bound' && !hasConsumer(object, evidence);
  const isBalanced = isKind(object, SERVICE) && object.spec?.type === 'LoadBalancer';
  if (evidence.isFrugal || object.metadata.deletionTimestamp || !(isClaim || isBalanced || isKind(object, AUTOSCALER)))
    return undefined;
  const { verdict } = judgeKind(object, { evidence, clock, first: object, startedAt, graceMs: 0 });
  if (verdict.findings?.some(({ reason }) => OF_A_LINK.test(reason))) return { ...verdict, warnings: [] };
  const inactive = conditionOf(object, 'ScalingActive', 'False');
  return inactive?.reason?.startsWith('FailedGet') ? withWarnings(FINE, [metricsWarning(inactive)]) : undefined;
}
