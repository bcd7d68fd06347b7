import { conditionOf } from '../../model/conditions.js';
import type { Finding } from '../../model/finding.js';
import { describeHint, hintFor } from '../../model/hint.js';
import { sameJson } from '../../model/json.js';
import {
  controllerOf,
  type Deployment,
  oldestFirst,
  POD,
  type Pod,
  type PodTemplate,
  REPLICA_SET,
  type ReplicaSet,
  timeOf,
} from '../../model/kinds.js';
import { CONTROLLER_REACTION_MS, specWrittenAt } from '../../model/managed-fields.js';
import type { KubeObject } from '../../model/object.js';
import { selectorText } from '../../model/selector.js';
import { count } from '../../model/text.js';
import type { Evidence } from '../snapshot/evidence.js';
import { judgeReplicas } from './replicas.js';
import { type Context, failed, hasObserved, NOT_OBSERVED, type Rollout, suspended, type Verdict } from './verdict.js';

interface DeploymentRollout extends Rollout {
  /** The ReplicaSets, newest revision first. `undefined` if they cannot be read. */
  readonly replicaSets: readonly ReplicaSet[] | undefined;
  readonly replicaSet: ReplicaSet | undefined;
  /** The ReplicaSet of the last earlier revision that worked, as far as that can be determined. */
  readonly served: ReplicaSet | undefined;
}

export function revisionOf({ metadata }: Deployment | ReplicaSet): number | undefined {
  return Number(metadata.annotations?.['deployment.kubernetes.io/revision']) || undefined;
}

export function withoutHash(template: PodTemplate | undefined): PodTemplate {
  const { 'pod-template-hash': _, ...labels } = template?.metadata?.labels ?? {};
  return { ...template, metadata: { ...template?.metadata, labels } };
}

export function deploymentRollout(deployment: Deployment, evidence: Evidence): DeploymentRollout {
  const { metadata, spec } = deployment;
  const labels = selectorText(spec?.selector);
  const replicaSetsOf = evidence.owned(REPLICA_SET, metadata.namespace, labels);
  const replicaSets = replicaSetsOf?.(deployment).toSorted((a, b) => (revisionOf(b) ?? 0) - (revisionOf(a) ?? 0));
  const podsOf = evidence.owned(POD, metadata.namespace, labels);
  // Match by template, as the controller does. A rollback reuses an old ReplicaSet, and revision numbers lag.
  const template = withoutHash(spec?.template);
  const [awaited] =
    replicaSets?.filter((each) => sameJson(withoutHash(each.spec?.template), template)).sort(oldestFirst) ?? [];
  const others = replicaSets?.filter((each) => each !== awaited) ?? [];
  const served = lastToServe(deployment, others);
  const orphans =
    spec?.revisionHistoryLimit === 0 && replicaSets ? orphanedPods(deployment, replicaSets, evidence) : [];
  return {
    workload: deployment,
    id: awaited?.metadata.uid ?? '',
    seesPods: Boolean(replicaSets && podsOf),
    current: (awaited && podsOf?.(awaited)) ?? [],
    old: [...others.flatMap((each) => podsOf?.(each) ?? []), ...orphans],
    creator: awaited && (awaited.status?.replicas ?? 0) < (awaited.spec?.replicas ?? 1) ? awaited : undefined,
    // Until the new ReplicaSet exists, the annotation still has the previous revision's number.
    revision: () => (revisionOf(deployment) ?? 0) + (replicaSets?.length && !awaited ? 1 : 0),
    previous: () => served?.spec?.template,
    undoTo: served && served !== others[0] ? revisionOf(served) : undefined,
    replicaSets,
    replicaSet: awaited,
    served,
  };
}

/**
 * The last ReplicaSet that served. One that was created while the Deployment was down, or that took it down, never did.
 */
function lastToServe(deployment: Deployment, earlier: readonly ReplicaSet[]): ReplicaSet | undefined {
  const downAt = conditionOf(deployment, 'Available', 'False')?.time ?? 0;
  const predatesOutage = (replicaSet: ReplicaSet): boolean => {
    const madeAt = timeOf(replicaSet.metadata.creationTimestamp);
    const isRetired = replicaSet.spec?.replicas === 0 && specWrittenAt(replicaSet) <= downAt;
    // With either strategy, the controller may create the new ReplicaSet first and mark the Deployment unavailable just
    // after.
    return madeAt < downAt - (isRetired ? 0 : CONTROLLER_REACTION_MS);
  };
  return earlier.find(({ status }) => status?.availableReplicas) ?? earlier.find(predatesOutage) ?? earlier[0];
}

/**
 * Terminating pods whose ReplicaSet is gone. With `revisionHistoryLimit: 0`, it is deleted before its pods have
 * stopped.
 */
function orphanedPods(
  { metadata, spec }: Deployment,
  known: readonly ReplicaSet[],
  evidence: Evidence,
): readonly Pod[] {
  return (evidence.select(POD, metadata.namespace, selectorText(spec?.selector)) ?? []).filter((pod) => {
    const owner = controllerOf(pod);
    const isOurs = owner?.name === `${metadata.name}-${pod.metadata.labels?.['pod-template-hash']}`;
    return isOurs && pod.metadata.deletionTimestamp && !known.some((each) => each.metadata.uid === owner.uid);
  });
}

export function judgeDeployment(deployment: Deployment, context: Context, rollout: DeploymentRollout): Verdict {
  const { metadata, spec, status } = deployment;
  if (!hasObserved(status, metadata)) return NOT_OBSERVED;
  const { replicas: total = 0, updatedReplicas: updated = 0, availableReplicas = 0 } = status ?? {};
  const desired = spec?.replicas ?? 1;
  const old = Math.max(0, total - updated);
  const available = Math.min(
    updated,
    Math.max(0, availableReplicas - old, old > 0 ? (rollout.replicaSet?.status?.availableReplicas ?? 0) : 0),
  );
  const verdict = judgeReplicas({ desired, updated, available, old }, context.minReady);
  if (verdict.state === 'ready') return verdict;

  const serving = old > 0 ? availableReplicas - available : 0;
  const oldPodsNote =
    serving > 0 && available < desired
      ? ` (${count(serving, 'old pod')} still ${serving === 1 ? 'serves' : 'serve'})`
      : '';
  const summary = { message: verdict.message + oldPodsNote, replicas: verdict.replicas };
  const lacksReplicaSet = rollout.replicaSets ? !rollout.replicaSet : updated === 0;
  if (spec?.paused && (old > 0 || lacksReplicaSet)) {
    return suspended(
      {
        reason: 'Paused',
        message: 'the Deployment is paused, and a change waits to be rolled out',
        advice: 'Pass --allow-suspended to accept that, or resume it, in its manifest too if that pauses it',
        hint: hintFor('rollout resume', 'deployment', metadata),
        since: conditionOf(deployment, 'Progressing')?.time,
      },
      summary,
    );
  }
  const deadline = missedDeadline(deployment, rollout, context.first);
  if (deadline?.severity === 'fatal') return failed(deadline, summary);
  return { ...verdict, ...summary, findings: deadline ? [deadline] : [] };
}

/**
 * The finding for ProgressDeadlineExceeded, if it is about the awaited revision. It is `fatal` if it appeared during
 * this run.
 */
function missedDeadline(deployment: Deployment, rollout: DeploymentRollout, first: KubeObject): Finding | undefined {
  const condition = conditionOf(deployment, 'Progressing', 'False');
  if (condition?.reason !== 'ProgressDeadlineExceeded') return undefined;
  // The controller leaves the previous revision's condition in place until the new one makes progress.
  const blamed = /^ReplicaSet "(.+?)"/.exec(condition.message)?.[1];
  if (blamed && rollout.replicaSets && blamed !== rollout.replicaSet?.metadata.name) return undefined;
  const deadlineSeconds = deployment.spec?.progressDeadlineSeconds ?? 600;
  // The condition also stays when the deadline is raised. Ignore it if the new deadline cannot have passed by its time.
  const beganAt = timeOf(rollout.replicaSet?.metadata.creationTimestamp);
  if (condition.time && condition.time < beganAt + (deadlineSeconds - 1) * 1000) return undefined;
  const isNew = conditionOf(first, 'Progressing', 'False')?.time !== condition.time;
  return {
    reason: 'ProgressDeadlineExceeded',
    // If the ReplicaSets cannot be read, a condition from before this run may be about another revision.
    severity: isNew ? 'fatal' : rollout.replicaSets ? 'stuck' : 'slow',
    message: `no progress for ${deadlineSeconds}s, the Deployment's progressDeadlineSeconds`,
    advice: 'Raise it if the pods only need longer',
    hint: describeHint(deployment),
    since: condition.time,
    triedAt: condition.time,
  };
}
