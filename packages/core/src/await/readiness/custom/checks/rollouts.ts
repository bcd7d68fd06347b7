import { generationOf, textOf } from '../../../../model/conditions.js';
import { type Json, valueAt } from '../../../../model/json.js';
import { presentConditions } from '../read-conditions.js';
import { numberAt, tally } from '../read-counts.js';
import { type CustomResource, mapsOf } from '../resource.js';
import { conditionSign, fieldSign, gravest, isAgainst, proseOf, type Sign, UNSEEN } from '../sign.js';

/** What an Argo Rollout's phase leaves open: whether a person is needed. */
export function argoRollout({ metadata, spec, status }: CustomResource): Sign | undefined {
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
export function argoRolloutCounts({ spec, status }: CustomResource): Sign | undefined {
  if (Object.keys(status).length === 0) return undefined;
  const wanted = numberAt(spec, 'replicas') ?? 1;
  const updated = numberAt(status, 'updatedReplicas') ?? 0;
  const stable = textOf(
    valueAt(status, 'blueGreen', 'activeSelector') ?? status.stableRS ?? valueAt(status, 'canary', 'stableRS'),
  );
  // Where traffic is routed, the old pods stay for a while after they have stopped serving.
  const isRouted = valueAt(spec, 'strategy', 'blueGreen') ?? valueAt(spec, 'strategy', 'canary', 'trafficRouting');
  const hasOldPods = !isRouted && (numberAt(status, 'replicas') ?? 0) > updated;
  return gravest([
    tally('availableReplicas', numberAt(status, 'availableReplicas') ?? 0, wanted),
    tally('updatedReplicas', updated, wanted),
    stable === status.currentPodHash ? undefined : { tone: 'busy', text: 'the new revision is not promoted yet' },
    hasOldPods ? { tone: 'busy', text: 'old pods have yet to stop' } : undefined,
  ]);
}

/** A Kruise Rollout waits for approval at a step whose pause has no duration. */
export function kruiseRollout({ spec, status }: CustomResource): Sign | undefined {
  const strategy = status.blueGreenStatus ? 'blueGreen' : 'canary';
  const progress = status[`${strategy}Status`];
  if (valueAt(progress, 'currentStepState') !== 'StepPaused') return undefined;
  const steps = mapsOf(valueAt(spec, 'strategy', strategy, 'steps'));
  const index = numberAt(progress, 'currentStepIndex') ?? 1;
  const step = steps[index - 1];
  const endsCanary = strategy === 'canary' && index === steps.length && step?.replicas === '100%';
  const liftsItself = endsCanary || valueAt(step, 'pause', 'duration') !== undefined;
  return fieldSign(liftsItself ? 'busy' : 'paused', 'currentStepState', 'StepPaused', status);
}

/** How many pods a partition keeps on the old revision (openkruise/kruise, pkg/util/tools.go). */
function heldBy(partition: Json | undefined, wanted: number): number {
  if (typeof partition !== 'string') return typeof partition === 'number' ? partition : 0;
  const held = Math.ceil((wanted * Number.parseFloat(partition)) / 100) || 0;
  return wanted > 1 && held === wanted && partition !== '100%' ? wanted - 1 : held;
}

/** Kruise's workloads leave out a count that is zero, and a partition keeps some pods on the old revision. */
export function kruiseWorkload({ spec, status }: CustomResource): Sign | undefined {
  if (status.observedGeneration === undefined) return undefined;
  const count = (...names: readonly string[]): number => names.flatMap((name) => numberAt(status, name) ?? [])[0] ?? 0;
  const wanted = numberAt(status, 'desiredNumberScheduled') ?? numberAt(spec, 'replicas') ?? count('replicas');
  const strategy = valueAt(spec, 'updateStrategy', 'rollingUpdate') ?? spec.updateStrategy;
  const due = wanted - heldBy(valueAt(strategy, 'partition'), wanted);
  const updated = count('updatedReadyReplicas', 'updatedReplicas', 'updatedNumberScheduled');
  if (valueAt(strategy, 'paused') === true && updated < due) return { tone: 'paused', text: 'the update is paused' };
  const outdated = count('replicas', 'currentNumberScheduled') - count('updatedReplicas', 'updatedNumberScheduled');
  if (valueAt(spec, 'updateStrategy', 'type') === 'OnDelete' && outdated > 0)
    return { tone: 'paused', text: 'under OnDelete, the old pods stay until someone deletes them' };

  const ready = numberAt(spec, 'minReadySeconds') ? [] : ['readyReplicas', 'numberReady'];
  const sign = gravest([
    tally('available', count('availableReplicas', 'numberAvailable', ...ready, 'updatedAvailableReplicas'), wanted),
    // A selector limits a DaemonSet's update to nodes that the status does not count.
    valueAt(strategy, 'selector') ? undefined : tally('updated', updated, due),
    count('replicas') > Math.max(wanted, updated) ? { tone: 'busy', text: 'surplus pods have yet to stop' } : undefined,
  ]);
  const fault = presentConditions(status).find(
    (each) => (each.type.startsWith('Failed') && each.status === 'True') || each.reason === 'ProgressDeadlineExceeded',
  );
  return fault && isAgainst(sign) ? conditionSign('trouble', fault) : sign;
}

/** `Available` holds on the old pods, and `Progressing` tells of the newest ReplicationController. */
export function deploymentConfig({ spec, status }: CustomResource): Sign | undefined {
  if (spec.paused === true) return { tone: 'paused', text: 'spec.paused is true' };
  if (Object.keys(status).length === 0) return undefined;
  const progress = presentConditions(status).find(({ type }) => type === 'Progressing');
  if (!progress) return { tone: 'unmet', text: 'no rollout has started' };
  // A trigger raises `latestVersion` first, and the condition names its ReplicationController only in the message.
  const version = /-(\d+)"/.exec(progress.message)?.[1];
  if (version && Number(version) < (numberAt(status, 'latestVersion') ?? 0)) return UNSEEN;
  // The controller gives this reason to every rollout that has failed, and never tries that rollout again
  // (openshift-controller-manager `deploymentconfig_controller.go`, library-go `appsutil/util.go`).
  if (progress.status === 'False')
    return conditionSign(progress.reason === 'ProgressDeadlineExceeded' ? 'stalled' : 'trouble', progress);
  if (progress.reason !== 'NewReplicationControllerAvailable') return conditionSign('busy', progress);
  const wanted = spec.test === true ? 0 : (numberAt(spec, 'replicas') ?? 0);
  const all = numberAt(status, 'replicas') ?? 0;
  return gravest([
    tally('availableReplicas', numberAt(status, 'availableReplicas') ?? 0, wanted),
    tally('updatedReplicas', numberAt(status, 'updatedReplicas') ?? all, all),
  ]);
}
