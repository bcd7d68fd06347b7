import type { V1Container, V1PodSpec } from '@kubernetes/client-node';
import { maxUnavailableOf } from '../../await/diagnosis/deadlock.js';
import { recreatesPods } from '../../await/readiness/stateful-set.js';
import { sameJson, valueAt } from '../../model/json.js';
import {
  CRON_JOB,
  DAEMON_SET,
  DEPLOYMENT,
  isKind,
  POD,
  type PodTemplate,
  runsToCompletion,
  STATEFUL_SET,
  templateOf,
} from '../../model/kinds.js';
import { isBuiltIn, type KubeObject, type Raw } from '../../model/object.js';
import { isReady } from '../../model/pod.js';
import type { ManifestPath } from '../../model/preflight-finding.js';
import { podSpecPathOf } from '../../model/references.js';
import { count } from '../../model/text.js';

export type FullPodSpec = Raw<V1PodSpec>;
export type FullContainer = Raw<V1Container>;

/** A workload whose pods will be created or replaced. */
export interface StartingWorkload {
  readonly key: string;
  readonly live: KubeObject | undefined;
  readonly after: KubeObject;
  readonly template: PodTemplate;
  readonly spec: FullPodSpec;
  /** The path of the pod's spec in the object. */
  readonly at: ManifestPath;
  /** How many pods the workload will have at once. */
  readonly replicas: number;
  /** The workload has pods now, which a rollout will replace. */
  readonly rolls: boolean;
  /** The workload is deleted, with its pods, and created again. */
  readonly recreates: boolean;
}

export function replicasOf(object: KubeObject): number {
  return Number(valueAt(object, 'spec', 'replicas') ?? valueAt(object, 'status', 'desiredNumberScheduled') ?? 1);
}

/** Returns `undefined` if applying the object starts no pod. */
export function startingWorkloadOf(
  key: string,
  live: KubeObject | undefined,
  after: KubeObject,
  recreates: boolean,
  /** Reloader is going to change the workload's template. */
  isReloaded = false,
): StartingWorkload | undefined {
  const template = isBuiltIn(after) && after.kind !== 'PodTemplate' ? templateOf(after) : undefined;
  const isPaused = (object: KubeObject): boolean =>
    Boolean(valueAt(object, 'spec', 'suspend') || valueAt(object, 'spec', 'paused'));
  if (!template?.spec || isPaused(after) || valueAt(after, 'spec', 'replicas') === 0) return undefined;
  const old = recreates ? undefined : live;
  const takesTemplate =
    /^(Deployment|StatefulSet|DaemonSet|CronJob)$/.test(after.kind) &&
    valueAt(after, 'spec', 'updateStrategy', 'type') !== 'OnDelete' &&
    Number(valueAt(after, 'spec', 'updateStrategy', 'rollingUpdate', 'partition') ?? -1) < replicasOf(after);
  // A paused Deployment may have a change waiting, which rolls out when it is resumed.
  const isBehind = valueAt(old, 'spec', 'paused') && !valueAt(old, 'status', 'updatedReplicas');
  const rolls =
    old !== undefined && takesTemplate && Boolean(isBehind || isReloaded || !sameJson(templateOf(old), template));
  if (old && !rolls && !isPaused(old) && replicasOf(after) <= replicasOf(old)) return undefined;
  const at = podSpecPathOf(after);
  return {
    key,
    live,
    after,
    template,
    spec: template.spec,
    at,
    replicas: Math.max(1, replicasOf(after)),
    rolls,
    recreates,
  };
}

/** If the rollout stops serving pods before their replacements are ready, returns the text that says so and why. */
export function stopsServingPods({ live, after, rolls, recreates }: StartingWorkload): string | undefined {
  if (!live || runsToCompletion(live) || isKind(live, CRON_JOB)) return undefined;
  const ready = isKind(live, POD)
    ? Number(isReady(live))
    : Number(valueAt(live, 'status', 'readyReplicas') ?? valueAt(live, 'status', 'numberReady') ?? 0);
  const why = recreates ? 'it is deleted to be created again' : rolls && stoppingStrategyOf(after, ready);
  if (!why || ready === 0) return undefined;
  return `${count(ready, 'pod')} ${ready === 1 ? 'serves' : 'serve'} now, and pods would be stopped for ones that cannot start, since ${why}`;
}

function stoppingStrategyOf(workload: KubeObject, ready: number): string | false {
  if (isKind(workload, STATEFUL_SET))
    return recreatesPods(workload) ? 'its strategy is Recreate' : 'a StatefulSet stops a pod before it replaces it';
  if (isKind(workload, DAEMON_SET)) {
    const { maxUnavailable = 1 } = workload.spec?.updateStrategy?.rollingUpdate ?? {};
    return Number.parseInt(String(maxUnavailable), 10) > 0 && `its maxUnavailable is ${maxUnavailable}`;
  }
  if (!isKind(workload, DEPLOYMENT)) return false;
  if (workload.spec?.strategy?.type === 'Recreate') return 'its strategy is Recreate';
  const unavailable = maxUnavailableOf(workload);
  // The controller stops an available pod only while more are available than it must keep.
  return unavailable > 0 && ready > replicasOf(workload) - unavailable && `its maxUnavailable comes to ${unavailable}`;
}
