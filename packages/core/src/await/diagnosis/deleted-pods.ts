import { latestEvent } from '../../model/events.js';
import { isKind, JOB, type Job, type KubeEvent, lastSeen, POD, type Pod, timeOf } from '../../model/kinds.js';
import { refOf } from '../../model/object.js';
import { isLive } from '../../model/pod.js';
import type { Container, ContainerStatus } from '../../model/slim-pod.js';
import { eventsHint } from '../readiness/deletion.js';
import { jobFailureOf } from '../readiness/job.js';
import type { Rollout } from '../readiness/verdict.js';
import type { Evidence } from '../snapshot/evidence.js';
import type { PodFinding } from './pod-finding.js';

/** Diagnoses a failed Job's deleted pods from their events. A Job that reaches its deadline deletes its pods. */
export function deletedPodFindings(
  { workload, current, seesPods }: Rollout,
  evidence: Evidence,
  findingsOf: (pod: Pod) => readonly PodFinding[],
): readonly PodFinding[] {
  const hasLostPods = isKind(workload, JOB) && jobFailureOf(workload) && seesPods && !current.some(isLive);
  const pod = hasLostPods && lastUnstartedPod(workload, evidence);
  if (!pod) return [];
  return findingsOf(pod)
    .filter(({ reason }) => reason !== 'PodNotReady')
    .map((finding) => ({ ...finding, hint: eventsHint(refOf(pod)) }));
}

/**
 * Rebuilds the Job's last pod that never started, from the template and the pod's events, as far as a diagnosis needs.
 */
function lastUnstartedPod(job: Job, evidence: Evidence): Pod | undefined {
  const { namespace = '', creationTimestamp } = job.metadata;
  const isOurs = namedBy(job, evidence);
  const about = evidence
    .events({ kind: POD.kind, namespace }, 'warnings')
    .list.find(
      (event) =>
        event.type === 'Warning' &&
        isOurs(event.involvedObject.name ?? '') &&
        lastSeen(event) >= timeOf(creationTimestamp),
    )?.involvedObject;
  if (!about?.name) return undefined;

  const pod: Pod = { ...POD, metadata: { name: about.name, namespace, uid: about.uid, creationTimestamp } };
  const events = evidence.events(pod, 'all').list;
  const { spec } = job.spec?.template ?? {};
  if (!spec || spec.containers.every((each) => latestEvent(events, /^Started$/, undefined, each.name)))
    return undefined;
  const refusal = latestEvent(events, /^FailedScheduling$/);
  if (refusal && !latestEvent(events, /^Scheduled$/)) {
    const conditions = [{ type: 'PodScheduled', status: 'False', message: refusal.message }];
    return { ...pod, spec, status: { conditions } };
  }
  const statusesOf = (containers: readonly Container[] = []): ContainerStatus[] =>
    containers
      .filter(({ name }) => !latestEvent(events, /^Started$/, undefined, name))
      .map(({ name }) => ({
        name,
        ready: false,
        restartCount: 0,
        state: { waiting: waitingFor(name, events) },
      }));
  const status = {
    initContainerStatuses: statusesOf(spec.initContainers),
    containerStatuses: statusesOf(spec.containers),
  };
  return { ...pod, spec: { ...spec, nodeName: 'unknown' }, status };
}

/**
 * Returns a test for the names of a Job's pods. It uses the Job's own events (kubernetes
 * `pkg/controller/controller_utils.go`), or else the form of the name.
 */
function namedBy(job: Job, evidence: Evidence): (pod: string) => boolean {
  const created = evidence
    .events(job, 'all')
    .list.flatMap(({ message = '' }) => /^Created pod: (\S+)/.exec(message)?.[1] ?? []);
  if (created.length > 0) return (pod) => created.includes(pod);
  // A generated name ends in five characters with no vowel (apimachinery pkg/util/rand/rand.go).
  const suffix = new RegExp(`^${job.spec?.completionMode === 'Indexed' ? '\\d+-' : ''}[^aeiouy\\W]{5}$`);
  const prefix = `${job.metadata.name}-`;
  return (pod) => pod.startsWith(prefix) && suffix.test(pod.slice(prefix.length));
}

/**
 * A container's waiting state, rebuilt from its events (kubelet `images/image_manager.go` and
 * `kuberuntime_container.go`).
 */
function waitingFor(container: string, events: readonly KubeEvent[]): { reason: string; message?: string | undefined } {
  const pulled = latestEvent(events, /^Pulled$/, undefined, container);
  const failure = latestEvent(
    events,
    /^Failed$/,
    pulled ? /^Error: (?!ErrImagePull|ImagePullBackOff)/ : /^Failed to pull/,
    container,
  );
  if (!failure) return { reason: 'ContainerCreating' };
  return pulled
    ? { reason: 'CreateContainerConfigError', message: failure.message?.replace(/^Error: /, '') }
    : { reason: 'ErrImagePull', message: failure.message };
}
