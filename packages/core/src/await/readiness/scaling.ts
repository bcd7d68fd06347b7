import type { V1PodDisruptionBudget, V2HorizontalPodAutoscaler } from '@kubernetes/client-node';
import { type Condition, conditionOf, conditionsOf, parseConditions } from '../../model/conditions.js';
import { valueAt } from '../../model/json.js';
import { type Typed, timeOf } from '../../model/kinds.js';
import { type KubeObject, labelOf } from '../../model/object.js';
import { count } from '../../model/text.js';
import { scaleTargetOf } from '../links/autoscalers.js';
import { findReferenced } from '../links/lookup.js';
import { slowFinding } from './missing-status.js';
import { type Context, hasObserved, NOT_OBSERVED, progressing, ready, type Verdict } from './verdict.js';

/** Judges an autoscaler by its target's replicas where possible, since its own status is up to 15 s behind. */
export function judgeAutoscaler(autoscaler: Typed<V2HorizontalPodAutoscaler>, { evidence }: Context): Verdict {
  const { metadata, spec, status } = autoscaler;
  const { minReplicas = 1 } = spec ?? {};
  const ref = scaleTargetOf(autoscaler);
  const label = labelOf(ref);
  const target = findReferenced(ref, evidence);
  if (target === null) {
    const cause = {
      ...slowFinding(autoscaler, 'MissingScaleTarget', `${label} not found`),
      advice: 'Correct its scaleTargetRef',
    };
    return progressing('NoTarget', 'it has nothing to scale', {
      findings: [
        {
          ...cause,
          severity: 'stuck',
          since: timeOf(metadata.creationTimestamp),
          lacks: ref,
        },
      ],
    });
  }

  const inactive = faultOf(autoscaler, 'ScalingActive');
  if (
    minReplicas > 0 &&
    (target ? valueAt(target, 'spec', 'replicas') === 0 : inactive?.reason === 'ScalingDisabled')
  ) {
    return ready(`${label} is scaled to zero`, { warnings: ['autoscaling is off while its target has no replicas'] });
  }
  const warnings = inactive ? [metricsWarning(inactive)] : [];
  const readyReplicas = target && readyReplicasOf(target);
  const replicas = readyReplicas ?? status?.currentReplicas ?? 0;
  const message = `${label} has ${count(replicas, readyReplicas === undefined ? 'replica' : 'ready replica')}; the minimum is ${minReplicas}`;
  if (replicas >= minReplicas) return ready(message, { warnings });
  const unable = faultOf(autoscaler, 'AbleToScale');
  return progressing('BelowMinimum', message, {
    warnings,
    findings: unable && [slowFinding(autoscaler, 'CannotScale', unable.message)],
  });
}

/** The warning for an autoscaler whose `ScalingActive` condition is false. */
export function metricsWarning({ message }: Condition): string {
  return `it cannot scale by its metrics: ${message}`;
}

function faultOf(autoscaler: KubeObject, type: string): Condition | undefined {
  return [...conditionsOf(autoscaler), ...annotatedConditions(autoscaler)].find(
    (each) => each.type === type && each.status === 'False',
  );
}

/** `autoscaling/v1` has no field for conditions, and keeps them in an annotation. */
function annotatedConditions({ metadata }: KubeObject): readonly Condition[] {
  try {
    return parseConditions(JSON.parse(metadata.annotations?.['autoscaling.alpha.kubernetes.io/conditions'] ?? '[]'));
  } catch {
    return [];
  }
}

function readyReplicasOf(target: KubeObject): number | undefined {
  const replicas = valueAt(target, 'status', 'readyReplicas');
  // Built-in kinds omit a count of zero. A custom kind may not count ready replicas at all.
  return typeof replicas === 'number' ? replicas : target.apiVersion.includes('.') ? undefined : 0;
}

export function judgeBudget(budget: Typed<V1PodDisruptionBudget>): Verdict {
  const { metadata, status } = budget;
  const condition = conditionOf(budget, 'DisruptionAllowed', 'False');
  // Such a budget blocks every eviction, but the pods that it selects still serve.
  if (condition?.reason === 'SyncFailed')
    return ready('exists', {
      warnings: [`it cannot count its pods, so it will block node drains: ${condition.message}`],
    });
  if (!hasObserved(status, metadata)) return NOT_OBSERVED;
  const { currentHealthy = 0, desiredHealthy = 0, expectedPods = 0 } = status ?? {};
  const message = `${currentHealthy} of ${count(expectedPods, 'pod')} healthy; it asks for ${desiredHealthy}`;
  if (expectedPods === 0 && currentHealthy > 0)
    return ready('exists', { warnings: ['it cannot count its pods, as they have no controller'] });
  if (expectedPods === 0) return ready(message, { warnings: ['its selector matches no pod'] });
  if (currentHealthy < Math.min(desiredHealthy, expectedPods)) return progressing('TooFewHealthy', message);
  return ready(message, {
    warnings: desiredHealthy >= expectedPods ? ['it allows no disruption, so it will block node drains'] : [],
  });
}
