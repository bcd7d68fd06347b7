import { generationOf, stringOrEmpty } from '../../../../model/conditions.js';
import { type Json, valueAt } from '../../../../model/json.js';
import { currentConditions } from '../read-conditions.js';
import { compareCount, numberAt } from '../read-counts.js';
import {
  conditionReading,
  fieldReading,
  isUnready,
  messageOf,
  type Reading,
  STALE_STATUS,
  worstOf,
} from '../reading.js';
import { type CustomResource, mapsOf } from '../resource.js';

/** Reads what an Argo Rollout's phase does not say: whether it was aborted, or waits for a person. */
export function argoRollout({ metadata, spec, status }: CustomResource): Reading | undefined {
  const workload = generationOf(valueAt(metadata, 'annotations', 'rollout.argoproj.io/workload-generation'));
  if (spec.workloadRef && workload !== undefined && workload !== generationOf(status.workloadObservedGeneration))
    return STALE_STATUS;
  if (status.abort === true) return { health: 'aborted', text: messageOf(status.message) || 'the rollout was aborted' };

  const pauses = mapsOf(status.pauseConditions).map(({ reason }) => stringOrEmpty(reason));
  if (spec.paused === true) return { health: 'paused', text: 'spec.paused is true' };
  if (pauses.length === 0) return undefined;
  const step = mapsOf(valueAt(spec, 'strategy', 'canary', 'steps'))[numberAt(status, 'currentStepIndex') ?? 0];
  const endsByItself = (reason: string): boolean =>
    reason === 'CanaryPauseStep'
      ? valueAt(step, 'pause', 'duration') !== undefined
      : reason === 'BlueGreenPause' && valueAt(spec, 'strategy', 'blueGreen', 'autoPromotionEnabled') !== false;
  return pauses.every(endsByItself)
    ? { health: 'progressing', text: `in a timed pause (${pauses.join(', ')})` }
    : { health: 'paused', text: `waiting to be promoted (${pauses.join(', ')})` };
}

/**
 * Reads the counts, for older controllers that write no phase. Their Available condition stays true throughout an
 * update.
 */
export function argoRolloutCounts({ spec, status }: CustomResource): Reading | undefined {
  if (Object.keys(status).length === 0) return undefined;
  const wanted = numberAt(spec, 'replicas') ?? 1;
  const updated = numberAt(status, 'updatedReplicas') ?? 0;
  const stable = stringOrEmpty(
    valueAt(status, 'blueGreen', 'activeSelector') ?? status.stableRS ?? valueAt(status, 'canary', 'stableRS'),
  );
  // With traffic routing, the old pods stay for a while after they stop serving, so do not wait for them.
  const isRouted = valueAt(spec, 'strategy', 'blueGreen') ?? valueAt(spec, 'strategy', 'canary', 'trafficRouting');
  const hasOldPods = !isRouted && (numberAt(status, 'replicas') ?? 0) > updated;
  return worstOf([
    compareCount('availableReplicas', numberAt(status, 'availableReplicas') ?? 0, wanted),
    compareCount('updatedReplicas', updated, wanted),
    stable === status.currentPodHash
      ? undefined
      : { health: 'progressing', text: 'the new revision is not promoted yet' },
    hasOldPods ? { health: 'progressing', text: 'old pods have yet to stop' } : undefined,
  ]);
}

/** A Kruise Rollout waits for approval at a step whose pause has no duration. */
export function kruiseRollout({ spec, status }: CustomResource): Reading | undefined {
  const strategy = status.blueGreenStatus ? 'blueGreen' : 'canary';
  const progress = status[`${strategy}Status`];
  if (valueAt(progress, 'currentStepState') !== 'StepPaused') return undefined;
  const steps = mapsOf(valueAt(spec, 'strategy', strategy, 'steps'));
  const index = numberAt(progress, 'currentStepIndex') ?? 1;
  const step = steps[index - 1];
  const endsCanary = strategy === 'canary' && index === steps.length && step?.replicas === '100%';
  const endsByItself = endsCanary || valueAt(step, 'pause', 'duration') !== undefined;
  return fieldReading(endsByItself ? 'progressing' : 'paused', 'currentStepState', 'StepPaused', status);
}

/** How many pods a partition keeps on the old revision (openkruise/kruise, pkg/util/tools.go). */
function podsBelowPartition(partition: Json | undefined, wanted: number): number {
  if (typeof partition !== 'string') return typeof partition === 'number' ? partition : 0;
  const held = Math.ceil((wanted * Number.parseFloat(partition)) / 100) || 0;
  return wanted > 1 && held === wanted && partition !== '100%' ? wanted - 1 : held;
}

/**
 * Reads a Kruise workload's counts. A count of zero is omitted, and a partition keeps some pods on the old revision.
 */
export function kruiseWorkload({ spec, status }: CustomResource): Reading | undefined {
  if (status.observedGeneration === undefined) return undefined;
  const count = (...names: readonly string[]): number => names.flatMap((name) => numberAt(status, name) ?? [])[0] ?? 0;
  const wanted = numberAt(status, 'desiredNumberScheduled') ?? numberAt(spec, 'replicas') ?? count('replicas');
  const strategy = valueAt(spec, 'updateStrategy', 'rollingUpdate') ?? spec.updateStrategy;
  const toUpdate = wanted - podsBelowPartition(valueAt(strategy, 'partition'), wanted);
  const updated = count('updatedReadyReplicas', 'updatedReplicas', 'updatedNumberScheduled');
  if (valueAt(strategy, 'paused') === true && updated < toUpdate)
    return { health: 'paused', text: 'the update is paused' };
  const outdated = count('replicas', 'currentNumberScheduled') - count('updatedReplicas', 'updatedNumberScheduled');
  if (valueAt(spec, 'updateStrategy', 'type') === 'OnDelete' && outdated > 0)
    return { health: 'paused', text: 'under OnDelete, the old pods stay until someone deletes them' };

  const ready = numberAt(spec, 'minReadySeconds') ? [] : ['readyReplicas', 'numberReady'];
  const reading = worstOf([
    compareCount(
      'available',
      count('availableReplicas', 'numberAvailable', ...ready, 'updatedAvailableReplicas'),
      wanted,
    ),
    // A selector limits a DaemonSet's update to some nodes, and the status does not count those.
    valueAt(strategy, 'selector') ? undefined : compareCount('updated', updated, toUpdate),
    count('replicas') > Math.max(wanted, updated)
      ? { health: 'progressing', text: 'surplus pods have yet to stop' }
      : undefined,
  ]);
  const fault = currentConditions(status).find(
    (each) => (each.type.startsWith('Failed') && each.status === 'True') || each.reason === 'ProgressDeadlineExceeded',
  );
  return fault && isUnready(reading) ? conditionReading('error', fault) : reading;
}

/**
 * Reads a DeploymentConfig. `Available` stays true on the old pods, and `Progressing` is about the newest
 * ReplicationController.
 */
export function deploymentConfig({ spec, status }: CustomResource): Reading | undefined {
  if (spec.paused === true) return { health: 'paused', text: 'spec.paused is true' };
  if (Object.keys(status).length === 0) return undefined;
  const progress = currentConditions(status).find(({ type }) => type === 'Progressing');
  if (!progress) return { health: 'notReady', text: 'no rollout has started' };
  // A trigger raises `latestVersion` first, and the condition names its ReplicationController only in the message.
  const version = /-(\d+)"/.exec(progress.message)?.[1];
  if (version && Number(version) < (numberAt(status, 'latestVersion') ?? 0)) return STALE_STATUS;
  // The controller gives this reason to every rollout that has failed, and never tries that rollout again
  // (openshift-controller-manager `deploymentconfig_controller.go`, library-go `appsutil/util.go`).
  if (progress.status === 'False')
    return conditionReading(progress.reason === 'ProgressDeadlineExceeded' ? 'stalled' : 'error', progress);
  if (progress.reason !== 'NewReplicationControllerAvailable') return conditionReading('progressing', progress);
  const wanted = spec.test === true ? 0 : (numberAt(spec, 'replicas') ?? 0);
  const all = numberAt(status, 'replicas') ?? 0;
  return worstOf([
    compareCount('availableReplicas', numberAt(status, 'availableReplicas') ?? 0, wanted),
    compareCount('updatedReplicas', numberAt(status, 'updatedReplicas') ?? all, all),
  ]);
}
