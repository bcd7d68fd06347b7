import { generationOf, textOf } from '../../model/conditions.js';
import { valueAt } from '../../model/json.js';
import { mapsOf, type Subject } from './generic.js';
import { presentConditions } from './read-conditions.js';
import { numberAt, tally } from './read-counts.js';
import { conditionSign, fieldSign, gravest, isAgainst, proseOf, type Sign, UNSEEN } from './sign.js';

/** What an Argo Rollout's phase leaves open: whether a person is needed. */
export function argoRollout({ metadata, spec, status }: Subject): Sign | undefined {
  const workload = generationOf(valueAt(metadata, 'annotations', 'rollout.argoproj.io/workload-generation'));
  if (spec.workloadRef && workload !== undefined && workload !== generationOf(status.workloadObservedGeneration))
    return UNSEEN;
  if (status.abort === true) return { tone: 'aborted', text: proseOf(status.message) || 'the rollout was aborted' };

  const pauses = mapsOf(status.pauseConditions).map(({ reason }) => textOf(reason));
  if (spec.paused === true) return { tone: 'paused', text: 'spec.paused is true' };
  if (pauses.length === 0) return undefined;
  const step = mapsOf(valueAt(spec, 'strategy', 'canary', 'steps'))[numberAt(status, 'currentStepIndex') ?? 0];
  const liftsItself = (reason: string): boolean =>
    reason === 'CanaryPauseStep'
      ? valueAt(step, 'pause', 'duration') !== undefined
      : reason === 'BlueGreenPause' && valueAt(spec, 'strategy', 'blueGreen', 'autoPromotionEnabled') !== false;
  return pauses.every(liftsItself)
    ? { tone: 'busy', text: `in a timed pause (${pauses.join(', ')})` }
    : { tone: 'paused', text: `waiting to be promoted (${pauses.join(', ')})` };
}

/** For controllers that write no phase, on which Available is true throughout an update. */
export function argoRolloutCounts({ spec, status }: Subject): Sign | undefined {
  if (Object.keys(status).length === 0) return undefined;
  const wanted = numberAt(spec, 'replicas') ?? 1;
  const updated = numberAt(status, 'updatedReplicas') ?? 0;
  const stable = textOf(
    valueAt(status, 'blueGreen', 'activeSelector') ?? status.stableRS ?? valueAt(status, 'canary', 'stableRS'),
  );
  const hasOldPods = !valueAt(spec, 'strategy', 'blueGreen') && (numberAt(status, 'replicas') ?? 0) > updated;
  return gravest([
    tally('availableReplicas', numberAt(status, 'availableReplicas') ?? 0, wanted),
    tally('updatedReplicas', updated, wanted),
    stable === status.currentPodHash ? undefined : { tone: 'busy', text: 'the new revision is not promoted yet' },
    hasOldPods ? { tone: 'busy', text: 'old pods have yet to stop' } : undefined,
  ]);
}

/** A Kruise Rollout waits for approval at a step whose pause has no duration. */
export function kruiseRollout({ spec, status }: Subject): Sign | undefined {
  const strategy = status.blueGreenStatus ? 'blueGreen' : 'canary';
  const progress = status[`${strategy}Status`];
  if (valueAt(progress, 'currentStepState') !== 'StepPaused') return undefined;
  const step = mapsOf(valueAt(spec, 'strategy', strategy, 'steps'))[(numberAt(progress, 'currentStepIndex') ?? 1) - 1];
  const isTimed = valueAt(step, 'pause', 'duration') !== undefined;
  return fieldSign(isTimed ? 'busy' : 'paused', 'currentStepState', 'StepPaused', status);
}

/** Kruise's workloads leave out a count that is zero, and a partition keeps some pods on the old revision. */
export function kruiseWorkload({ spec, status }: Subject): Sign | undefined {
  if (status.observedGeneration === undefined) return undefined;
  const count = (...names: readonly string[]): number => names.flatMap((name) => numberAt(status, name) ?? [])[0] ?? 0;
  const wanted = numberAt(status, 'desiredNumberScheduled') ?? numberAt(spec, 'replicas') ?? count('replicas');
  const strategy = valueAt(spec, 'updateStrategy', 'rollingUpdate') ?? spec.updateStrategy;
  const partition = valueAt(strategy, 'partition');
  const held =
    typeof partition === 'string'
      ? Math.ceil((wanted * Number.parseFloat(partition)) / 100)
      : numberAt(strategy, 'partition');
  const updated = count('updatedReadyReplicas', 'updatedReplicas', 'updatedNumberScheduled');
  if (valueAt(strategy, 'paused') === true && updated < wanted) return { tone: 'paused', text: 'the update is paused' };
  const sign = gravest([
    tally(
      'available',
      count('availableReplicas', 'readyReplicas', 'numberAvailable', 'numberReady', 'updatedAvailableReplicas'),
      wanted,
    ),
    tally('updated', updated, wanted - (held || 0)),
  ]);
  const fault = presentConditions(status).find((each) => each.type.startsWith('Failed') && each.status === 'True');
  return fault && isAgainst(sign) ? conditionSign('trouble', fault) : sign;
}
