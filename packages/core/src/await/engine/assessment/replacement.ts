import { controllerOf, isKind, JOB, type Job, POD, type Pod, REPLICA_SET } from '../../../model/kinds.js';
import { type KubeObject, type ObjectRef, refOf } from '../../../model/object.js';
import { isLive } from '../../../model/pod.js';
import { deleted } from '../../readiness/deletion.js';
import { jobFailureOf } from '../../readiness/job.js';
import { createdAt } from '../../readiness/pod.js';
import { progressing, ready, type Verdict } from '../../readiness/verdict.js';
import type { Evidence } from '../../snapshot/evidence.js';

/** The verdict for a selector-matched pod that is going away, and the pods of the same workload that replace it. */
interface Replacement {
  readonly verdict: Verdict;
  readonly replacements: readonly ObjectRef[];
}

/** A target with this verdict is removed from the run. */
const REPLACED = ready('its controller has replaced it', { reason: 'Replaced' });
const REPLACING = progressing('Replacing', 'waiting for the pod that replaces it');
const NONE_YET: Replacement = { verdict: REPLACING, replacements: [] };
/** How long a controller may take to create a replacement. A pod that has none by then was scaled down. */
const REPLACING_MS = 5000;

export function isReplaced({ reason }: Verdict): boolean {
  return reason === REPLACED.reason;
}

/** An ID for the pod's workload. It is the same for all ReplicaSets of one Deployment. */
function workloadOf(pod: Pod): string | undefined {
  const owner = controllerOf(pod);
  if (owner?.kind !== REPLICA_SET.kind) return owner?.uid;
  const hash = Object.entries(pod.metadata.labels ?? {}).find(([name]) => name.endsWith('pod-template-hash'))?.[1];
  return hash && owner.name.endsWith(hash) ? owner.name.slice(0, -hash.length) : owner.uid;
}

/** Finds the pods that replace this one. Returns `undefined` if the pod is staying, or if nothing will replace it. */
export function replacementOf(
  pod: KubeObject,
  isGone: boolean,
  labels: string,
  evidence: Evidence,
): Replacement | undefined {
  const owner = controllerOf(pod);
  if (!isKind(pod, POD) || !owner || (!isGone && isLive(pod))) return undefined;
  const { namespace, uid } = pod.metadata;
  const siblings = (evidence.select(POD, namespace, labels) ?? []).filter(
    (each) => each.metadata.uid !== uid && workloadOf(each) === workloadOf(pod),
  );
  if (owner.kind !== JOB.kind) return nextReplicas(pod, siblings, isGone);
  return nextAttempts(pod, siblings, evidence.find(JOB, namespace, owner.name));
}

/** The replacement of a Job's pod: its later attempts or, once the Job is complete, those that succeeded. */
function nextAttempts(pod: Pod, siblings: readonly Pod[], job: Job | null | undefined): Replacement | undefined {
  if (!job || jobFailureOf(job)) return undefined;
  const isOver = Boolean(job.status?.completionTime);
  const later = siblings.filter((each) =>
    isOver ? each.status?.phase === 'Succeeded' : createdAt(each) > createdAt(pod),
  );
  if (later.length > 0) return replacedBy(later);
  return isOver ? undefined : NONE_YET;
}

/** The replacement of a pod whose controller is not a Job. */
function nextReplicas(pod: Pod, siblings: readonly Pod[], isGone: boolean): Replacement | undefined {
  // A pod that an operator ran once and that has ended may be a failed run, which nothing repeats.
  const isKeptRunning = pod.spec?.restartPolicy === 'Always';
  if (!isKeptRunning && !isGone && !pod.metadata.deletionTimestamp) return undefined;
  // Only a ReplicaSet creates the replacement while the old pod still exists.
  if (!isGone && controllerOf(pod)?.kind !== REPLICA_SET.kind) return NONE_YET;
  const live = siblings.filter(isLive);
  if (live.length > 0) return replacedBy(live);
  if (!isGone || siblings.some(({ metadata }) => metadata.deletionTimestamp)) return NONE_YET;
  const findings = deleted(refOf(pod), false).findings?.map((finding) => ({
    ...finding,
    severity: 'stuck' as const,
    message: 'deleted, and no pod that the selector picks has replaced it',
  }));
  return { verdict: { ...REPLACING, findings }, replacements: [] };
}

function replacedBy(replacements: readonly Pod[]): Replacement {
  const hold = { id: 'replacing', remainingMs: REPLACING_MS, limitMs: REPLACING_MS, next: REPLACED };
  return { verdict: { ...REPLACING, hold }, replacements: replacements.map(refOf) };
}
