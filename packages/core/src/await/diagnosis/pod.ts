import type { Clock } from '../../model/clock.js';
import { conditionOf, conditionsOf } from '../../model/conditions.js';
import { latestEvent } from '../../model/events.js';
import type { Finding } from '../../model/finding.js';
import { describeHint, hintFor } from '../../model/hint.js';
import { lastSeen, type Pod, timeOf } from '../../model/kinds.js';
import { isBeingCreated, isReady, reportedContainers } from '../../model/pod.js';
import { oneLine } from '../../model/text.js';
import { podRemainingUptimeMs } from '../../model/uptime.js';
import { containerFindings } from './container.js';
import { crashFinding, livenessFinding } from './crash.js';
import { sandboxFailedForLongName } from './long-name.js';
import { explainPlacement } from './placement.js';
import { describeNode, type PodContext, type PodFinding, withoutPodDetails } from './pod-finding.js';
import { referenceFinding } from './reference.js';
import { rejectionFinding, rejectionOf } from './rejection.js';
import { sidecarFinding } from './sidecar.js';

/** How long a pod may be unready with no visible cause before that is itself reported. */
const UNEXPLAINED_MS = 30_000;

/**
 * What is wrong with one pod. It checks the stages in order: scheduling, the node, volumes and sandbox, then
 * containers.
 */
export function podFindings(context: PodContext): readonly PodFinding[] {
  const { pod, clock } = context;
  if (pod.status?.phase === 'Succeeded') return [];
  if (pod.status?.phase === 'Failed') return endedFindings(context);
  if (pod.metadata.deletionTimestamp) return terminatingFindings(pod, clock);
  const containers = reportedContainers(pod);
  if (
    isReady(pod) &&
    (podRemainingUptimeMs(pod, clock) === 0 || containers.every(({ status }) => !status.restartCount))
  )
    return containers.flatMap((container) => livenessFinding(context, container) ?? []);

  const placement = schedulingFinding(pod) ?? nodeFinding(context) ?? setupFinding(context);
  if (placement) return [placement];
  const sidecar = sidecarFinding(context);
  // Skip the failed container that the sidecar finding already reports.
  const others = containers.filter(
    ({ spec, status }) => !(status.state?.terminated && spec.name === sidecar?.container),
  );
  const findings = [...(sidecar ? [sidecar] : []), ...others.flatMap((each) => containerFindings(context, each))];
  if (findings.length > 0 || isReady(pod)) return findings;
  const other = gateFinding(pod) ?? fallbackFinding(context);
  return other ? [other] : [];
}

function slow(pod: Pod, reason: Finding['reason'], message: string, more?: Partial<Finding>): Finding {
  return { reason, severity: 'slow', message: oneLine(message), hint: describeHint(pod), ...more };
}

/** Explains a pod whose phase is Failed. */
function endedFindings(context: PodContext): readonly PodFinding[] {
  const { pod } = context;
  const rejection = rejectionOf(pod);
  if (rejection) return [rejectionFinding(rejection, pod)];
  // kubelet `eviction/eviction_manager.go`
  const disruption = conditionOf(pod, 'DisruptionTarget', 'True');
  const { reason = disruption?.reason, message = disruption?.message } = pod.status ?? {};
  if (reason === 'Evicted' || disruption)
    return [slow(pod, 'Evicted', withoutPodDetails(message, pod) || 'the pod was evicted')];
  // Skip sidecars, which the kubelet stops itself when the pod's work has ended.
  const crashes = reportedContainers(pod)
    .filter(({ isService }) => !isService)
    // Skip containers that never ran, which the kubelet also gives an exit code (kubelet `status/status_manager.go`).
    .filter(({ status }) => status.state?.terminated?.reason !== 'ContainerStatusUnknown' || status.restartCount > 0)
    .flatMap((container) => crashFinding(context, container) ?? []);
  // A failed pod is replaced and not restarted, so this is not a crash loop.
  if (crashes.length > 0) return crashes.map((crash) => ({ ...crash, severity: 'slow', crashes: undefined }));
  return reason ? [slow(pod, 'PodFailed', `${reason}: ${withoutPodDetails(message, pod)}`)] : [];
}

/**
 * Reports a pod that is still terminating well after `deletionTimestamp`, which is the end of its termination grace
 * period.
 */
export function terminatingFindings(pod: Pod, clock: Clock): readonly Finding[] {
  const { deletionTimestamp, finalizers = [] } = pod.metadata;
  if (!deletionTimestamp || !clock.hasReached(timeOf(deletionTimestamp) + UNEXPLAINED_MS)) return [];
  const holder =
    finalizers.length > 0
      ? `finalizers hold it: ${finalizers.join(', ')}`
      : `node ${pod.spec?.nodeName} has not stopped it`;
  return [slow(pod, 'PodTerminating', `its termination is overdue; ${holder}`)];
}

function schedulingFinding(pod: Pod): Finding | undefined {
  const condition = conditionOf(pod, 'PodScheduled', 'False');
  if (!condition) return undefined;
  if (condition.reason === 'SchedulingGated') {
    return slow(pod, 'SchedulingGated', `waiting for ${pod.spec?.schedulingGates?.map(({ name }) => name).join(', ')}`);
  }
  const claims = hintFor('get', 'persistentvolumeclaims', { namespace: pod.metadata.namespace });
  // The scheduler's plugin `volumebinding/volume_binding.go`
  const claim = /persistentvolumeclaim "[^"]+" not found/.exec(condition.message)?.[0];
  if (claim) return slow(pod, 'MissingClaim', claim, { advice: 'Create it, or correct the name', hint: claims });
  const leaving = /persistentvolumeclaim "[^"]+" is being deleted/.exec(condition.message)?.[0];
  if (leaving)
    return slow(pod, 'MissingClaim', leaving, {
      advice: 'Save its data, which may go with it. Then stop the pods that use it, and create it again',
      hint: claims,
    });
  // Drop the part about preemption, which follows the count of nodes (the scheduler's `framework/types.go`).
  const message = condition.message.replace(/,? (no new claims to deallocate|preemption:).*$|(?<=\.) not found$/, '');
  if (/unbound .*PersistentVolumeClaims/.test(message))
    return slow(pod, 'Unschedulable', message, { advice: 'See why the claim is not bound', hint: claims });
  return slow(pod, 'Unschedulable', message, explainPlacement(pod.spec, message));
}

/** Detects a node that is not ready from the pod's own status and events, which needs no permission to read nodes. */
function nodeFinding(context: PodContext): Finding | undefined {
  const { pod, evidence, clock } = context;
  const node = pod.spec?.nodeName;
  if (!node || isReady(pod)) return undefined;
  const finding = (message: string): Finding => slow(pod, 'NodeNotReady', message, { hint: describeNode(pod) });
  const containers = reportedContainers(pod);
  const readiness = conditionOf(pod, 'Ready');
  // Only the node controller marks a pod unready while its containers are ready and no readiness gate is unmet.
  const isMarked =
    containers.length > 0 &&
    containers.every(({ status }) => status.ready) &&
    readiness?.reason !== 'ReadinessGatesNotReady';
  if (pod.status?.reason === 'NodeLost' || (isMarked && !conditionOf(pod, 'ContainersReady', 'False')))
    return finding(`node ${node} is not ready`);
  const isNotStarted =
    containers.length === 0 && clock.hasReached(timeOf(pod.metadata.creationTimestamp) + UNEXPLAINED_MS);
  if (isNotStarted) return finding(`node ${node} has not started the pod`);
  return containers.length === 0 && latestEvent(evidence.events(pod).list, /^NodeNotReady$/)
    ? finding(`node ${node} is not ready`)
    : undefined;
}

const LONGEST_PULL_MS = 3_600_000;
// kubelet `events/event.go`
const SANDBOX_FAULT = /^(FailedCreatePodSandBox|NetworkNotReady)$/;
const VOLUME_FAULT = /^Failed(Mount|AttachVolume|MapVolume)$/;
const SETUP_FAULT = new RegExp(`${SANDBOX_FAULT.source}|${VOLUME_FAULT.source}`);

/**
 * Explains a failure to mount volumes or create the sandbox. These come before any container, and show only in events.
 */
function setupFinding(context: PodContext): PodFinding | undefined {
  const { pod, evidence, clock } = context;
  const isUntouched = reportedContainers(pod).every(({ status }) => isBeingCreated(status));
  if (!pod.spec?.nodeName || !isUntouched || !latestEvent(evidence.events(pod).list, SETUP_FAULT)) return undefined;
  const { list: events, includesNormal } = evidence.events(pod, 'all');
  // The kubelet reports the sandbox late, so an image pull is the first sign that the volumes are mounted.
  const movedOnAt = Math.max(
    0,
    ...events.filter(({ reason }) => /^(Pulling|Pulled|Created|Started)$/.test(reason ?? '')).map(lastSeen),
  );
  const faults = events.filter((event) => event.type === 'Warning' && lastSeen(event) > movedOnAt);

  const sandbox = latestEvent(faults, SANDBOX_FAULT);
  const mounts = faults.filter(
    (event) => VOLUME_FAULT.test(event.reason ?? '') && (!sandbox || lastSeen(event) > lastSeen(sandbox)),
  );
  const references = mounts.flatMap(
    ({ message = '' }) => referenceFinding(oneLine(message), pod.metadata.namespace, evidence, pod) ?? [],
  );
  const reference = references.find(({ severity }) => severity === 'stuck') ?? references[0];
  if (reference) {
    const since = timeOf(pod.metadata.creationTimestamp);
    // Only a Normal event would show that the pod has moved on to pulling. After an hour, any pull would have ended.
    const mayHaveMovedOn = !includesNormal && !clock.hasReached(since + LONGEST_PULL_MS);
    return { ...reference, since, isUnconfirmed: reference.isFromEventOnly && mayHaveMovedOn };
  }
  if (mounts[0]) return slow(pod, 'VolumeNotReady', withoutPodDetails(mounts[0].message, pod));
  if (!sandbox) return undefined;
  const longName = sandboxFailedForLongName(sandbox.message ?? '');
  if (longName) return { ...longName, hint: describeHint(pod), since: timeOf(pod.metadata.creationTimestamp) };
  // kubelet `kuberuntime/kuberuntime_manager.go`
  const message = withoutPodDetails(sandbox.message, pod).replace(/^Failed to create pod sandbox: /, '');
  return slow(pod, 'SandboxFailed', message, { advice: "Check the node's network plugin and runtime" });
}

/** Reports unmet readiness gates. The reason comes from kubelet `status/generate.go`. */
function gateFinding(pod: Pod): Finding | undefined {
  if (conditionOf(pod, 'Ready')?.reason !== 'ReadinessGatesNotReady') return undefined;
  const conditions = conditionsOf(pod);
  const unmet = (pod.spec?.readinessGates ?? []).flatMap(({ conditionType }) => {
    const condition = conditions.find(({ type }) => type === conditionType);
    if (condition?.status === 'True') return [];
    return `${conditionType} is ${condition?.status ?? 'not set'}${condition?.message ? `: ${condition.message}` : ''}`;
  });
  return unmet.length > 0
    ? slow(pod, 'ReadinessGate', unmet.join('; '), { advice: 'Check the controller that sets this condition' })
    : undefined;
}

/**
 * The rules above report these events for as long as their symptom lasts, so one that reaches the fallback is out of
 * date.
 */
const ACCOUNTED_FOR =
  /^(FailedScheduling|FailedMount|FailedAttachVolume|FailedCreatePodSandBox|NetworkNotReady|Unhealthy|BackOff|Failed)$/;

/** The fallback for an unready pod that no other rule explains. */
function fallbackFinding({ pod, evidence, clock }: PodContext): Finding | undefined {
  const warning = evidence
    .events(pod)
    .list.find(({ type, reason = '' }) => type === 'Warning' && !ACCOUNTED_FOR.test(reason));
  if (warning) return slow(pod, 'PodNotReady', `${warning.reason}: ${withoutPodDetails(warning.message, pod)}`);
  const readiness = conditionOf(pod, 'Ready');
  if (!clock.hasReached((readiness?.time || timeOf(pod.metadata.creationTimestamp)) + UNEXPLAINED_MS)) return undefined;
  if (!pod.spec?.nodeName)
    return slow(pod, 'Unschedulable', 'no scheduler has tried to schedule the pod', {
      advice: 'Check its schedulerName',
    });
  const waiting = reportedContainers(pod).filter(({ status }) => status.state?.waiting);
  if (!waiting[0]) return slow(pod, 'PodNotReady', readiness?.message || 'the pod is not ready');
  // If events cannot be read, a postStart hook that hangs looks exactly like this.
  const hooked = waiting.find(({ spec }) => spec.lifecycle?.postStart)?.spec.name;
  const note = hooked ? `; the postStart hook of "${hooked}" may not have returned` : '';
  return slow(pod, 'PodNotReady', `still in ${waiting[0].status.state?.waiting?.reason}${note}`);
}
