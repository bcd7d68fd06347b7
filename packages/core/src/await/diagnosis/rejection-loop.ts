import type { Clock } from '../../model/clock.js';
import { conditionOf } from '../../model/conditions.js';
import type { Finding } from '../../model/finding.js';
import { hintFor } from '../../model/hint.js';
import {
  DAEMON_SET,
  isKind,
  lastSeen,
  oldestFirst,
  POD,
  type Pod,
  STATEFUL_SET,
  type StatefulSet,
} from '../../model/kinds.js';
import { isLive } from '../../model/pod.js';
import { createdAt } from '../readiness/pod.js';
import type { Rollout } from '../readiness/verdict.js';
import type { EventDepth } from '../snapshot/event-reads.js';
import type { Evidence } from '../snapshot/evidence.js';
import { type Rejection, rejectionFinding, rejectionIn, rejectionOf } from './rejection.js';

const REJECTIONS_IN_A_LOOP = 3;
/**
 * A kubelet rejects a pod at once, and the controller replaces it at once. After this long without either, the loop has
 * stopped.
 */
const ROUND_MS = 30_000;
/** Rejected pods can remain for weeks. After this long, they no longer explain why pods are missing. */
const OLD_REJECTION_MS = 600_000;
/** A DaemonSet deletes a node's first failed pod at once, and the next ones after 1 s, 2 s, 4 s and so on. */
const THIRD_BACK_OFF_MS = 3000;
/** More creations of one pod than an hour of deploys would explain, but fewer than cause its events to be throttled. */
const OFTEN_CREATED = 10;

interface Loop {
  readonly rejection: Rejection;
  readonly pods: readonly string[];
  readonly since: number;
  readonly triedAt: number;
  /** A rejected pod that still exists, for the hint. */
  readonly example?: Pod;
}

/**
 * Reports a kubelet that rejects one replacement pod after another. Each kind of controller leaves different traces of
 * that.
 */
export function rejectionLoop(rollout: Rollout, evidence: Evidence, clock: Clock): Finding | undefined {
  const loop = loopOf(rollout, evidence, clock);
  // A node that is shutting down will soon be gone, and its pods with it.
  if (!loop || loop.rejection.reason === 'NodeShutdown') return undefined;
  const { rejection, pods, since, triedAt, example } = loop;
  const { message, hint, ...finding } = rejectionFinding(rejection, example);
  const { namespace } = rollout.workload.metadata;
  return {
    ...finding,
    severity: 'stuck',
    message: `${message}\nThe kubelet rejects each pod that replaces the last.`,
    hint: hint ?? hintFor('get', 'events', { namespace }, `--field-selector=involvedObject.name=${pods[0]}`),
    graceKey: 'rejection loop',
    pods,
    since,
    triedAt,
  };
}

/** Whether a kubelet admitted the pod. It reports container statuses for every pod that it admits. */
export function wasAdmitted(pod: Pod): boolean {
  return Boolean(pod.status?.containerStatuses?.length) && !rejectionOf(pod);
}

function loopOf(rollout: Rollout, evidence: Evidence, clock: Clock): Loop | undefined {
  const { workload } = rollout;
  if (isKind(workload, DAEMON_SET)) return loopOfDaemonSet(rollout, clock);
  if (isKind(workload, STATEFUL_SET)) return loopOfStatefulSet(workload, rollout, evidence, clock);
  return /^(Deployment|ReplicaSet|ReplicationController|Job)$/.test(workload.kind)
    ? loopOfKeptPods(rollout, clock)
    : undefined;
}

/** Detects the loop for a ReplicaSet or Job, which keep their failed pods. */
function loopOfKeptPods({ current, creator }: Rollout, clock: Clock): Loop | undefined {
  const rejected = current.filter(rejectionOf);
  if (rejected.length < REJECTIONS_IN_A_LOOP) return undefined;
  const admittedAt = newestOf(current.filter(wasAdmitted));
  const streak = rejected.filter((pod) => createdAt(pod) > admittedAt);
  const loop = streak.length >= REJECTIONS_IN_A_LOOP ? loopOfPods(streak, REJECTIONS_IN_A_LOOP) : undefined;
  if (!loop || current.some((pod) => createdAt(pod) >= loop.triedAt && hasOtherProblem(pod, clock))) return undefined;
  return clock.hasReached(loop.triedAt + (creator ? OLD_REJECTION_MS : ROUND_MS)) ? undefined : loop;
}

/**
 * Detects the loop for a DaemonSet, whose failed pod remains only while the controller backs off
 * (`daemon/daemon_controller.go`).
 */
function loopOfDaemonSet({ current }: Rollout, clock: Clock): Loop | undefined {
  return loopOfPods(
    current.filter(
      (pod) =>
        rejectionOf(pod) && !pod.metadata.deletionTimestamp && clock.hasReached(createdAt(pod) + THIRD_BACK_OFF_MS),
    ),
  );
}

/**
 * Detects the loop for a StatefulSet. It replaces a failed pod within milliseconds
 * (`statefulset/stateful_set_control.go`), so the only trace is the events of earlier pods with the same name.
 */
function loopOfStatefulSet(
  set: StatefulSet,
  { current, old, creator }: Rollout,
  evidence: Evidence,
  clock: Clock,
): Loop | undefined {
  const { name: prefix, namespace } = set.metadata;
  const pods = new Map([...current, ...old].map((pod) => [pod.metadata.name, pod]));
  // The set's own events are read anyway while it lacks a pod. The message is from
  // `statefulset/stateful_pod_control.go`.
  const recreated = new Set(
    (creator ? evidence.events(set).list : [])
      .filter(({ reason, count = 1 }) => reason === 'SuccessfulCreate' && count >= OFTEN_CREATED)
      .map(({ message = '' }) => /^create Pod (\S+)/i.exec(message)?.[1]),
  );
  for (let index = 0; index < (set.spec?.replicas ?? 1); index++) {
    const name = `${prefix}-${(set.spec?.ordinals?.start ?? 0) + index}`;
    const pod = pods.get(name);
    if (pod && (wasAdmitted(pod) || hasOtherProblem(pod, clock))) continue;
    const rejectionsIn = (depth: EventDepth) =>
      evidence.events({ kind: POD.kind, namespace, name }, depth).list.filter(rejectionIn);
    // A healthy rollout always has one pod starting, so read no more events until there is a sign of a rejection.
    const hasSign = (pod && rejectionOf(pod)) || recreated.has(name) || rejectionsIn('known').length > 0;
    if (!hasSign) continue;
    const events = rejectionsIn('warnings');
    const first = events.at(-1);
    const last = events[0];
    const rejection = last && rejectionIn(last);
    if (!first || !rejection || events.length < REJECTIONS_IN_A_LOOP) continue;
    if (!clock.hasReached(lastSeen(last) + ROUND_MS))
      return { rejection, pods: [name], since: lastSeen(first), triedAt: lastSeen(last) };
  }
  return undefined;
}

/** Whether the replacement pod has a different problem: it is not scheduled, or its node does not respond. */
function hasOtherProblem(pod: Pod, clock: Clock): boolean {
  if (!isLive(pod) || wasAdmitted(pod)) return false;
  return Boolean(conditionOf(pod, 'PodScheduled', 'False')) || clock.hasReached(createdAt(pod) + ROUND_MS);
}

function loopOfPods(rejected: readonly Pod[], named = rejected.length): Loop | undefined {
  const pods = rejected.toSorted(oldestFirst);
  const first = pods[0];
  const example = pods.at(-1);
  const rejection = example && rejectionOf(example);
  if (!first || !rejection) return undefined;
  const names = pods.slice(0, named).map(({ metadata }) => metadata.name);
  return { rejection, pods: names, since: createdAt(first), triedAt: createdAt(example), example };
}

function newestOf(pods: readonly Pod[]): number {
  return pods.reduce((newest, pod) => Math.max(newest, createdAt(pod)), 0);
}
