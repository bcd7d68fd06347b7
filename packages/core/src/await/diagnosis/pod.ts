import type { Clock } from '../../model/clock.js';
import { conditionOf, conditionsOf } from '../../model/conditions.js';
import { latest } from '../../model/events.js';
import type { Finding } from '../../model/finding.js';
import { describe, hintFor } from '../../model/hint.js';
import { lastSeen, type Pod, timeOf } from '../../model/kinds.js';
import { isBeingCreated, isReady, reportedContainers } from '../../model/pod.js';
import { oneLine } from '../../model/text.js';
import { podSettleMs } from '../../model/uptime.js';
import { containerFindings } from './container.js';
import { crashFinding, livenessFinding } from './crash.js';
import { sandboxFailedForLongName } from './long-name.js';
import { explainPlacement } from './placement.js';
import type { PodContext } from './pod-context.js';
import type { PodFinding } from './pod-finding.js';
import { describeNode } from './pod-hints.js';
import { referenceFinding } from './reference.js';
import { rejectionFinding, rejectionOf } from './rejection.js';
import { sidecarFinding } from './sidecar.js';
import { withoutPod } from './without-pod.js';

/** How long a pod may be quietly unready before that alone is worth saying. */
const PATIENCE_MS = 30_000;

export function podFindings(context: PodContext): readonly PodFinding[] {
  const { pod, clock } = context;
  if (pod.status?.phase === 'Succeeded') return [];
  if (pod.status?.phase === 'Failed') return endedFindings(context);
  if (pod.metadata.deletionTimestamp) return terminatingFindings(pod, clock);
  const containers = reportedContainers(pod);
  if (isReady(pod) && (podSettleMs(pod, clock) === 0 || containers.every(({ status }) => !status.restartCount)))
    return containers.flatMap((container) => livenessFinding(context, container) ?? []);

  const placement = schedulingFinding(pod) ?? nodeFinding(context) ?? setupFinding(context);
  if (placement) return [placement];
  const sidecar = sidecarFinding(context);
  // A failed container that this cause already names needs no cause of its own.
  const others = containers.filter(
    ({ spec, status }) => !(status.state?.terminated && spec.name === sidecar?.container),
  );
  const findings = [...(sidecar ? [sidecar] : []), ...others.flatMap((each) => containerFindings(context, each))];
  if (findings.length > 0 || isReady(pod)) return findings;
  const other = gateFinding(pod) ?? unrecognised(context);
  return other ? [other] : [];
}

function slow(pod: Pod, reason: Finding['reason'], message: string, more?: Partial<Finding>): Finding {
  return { reason, severity: 'slow', message: oneLine(message), hint: describe(pod), ...more };
}

function endedFindings(context: PodContext): readonly PodFinding[] {
  const { pod } = context;
  const rejection = rejectionOf(pod);
  if (rejection) return [rejectionFinding(rejection, pod)];
  // kubelet `eviction/eviction_manager.go`
  const disruption = conditionOf(pod, 'DisruptionTarget', 'True');
  const { reason = disruption?.reason, message = disruption?.message } = pod.status ?? {};
  if (reason === 'Evicted' || disruption)
    return [slow(pod, 'Evicted', withoutPod(message, pod) || 'the pod was evicted')];
  // The kubelet stops sidecars itself once the pod's work has ended.
  const crashes = reportedContainers(pod)
    .filter(({ isService }) => !isService)
    // It also gives an exit code to a container that never ran (kubelet `status/status_manager.go`).
    .filter(({ status }) => status.state?.terminated?.reason !== 'ContainerStatusUnknown' || status.restartCount > 0)
    .flatMap((container) => crashFinding(context, container) ?? []);
  // A pod that ended is replaced, not restarted, so it is no loop.
  if (crashes.length > 0) return crashes.map((crash) => ({ ...crash, severity: 'slow', crashes: undefined }));
  return reason ? [slow(pod, 'PodFailed', `${reason}: ${withoutPod(message, pod)}`)] : [];
}

/** `deletionTimestamp` is when the pod's own grace period ends. */
export function terminatingFindings(pod: Pod, clock: Clock): readonly Finding[] {
  const { deletionTimestamp, finalizers = [] } = pod.metadata;
  if (!deletionTimestamp || !clock.hasReached(timeOf(deletionTimestamp) + PATIENCE_MS)) return [];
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
  // What follows the tally of nodes is about preemption (the scheduler's `framework/types.go`).
  const message = condition.message.replace(/,? (no new claims to deallocate|preemption:).*$|(?<=\.) not found$/, '');
  if (/unbound .*PersistentVolumeClaims/.test(message))
    return slow(pod, 'Unschedulable', message, { advice: 'See why the claim is not bound', hint: claims });
  return slow(pod, 'Unschedulable', message, explainPlacement(pod.spec, message));
}

/** A node's trouble shows on the pod, so this needs no cluster-wide permission. */
function nodeFinding(context: PodContext): Finding | undefined {
  const { pod, evidence, clock } = context;
  const node = pod.spec?.nodeName;
  if (!node || isReady(pod)) return undefined;
  const finding = (message: string): Finding => slow(pod, 'NodeNotReady', message, { hint: describeNode(pod) });
  const containers = reportedContainers(pod);
  const readiness = conditionOf(pod, 'Ready');
  // Only the node controller marks a pod unready while its containers are ready and no gate is the reason.
  const isMarked =
    containers.length > 0 &&
    containers.every(({ status }) => status.ready) &&
    readiness?.reason !== 'ReadinessGatesNotReady';
  if (pod.status?.reason === 'NodeLost' || (isMarked && !conditionOf(pod, 'ContainersReady', 'False')))
    return finding(`node ${node} is not ready`);
  const isUnclaimed = containers.length === 0 && clock.hasReached(timeOf(pod.metadata.creationTimestamp) + PATIENCE_MS);
  if (isUnclaimed) return finding(`node ${node} has not started the pod`);
  return containers.length === 0 && latest(evidence.events(pod).list, /^NodeNotReady$/)
    ? finding(`node ${node} is not ready`)
    : undefined;
}

const LONGEST_PULL_MS = 3_600_000;
// kubelet `events/event.go`
const SANDBOX_FAULT = /^(FailedCreatePodSandBox|NetworkNotReady)$/;
const VOLUME_FAULT = /^Failed(Mount|AttachVolume|MapVolume)$/;
const SETUP_FAULT = new RegExp(`${SANDBOX_FAULT.source}|${VOLUME_FAULT.source}`);

/** Volumes and the sandbox, which come before any container and fail in events alone. */
function setupFinding(context: PodContext): PodFinding | undefined {
  const { pod, evidence, clock } = context;
  const isUntouched = reportedContainers(pod).every(({ status }) => isBeingCreated(status));
  if (!pod.spec?.nodeName || !isUntouched || !latest(evidence.events(pod).list, SETUP_FAULT)) return undefined;
  const { list: events, includesNormal } = evidence.events(pod, 'all');
  // The kubelet reports a sandbox late, so a pull is the first sign that the volumes were mounted.
  const movedOnAt = Math.max(
    0,
    ...events.filter(({ reason }) => /^(Pulling|Pulled|Created|Started)$/.test(reason ?? '')).map(lastSeen),
  );
  const faults = events.filter((event) => event.type === 'Warning' && lastSeen(event) > movedOnAt);

  const sandbox = latest(faults, SANDBOX_FAULT);
  const mounts = faults.filter(
    (event) => VOLUME_FAULT.test(event.reason ?? '') && (!sandbox || lastSeen(event) > lastSeen(sandbox)),
  );
  const references = mounts.flatMap(
    ({ message = '' }) => referenceFinding(oneLine(message), pod.metadata.namespace, evidence, pod) ?? [],
  );
  const reference = references.find(({ severity }) => severity === 'stuck') ?? references[0];
  if (reference) {
    const since = timeOf(pod.metadata.creationTimestamp);
    // Only a Normal event would show that the pod has moved on to its image. After an hour, any pull would be over.
    const mayHaveMovedOn = !includesNormal && !clock.hasReached(since + LONGEST_PULL_MS);
    return { ...reference, since, isUnconfirmed: reference.isFromEventOnly && mayHaveMovedOn };
  }
  if (mounts[0]) return slow(pod, 'VolumeNotReady', withoutPod(mounts[0].message, pod));
  if (!sandbox) return undefined;
  const longName = sandboxFailedForLongName(sandbox.message ?? '');
  if (longName) return { ...longName, hint: describe(pod), since: timeOf(pod.metadata.creationTimestamp) };
  // kubelet `kuberuntime/kuberuntime_manager.go`
  const message = withoutPod(sandbox.message, pod).replace(/^Failed to create pod sandbox: /, '');
  return slow(pod, 'SandboxFailed', message, { advice: "Check the node's network plugin and runtime" });
}

/** The reason is that of kubelet `status/generate.go`. */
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

/** The rules above report these events while their symptom lasts, so one that gets here is out of date. */
const ACCOUNTED_FOR =
  /^(FailedScheduling|FailedMount|FailedAttachVolume|FailedCreatePodSandBox|NetworkNotReady|Unhealthy|BackOff|Failed)$/;

function unrecognised({ pod, evidence, clock }: PodContext): Finding | undefined {
  const warning = evidence
    .events(pod)
    .list.find(({ type, reason = '' }) => type === 'Warning' && !ACCOUNTED_FOR.test(reason));
  if (warning) return slow(pod, 'PodNotReady', `${warning.reason}: ${withoutPod(warning.message, pod)}`);
  const readiness = conditionOf(pod, 'Ready');
  if (!clock.hasReached((readiness?.time || timeOf(pod.metadata.creationTimestamp)) + PATIENCE_MS)) return undefined;
  if (!pod.spec?.nodeName)
    return slow(pod, 'Unschedulable', 'no scheduler has taken up the pod', { advice: 'Check its schedulerName' });
  const waiting = reportedContainers(pod).filter(({ status }) => status.state?.waiting);
  if (!waiting[0]) return slow(pod, 'PodNotReady', readiness?.message || 'the pod is not ready');
  // Without events, a hook that hangs looks just like this.
  const hooked = waiting.find(({ spec }) => spec.lifecycle?.postStart)?.spec.name;
  const aside = hooked ? `; the postStart hook of "${hooked}" may not have returned` : '';
  return slow(pod, 'PodNotReady', `still in ${waiting[0].status.state?.waiting?.reason}${aside}`);
}
