import type { Clock } from '../../../model/clock.js';
import { valueAt } from '../../../model/json.js';
import { DEPLOYMENT, isKind, lastSeen, timeOf, timestampOf } from '../../../model/kinds.js';
import { fieldsIn, specWrittenAt, statusWrittenAt, writesTo } from '../../../model/managed-fields.js';
import type { KubeObject } from '../../../model/object.js';
import { isLive } from '../../../model/pod.js';
import { isUp } from '../../../model/uptime.js';
import { authorOf } from '../../diagnosis/template-write.js';
import { deploymentRollout } from '../../readiness/deployment.js';
import type { Judgement } from '../../readiness/judge.js';
import { SCALED_TO_ZERO } from '../../readiness/replicas.js';
import type { Rollout, Verdict } from '../../readiness/verdict.js';
import type { Evidence } from '../../snapshot/evidence.js';
import type { Mode } from '../options.js';
import type { Written } from '../target.js';
import { superseded } from './expectations.js';

/** Whether a pod of the awaited revision is up. If pods cannot be read, this goes by the workload's status. */
export function showsReadyPod(object: KubeObject, { verdict, rollout }: Judgement, clock: Clock): boolean {
  if (!rollout) return verdict.state === 'ready' && valueAt(object, 'spec', 'replicas') !== 0;
  if (!rollout.seesPods) return Boolean(verdict.replicas?.available);
  return rollout.current.some((pod) => isLive(pod) && isUp(pod, clock) && !rollout.heldBack?.includes(pod));
}

/**
 * Handles a workload that is at zero replicas before any pod has run the template that we wrote. It fails if the
 * manifest set a replica count, since someone else must have scaled it. Otherwise it passes with a warning.
 */
export function checkScaledToZero(verdict: Verdict, object: KubeObject, written: Written | undefined): Verdict {
  if (!written || written.replicas === 0 || valueAt(object, 'spec', 'replicas') !== 0) return verdict;
  if (written.replicas !== undefined) {
    const message = `scaled to zero by someone else before any new pod was ready; the manifest asks for ${written.replicas}`;
    return { ...superseded(object, message), replicas: verdict.replicas };
  }
  const warning = 'it is scaled to zero, so no pod was seen to run this revision';
  return verdict.state === 'ready' ? { ...verdict, warnings: [...(verdict.warnings ?? []), warning] } : verdict;
}

/**
 * Adds who scaled a workload to zero and when, if that is recorded. A workload that was created at zero was not scaled.
 */
export function withWhoScaled(verdict: Verdict, { workload }: Rollout, evidence: Evidence, mode: Mode): Verdict {
  const isAtZero = verdict.message === SCALED_TO_ZERO && valueAt(workload, 'spec', 'replicas') === 0;
  if (!isAtZero || workload.metadata.generation === 1) return verdict;
  const writes = writesTo(workload, 'spec', 'template');
  const [owner] = writes
    .filter((write) => fieldsIn(write).includes('replicas'))
    .sort((a, b) => timeOf(a.time) - timeOf(b.time));
  // Writing 0 through the scale subresource removes `replicas` from its owners, and adds no managedFields entry.
  const isUnowned = !owner && writes.some((write) => fieldsIn(write).includes('selector'));
  const by = owner ? authorOf(workload, owner) : isUnowned && 'kubectl scale or an autoscaler';
  // A managedFields entry has one time for all of its fields, so it dates the scaling only if it has no other field.
  const writtenAt = owner && fieldsIn(owner).length === 1 ? timeOf(owner.time) : 0;
  const at = writtenAt || lastScaleDownAt(workload, evidence);
  // Reading events costs a request, which a wait does not spend on this.
  const deletedAt = at || mode === 'wait' ? 0 : lastDeletionAt(workload, evidence);
  const isSetByManifest = owner !== undefined && fieldsIn(owner).includes('selector');
  if (isSetByManifest && !at && !deletedAt) return verdict;
  const parts = [
    by && ` by ${by}`,
    at && ` at ${utc(at)}`,
    deletedAt && `; its last pod was deleted at ${utc(deletedAt)}`,
  ];
  return { ...verdict, message: SCALED_TO_ZERO + parts.filter(Boolean).join('') };
}

/** When the Deployment controller last scaled a ReplicaSet to zero, or 0 if that is unknown. */
function lastScaleDownAt(workload: KubeObject, evidence: Evidence): number {
  if (!isKind(workload, DEPLOYMENT)) return 0;
  const { replicaSets = [] } = deploymentRollout(workload, evidence);
  const emptied = replicaSets.filter(({ metadata }) => (metadata.generation ?? 1) > 1);
  // The controller also writes a ReplicaSet to copy an annotation. That leaves the status alone, so take the earlier
  // time.
  return Math.max(0, ...emptied.map((each) => Math.min(specWrittenAt(each), statusWrittenAt(each))));
}

/** When the workload last deleted a pod, or 0. A StatefulSet records that only in an event, which expires. */
function lastDeletionAt(workload: KubeObject, evidence: Evidence): number {
  if (isKind(workload, DEPLOYMENT)) return 0;
  const deletion = evidence.events(workload, 'all').list.find(({ reason }) => reason === 'SuccessfulDelete');
  return deletion ? lastSeen(deletion) : 0;
}

function utc(time: number): string {
  return timestampOf(time).replace('T', ' ').replace('Z', ' UTC');
}
