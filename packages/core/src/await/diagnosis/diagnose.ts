import type { Clock } from '../../model/clock.js';
import { conditionOf } from '../../model/conditions.js';
import type { Finding } from '../../model/finding.js';
import { CLAIM, isKind, JOB, oldestFirst, POD, type Pod, timeOf } from '../../model/kinds.js';
import { groupBy } from '../../model/multimap.js';
import { hasEnded } from '../../model/pod.js';
import type { Rollout } from '../readiness/verdict.js';
import type { Evidence } from '../snapshot/evidence.js';
import { admissionFinding } from './admission.js';
import { autoscalerFinding } from './autoscaler.js';
import { blockedBy, blockingPods, withDeletionNotice } from './blocking-pod.js';
import { withLogs } from './crash.js';
import { deadlockFinding } from './deadlock.js';
import { withDroppedMembers } from './dropped-members.js';
import { followCause } from './follow-cause.js';
import { podFindings, terminatingFindings } from './pod.js';
import type { PodFinding } from './pod-finding.js';
import { rejectionLoop, wasAdmitted } from './rejection-loop.js';
import { vanishedFindings } from './vanished.js';

/** Evicted pods can lie around for weeks. */
const RECENT_MS = 600_000;

/** What is wrong with the pods of the awaited revision, or why there are none. */
export function diagnose(rollout: Rollout, evidence: Evidence, clock: Clock): readonly Finding[] {
  const { workload } = rollout;
  const of = (pod: Pod, within = rollout): PodFinding[] =>
    podFindings({ pod, rollout: within, evidence, clock }).map((finding) => ({
      since: conditionOf(pod, 'Ready')?.time || timeOf(pod.metadata.creationTimestamp),
      ...finding,
      pods: [pod.metadata.name],
    }));
  const rejections = rejectionLoop(rollout, evidence, clock);
  const findings = [...new Set([...podsToBlame(rollout, clock), ...(rollout.heldBack ?? [])])]
    .filter((pod) => !rejections || wasAdmitted(pod))
    .flatMap((pod) => of(pod));
  const vanished = findings.every(({ reason }) => reason === 'PodFailed')
    ? vanishedFindings(rollout, evidence, of)
    : [];
  const lingering = rollout.old.flatMap((pod) =>
    terminatingFindings(pod, clock).map((finding) => ({ ...finding, pods: [pod.metadata.name] })),
  );
  const blocking = blockingPods(rollout, clock).flatMap((pod) =>
    of(pod, { ...rollout, previous: undefined })
      .flatMap((finding) => (finding.readLogs ? finding : followCause(finding, { pod, rollout, evidence, clock })))
      .map((finding) => blockedBy(pod, finding, rollout)),
  );
  const pods = new Map([...rollout.current, ...rollout.old].map((pod) => [pod.metadata.name, pod]));
  // Logs and links are read for the first pod of each cause.
  const followed = group([...findings, ...vanished, ...lingering, ...blocking]).flatMap((finding) => {
    const pod = pods.get(finding.pods?.[0] ?? '');
    const logged = withLogs(finding, pod);
    return pod ? followCause(logged, { pod, rollout, evidence, clock }) : logged;
  });
  const grouped = followed.filter(
    (finding, index) =>
      !finding.isAside ||
      !followed.some((other, at) => other.message.startsWith(finding.message) && (!other.isAside || at < index)),
  );
  return [
    admissionFinding(rollout, evidence, clock),
    rejections,
    deadlockFinding(rollout, evidence, clock),
    ...grouped.map((finding) =>
      finding.path?.[0]?.kind === CLAIM.kind ? finding : withDeletionNotice(unlessRunOnce(finding, workload), rollout),
    ),
    autoscalerFinding(rollout, evidence, clock),
  ].flatMap((finding) => (finding ? withDroppedMembers(finding, rollout, evidence) : []));
}

function podsToBlame({ workload, current }: Rollout, clock: Clock): readonly Pod[] {
  if (isKind(workload, POD)) return current;
  const stillMatters = ({ status, metadata }: Pod): boolean =>
    isKind(workload, JOB) ||
    [metadata.creationTimestamp, ...(status?.conditions ?? []).map((each) => each.lastTransitionTime)].some(
      (time) => !clock.hasReached(timeOf(time) + RECENT_MS),
    );
  // The latest attempt first, since a cause takes its logs from its first pod.
  const ended = current
    .filter((pod) => hasEnded(pod) && stillMatters(pod))
    .sort(oldestFirst)
    .reverse();
  return [...current.filter((pod) => !hasEnded(pod)), ...ended];
}

/** A run-once pod does not loop, and a Job's own backoffLimit decides when its crashes are too many. */
function unlessRunOnce(finding: PodFinding, workload: Rollout['workload']): Finding {
  if (!finding.isCrash) return finding;
  const isJob = isKind(workload, JOB);
  if (finding.crashes && !isJob) return finding;
  const reason = finding.reason !== 'CrashLoop' ? finding.reason : isJob ? 'JobRetrying' : 'ContainerFailed';
  return { ...finding, reason, severity: 'slow', crashes: undefined };
}

/** Pods that share a cause are one cause. */
function group(findings: readonly PodFinding[]): readonly PodFinding[] {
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
