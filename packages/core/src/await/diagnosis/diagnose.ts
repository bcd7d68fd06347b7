import type { Clock } from '../../model/clock.js';
import { conditionOf } from '../../model/conditions.js';
import type { Finding } from '../../model/finding.js';
import { valueAt } from '../../model/json.js';
import { keepMarkerOf } from '../../model/keep-markers.js';
import {
  CLAIM,
  DAEMON_SET,
  DEPLOYMENT,
  isKind,
  JOB,
  oldestFirst,
  POD,
  type Pod,
  STATEFUL_SET,
  timeOf,
} from '../../model/kinds.js';
import { readMembership } from '../../model/membership.js';
import { groupBy } from '../../model/multimap.js';
import { type KubeObject, keyOf, refOf } from '../../model/object.js';
import { hasEnded } from '../../model/pod.js';
import { heldByDroppedMember, withDroppedQuotaUsers } from '../links/dropped-members.js';
import type { Rollout } from '../readiness/verdict.js';
import type { Evidence } from '../snapshot/evidence.js';
import { releaseHistoryOf } from '../snapshot/lookups.js';
import { admissionFinding } from './admission.js';
import { autoscalerFinding } from './autoscaler.js';
import { blockedBy, blockingPods, withDeletionNotice } from './blocking-pod.js';
import { withLogs } from './crash.js';
import { deadlockFinding } from './deadlock.js';
import { deletedPodFindings } from './deleted-pods.js';
import { followCause } from './follow-cause.js';
import { podFindings, terminatingFindings } from './pod.js';
import type { PodFinding } from './pod-finding.js';
import { rejectionLoop, wasAdmitted } from './rejection-loop.js';

/** A pod that ended longer ago than this is ignored, since evicted pods can remain for weeks. */
const RECENT_MS = 600_000;

/** What is wrong with the pods of the awaited revision, or why there are none. */
export function diagnose(rollout: Rollout, evidence: Evidence, clock: Clock): readonly Finding[] {
  const { workload } = rollout;
  const findingsOfPod = (pod: Pod, within = rollout): PodFinding[] =>
    podFindings({ pod, rollout: within, evidence, clock }).map((finding) => ({
      since: conditionOf(pod, 'Ready')?.time || timeOf(pod.metadata.creationTimestamp),
      ...finding,
      pods: [pod.metadata.name],
    }));
  const rejections = rejectionLoop(rollout, evidence, clock);
  const findings = [...new Set([...podsToDiagnose(rollout, clock), ...(rollout.heldBack ?? [])])]
    .filter((pod) => !rejections || wasAdmitted(pod))
    .flatMap((pod) => findingsOfPod(pod));
  const vanished = findings.every(({ reason }) => reason === 'PodFailed')
    ? deletedPodFindings(rollout, evidence, findingsOfPod)
    : [];
  const terminating = rollout.old.flatMap((pod) =>
    terminatingFindings(pod, clock).map((finding) => ({ ...finding, pods: [pod.metadata.name] })),
  );
  const blocking = blockingPods(rollout, clock).flatMap((pod) =>
    findingsOfPod(pod, { ...rollout, previous: undefined })
      .flatMap((finding) => (finding.readLogs ? finding : followCause(finding, { pod, rollout, evidence, clock })))
      .map((finding) => blockedBy(pod, finding, rollout)),
  );
  const pods = new Map([...rollout.current, ...rollout.old].map((pod) => [pod.metadata.name, pod]));
  // Logs and underlying causes are read only for the first pod of each group.
  const followed = groupByCause([...findings, ...vanished, ...terminating, ...blocking]).flatMap((finding) => {
    const pod = pods.get(finding.pods?.[0] ?? '');
    const logged = withLogs(finding, pod);
    return pod ? followCause(logged, { pod, rollout, evidence, clock }) : logged;
  });
  // Drop a secondary finding if another finding already says the same.
  const grouped = followed.filter(
    (finding, index) =>
      !finding.isSecondary ||
      !followed.some((other, at) => other.message.startsWith(finding.message) && (!other.isSecondary || at < index)),
  );
  return [
    admissionFinding(rollout, evidence, clock),
    rejections,
    deadlockFinding(rollout, evidence, clock),
    ...grouped.map((finding) =>
      finding.path?.[0]?.kind === CLAIM.kind
        ? finding
        : withDeletionNotice(withoutLoopIfRunOnce(finding, workload), rollout),
    ),
    autoscalerFinding(rollout, evidence, clock),
  ].flatMap((finding) => (finding ? withDroppedMembers(finding, rollout, evidence) : []));
}

function podsToDiagnose({ workload, current }: Rollout, clock: Clock): readonly Pod[] {
  if (isKind(workload, POD)) return current;
  const stillMatters = ({ status, metadata }: Pod): boolean =>
    isKind(workload, JOB) ||
    [metadata.creationTimestamp, ...(status?.conditions ?? []).map((each) => each.lastTransitionTime)].some(
      (time) => !clock.hasReached(timeOf(time) + RECENT_MS),
    );
  // Put the latest attempt first, since a cause shows the log of its first pod.
  const ended = current
    .filter((pod) => hasEnded(pod) && stillMatters(pod))
    .sort(oldestFirst)
    .reverse();
  return [...current.filter((pod) => !hasEnded(pod)), ...ended];
}

/**
 * Stops treating a crash as a loop if the pod runs only once, or belongs to a Job, whose backoffLimit decides when it
 * fails.
 */
function withoutLoopIfRunOnce(finding: PodFinding, workload: Rollout['workload']): Finding {
  if (!finding.isCrash) return finding;
  const isJob = isKind(workload, JOB);
  const reason = finding.reason !== 'CrashLoop' ? finding.reason : isJob ? 'JobRetrying' : 'ContainerFailed';
  if (isJob || !finding.crashes) return { ...finding, reason, severity: 'slow', crashes: undefined };
  // The pod's phase is not Failed yet, as while its other containers run.
  return isKind(workload, POD) && isNeverRestarted(finding.container, workload) ? { ...finding, reason } : finding;
}

function isNeverRestarted(name: string | undefined, { spec }: Pod): boolean {
  const container = [...(spec?.initContainers ?? []), ...(spec?.containers ?? [])].find((each) => each.name === name);
  return (container?.restartPolicy ?? spec?.restartPolicy) === 'Never' && !container?.restartPolicyRules?.length;
}

/** Merges the findings of pods that have the same cause. */
function groupByCause(findings: readonly PodFinding[]): readonly PodFinding[] {
  const groups = groupBy(
    findings,
    ({ reason, severity, container, message }) => `${reason} ${severity} ${container} ${message}`,
  );
  return Array.from(groups.values(), (same) => ({
    ...same[0],
    severity: same.every(({ isUnconfirmed }) => isUnconfirmed) ? 'slow' : same[0].severity,
    pods: same.flatMap(({ pods = [] }) => pods),
    triedAt: same.reduce((latest, { triedAt = 0 }) => Math.max(latest, triedAt), 0) || undefined,
    crashes: same[0].crashes && same.flatMap(({ crashes = [] }) => crashes),
  }));
}

/**
 * If a workload that the release is about to prune holds the quota or host port that a new pod needs, names that
 * workload.
 */
function withDroppedMembers(finding: Finding, { workload }: Rollout, evidence: Evidence): Finding {
  const holder = finding.reason === 'Unschedulable' ? finding.path?.at(-1) : undefined;
  const lacksRoom = finding.reason === 'QuotaExceeded' && finding.severity === 'stuck';
  if (!lacksRoom && holder?.apiVersion !== DEPLOYMENT.apiVersion) return finding;
  const dropped = droppedWorkloadsOf(workload, evidence).map(refOf);
  if (!holder) return withDroppedQuotaUsers(finding, dropped);
  return dropped.some((each) => keyOf(each) === keyOf(holder))
    ? { ...finding, ...heldByDroppedMember(holder, 'the host port that it needs'), severity: 'stuck' }
    : finding;
}

/** The running workloads that are marked as part of this workload's release, but are not in its latest revision. */
function droppedWorkloadsOf(workload: KubeObject, evidence: Evidence): readonly KubeObject[] {
  const { title } = readMembership(workload);
  if (!title) return [];
  const members = [DEPLOYMENT, STATEFUL_SET, DAEMON_SET]
    .flatMap((kind) => evidence.select<KubeObject>(kind, workload.metadata.namespace, '') ?? [])
    .filter(
      (each) => readMembership(each).title === title && !keepMarkerOf(each) && valueAt(each, 'spec', 'replicas') !== 0,
    );
  const dropped = members.filter((each) => {
    const last = releaseHistoryOf(each, evidence)?.at(-1);
    return last && !last.template;
  });
  // If this workload is missing too, the revision has lost its manifests, and nothing can be concluded.
  return dropped.some(({ metadata }) => metadata.uid === workload.metadata.uid) ? [] : dropped;
}
