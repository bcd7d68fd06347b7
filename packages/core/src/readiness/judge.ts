import { groupKindOf, type KubeObject } from '../model/object.js';
import type { Evidence } from '../snapshot/evidence.js';
import { daemonSetRollout, judgeDaemonSet } from './daemon-set.js';
import { judgeDefinition } from './definition.js';
import { deploymentRollout, judgeDeployment } from './deployment.js';
import { jobRollout, judgeJob } from './job.js';
import { judgePod, podRollout } from './pod.js';
import { judgeReplicaSet, replicaSetRollout } from './replica-set.js';
import { judgeStatefulSet, statefulSetRollout } from './stateful-set.js';
import { type Context, type Rollout, ready, type Verdict } from './verdict.js';

export interface Judgement {
  readonly verdict: Verdict;
  /** Present for a workload. */
  readonly rollout?: Rollout;
}

type Rule = (object: KubeObject, context: Context) => Judgement;

function workload<T extends KubeObject, R extends Rollout>(
  rolloutOf: (object: T, evidence: Evidence) => R,
  judge: (object: T, context: Context, rollout: R) => Verdict,
): Rule {
  return (object, context) => {
    const rollout = rolloutOf(object as T, context.evidence);
    return { verdict: judge(object as T, context, rollout), rollout };
  };
}

const RULES = new Map<string, Rule>([
  ['Deployment.apps', workload(deploymentRollout, judgeDeployment)],
  ['StatefulSet.apps', workload(statefulSetRollout, judgeStatefulSet)],
  ['DaemonSet.apps', workload(daemonSetRollout, judgeDaemonSet)],
  ['ReplicaSet.apps', workload(replicaSetRollout, judgeReplicaSet)],
  ['Job.batch', workload(jobRollout, judgeJob)],
  ['Pod', workload(podRollout, judgePod)],
  ['CustomResourceDefinition.apiextensions.k8s.io', (crd) => ({ verdict: judgeDefinition(crd) })],
]);

/** The verdict of the object's own kind. */
export function judgeKind(object: KubeObject, context: Context): Judgement {
  const rule = RULES.get(groupKindOf(object));
  if (rule) return rule(object, context);
  if (object.status === undefined) return { verdict: ready('exists', { reason: 'Exists' }) };
  return { verdict: { state: 'unverified', reason: 'NoRule', message: 'no rule reads the status of this kind' } };
}
