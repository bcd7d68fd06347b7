import type { ReplicaSet } from '../../model/kinds.js';
import { groupKindOf, isBuiltIn, type KubeObject, type TypeRef } from '../../model/object.js';
import { selectorText } from '../../model/selector.js';
import type { Evidence } from '../snapshot/evidence.js';
import { judgeCronJob, judgeDefinition, judgeNamespace, judgeNode, judgeSigningRequest } from './cluster-objects.js';
import { judgeCustomResource } from './custom-resource.js';
import { daemonSetRollout, judgeDaemonSet } from './daemon-set.js';
import { deploymentRollout, judgeDeployment } from './deployment.js';
import { jobRollout, judgeJob } from './job.js';
import { judgeApiService, judgeIngress, judgeService } from './networking.js';
import { judgePod, podRollout } from './pod.js';
import { judgeReplicaSet, replicaSetRollout } from './replicas.js';
import { judgeAutoscaler, judgeBudget } from './scaling.js';
import { judgeStatefulSet, statefulSetRollout } from './stateful-set.js';
import { judgeClaim, judgeVolume } from './storage.js';
import { type Context, type MinReady, type Rollout, ready, type Verdict } from './verdict.js';

export interface Judgement {
  readonly verdict: Verdict;
  /** Present for a workload. */
  readonly rollout?: Rollout;
  /** Present for a custom resource, which may own pods and workloads. */
  readonly isCustom?: boolean;
}

type Judge = (object: KubeObject, context: Context) => Judgement;

function workload<T extends KubeObject, R extends Rollout>(
  rolloutOf: (object: T, evidence: Evidence, minReady: MinReady | undefined) => R,
  judge: (object: T, context: Context, rollout: R) => Verdict,
): Judge {
  return (object, context) => {
    const rollout = rolloutOf(object as T, context.evidence, context.minReady);
    return { verdict: judge(object as T, context, rollout), rollout };
  };
}

function withoutPods<T extends KubeObject>(judge: (object: T, context: Context) => Verdict): Judge {
  return (object, context) => ({ verdict: judge(object as T, context) });
}

/** A ReplicationController is a ReplicaSet whose selector is a plain map. */
function controllerRollout(controller: ReplicaSet, evidence: Evidence): Rollout {
  return replicaSetRollout(
    controller,
    evidence,
    selectorText({ matchLabels: controller.spec?.selector as Record<string, string> | undefined }),
  );
}

const RULES = new Map<string, Judge>([
  ['Deployment.apps', workload(deploymentRollout, judgeDeployment)],
  ['StatefulSet.apps', workload(statefulSetRollout, judgeStatefulSet)],
  ['DaemonSet.apps', workload(daemonSetRollout, judgeDaemonSet)],
  ['ReplicaSet.apps', workload((set: ReplicaSet, evidence) => replicaSetRollout(set, evidence), judgeReplicaSet)],
  ['ReplicationController', workload(controllerRollout, judgeReplicaSet)],
  ['Job.batch', workload(jobRollout, judgeJob)],
  ['Pod', workload(podRollout, judgePod)],
  ['CronJob.batch', withoutPods(judgeCronJob)],
  ['Service', withoutPods(judgeService)],
  ['Ingress.networking.k8s.io', withoutPods(judgeIngress)],
  ['APIService.apiregistration.k8s.io', withoutPods(judgeApiService)],
  ['PersistentVolumeClaim', withoutPods(judgeClaim)],
  ['PersistentVolume', withoutPods(judgeVolume)],
  ['HorizontalPodAutoscaler.autoscaling', withoutPods(judgeAutoscaler)],
  ['PodDisruptionBudget.policy', withoutPods(judgeBudget)],
  ['CustomResourceDefinition.apiextensions.k8s.io', withoutPods(judgeDefinition)],
  ['Namespace', withoutPods(judgeNamespace)],
  ['Node', withoutPods(judgeNode)],
  ['CertificateSigningRequest.certificates.k8s.io', withoutPods(judgeSigningRequest)],
]);

/** Whether this is a built-in kind that has no readiness rule, such as a ConfigMap. */
export function isReadyByExisting(type: TypeRef): boolean {
  return isBuiltIn(type) && !RULES.has(groupKindOf(type));
}

/** Judges an object by the rule for its kind. */
export function judgeKind(object: KubeObject, context: Context): Judgement {
  const rule = RULES.get(groupKindOf(object));
  if (rule) return rule(object, context);
  if (isBuiltIn(object)) return { verdict: ready('exists', { reason: 'Exists' }) };
  return { verdict: judgeCustomResource(object, context), isCustom: true };
}
