import { controllerOf, isKind, JOB, type Job, POD, type Pod, REPLICA_SET, timeOf } from '../../../model/kinds.js';
import { type KubeObject, type ObjectRef, refOf } from '../../../model/object.js';
import { isLive } from '../../../model/pod.js';
import { deleted } from '../../readiness/deletion.js';
import { failureOf } from '../../readiness/job.js';
import { progressing, ready, type Verdict } from '../../readiness/verdict.js';
import type { Evidence } from '../../snapshot/evidence.js';

/** A pod that a selector picked is on its way out, and others of its workload stand for it. */
export interface Succession {
  readonly verdict: Verdict;
  readonly successors: readonly ObjectRef[];
}

/** The verdict of a target that leaves the run. */
const REPLACED = ready('its controller has replaced it', { reason: 'Replaced' });
const REPLACING = progressing('Replacing', 'waiting for the pod that replaces it');
const NONE_YET: Succession = { verdict: REPLACING, successors: [] };
/** How long a controller may take to create a pod, after which one that is not replaced was surplus. */
const REPLACING_MS = 5000;

export function isReplaced({ reason }: Verdict): boolean {
  return reason === REPLACED.reason;
}

/** All revisions of a Deployment are one workload, though each has a controller of its own. */
function workloadOf(pod: Pod): string | undefined {
  const owner = controllerOf(pod);
  if (owner?.kind !== REPLICA_SET.kind) return owner?.uid;
  const hash = Object.entries(pod.metadata.labels ?? {}).find(([name]) => name.endsWith('pod-template-hash'))?.[1];
  return hash && owner.name.endsWith(hash) ? owner.name.slice(0, -hash.length) : owner.uid;
}

/** `undefined` where the pod stays, or nothing will replace it. */
export function successionOf(
  pod: KubeObject,
  isGone: boolean,
  labels: string,
  evidence: Evidence,
): Succession | undefined {
  const owner = controllerOf(pod);
  if (!isKind(pod, POD) || !owner || (!isGone && isLive(pod))) return undefined;
  const { namespace, uid } = pod.metadata;
  const family = (evidence.select(POD, namespace, labels) ?? []).filter(
    (each) => each.metadata.uid !== uid && workloadOf(each) === workloadOf(pod),
  );
  if (owner.kind !== JOB.kind) return nextReplicas(pod, family, isGone);
  return nextAttempts(pod, family, evidence.find(JOB, namespace, owner.name));
}

function nextAttempts(pod: Pod, family: readonly Pod[], job: Job | null | undefined): Succession | undefined {
  if (!job || failureOf(job)) return undefined;
  const isOver = Boolean(job.status?.completionTime);
  const createdAt = ({ metadata }: Pod): number => timeOf(metadata.creationTimestamp);
  const later = family.filter((each) =>
    isOver ? each.status?.phase === 'Succeeded' : createdAt(each) > createdAt(pod),
  );
  if (later.length > 0) return replacedBy(later);
  return isOver ? undefined : NONE_YET;
}

function nextReplicas(pod: Pod, family: readonly Pod[], isGone: boolean): Succession | undefined {
  // An operator's pod that has ended may be a run that failed, which nothing repeats.
  const isKeptRunning = pod.spec?.restartPolicy === 'Always';
  if (!isKeptRunning && !isGone && !pod.metadata.deletionTimestamp) return undefined;
  // Only a ReplicaSet makes the new pod while the old one is still there.
  if (!isGone && controllerOf(pod)?.kind !== REPLICA_SET.kind) return NONE_YET;
  const live = family.filter(isLive);
  if (live.length > 0) return replacedBy(live);
  if (!isGone || family.some(({ metadata }) => metadata.deletionTimestamp)) return NONE_YET;
  const findings = deleted(refOf(pod), false).findings?.map((finding) => ({
    ...finding,
    severity: 'stuck' as const,
    message: 'deleted, and no pod that the selector picks has replaced it',
  }));
  return { verdict: { ...REPLACING, findings }, successors: [] };
}

function replacedBy(successors: readonly Pod[]): Succession {
  const hold = { id: 'replacing', remainingMs: REPLACING_MS, limitMs: REPLACING_MS, next: REPLACED };
  return { verdict: { ...REPLACING, hold }, successors: successors.map(refOf) };
}
