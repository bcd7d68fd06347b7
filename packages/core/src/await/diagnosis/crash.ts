import { changedAt, configurationOf } from '../../model/configuration.js';
import type { Finding } from '../../model/finding.js';
import { describeHint, hintFor } from '../../model/hint.js';
import { controllerOf, type Pod, timeOf } from '../../model/kinds.js';
import { labelOf } from '../../model/object.js';
import { isBeingCreated, type PodContainer } from '../../model/pod.js';
import { BACK_OFF_RESET_MS, remainingUptimeMs } from '../../model/uptime.js';
import { failingProbe } from '../readiness/liveness.js';
import { logsHint, type PodContext, type PodFinding, withoutPodDetails } from './pod-finding.js';
import { probedLog, probeText } from './probe.js';
import { explainEnding, explainLogs, mayBeLogTail, withLogTail } from './termination.js';

/**
 * How long a mounted ConfigMap or Secret takes to update: the kubelet syncs a pod every minute, plus up to 50% jitter.
 */
const MOUNT_UPDATE_MS = 90_000;

/**
 * Reports a crash by how the container's last run ended, since a crash loop cycles through running, terminated and
 * waiting.
 */
export function crashFinding(context: PodContext, container: PodContainer): PodFinding | undefined {
  const { pod, evidence, clock } = context;
  const { name, state, lastState, restartCount = 0, ready } = container.status;
  const ending = state?.terminated ?? lastState?.terminated;
  if (!ending || (ending.exitCode === 0 && !container.isService)) return undefined;
  // The kubelet records this reason for containers that it stops because another container asked to restart the pod.
  if (ending.reason === 'RestartingAllContainers') return undefined;
  // After a node restarts, a container that waits to be created again has a last state that is not a crash of its own.
  if (isBeingCreated(container.status)) return undefined;
  const isDown = !state?.running;
  const hasRecovered =
    ready && !container.isInit
      ? remainingUptimeMs(container, clock) === 0
      : clock.hasReached(timeOf(ending.finishedAt) + BACK_OFF_RESET_MS);
  if (!isDown && hasRecovered) return undefined;

  const count = restartCount + (isDown ? 1 : 0);
  const triedAt = timeOf(ending.startedAt) || timeOf(ending.finishedAt);
  // The kubelet at once restarts a container that a probe has killed, so such a container is seldom seen down.
  const probe = failingProbe(pod, container, evidence, clock);
  const { neverRan, ...explanation } = explainEnding(context, container, ending);
  // While the crashed run is still the current one, `--previous` would ask for an earlier run, whose log is gone.
  const previous = !state?.terminated;
  const isFailingAgain = probe !== undefined && (probe.isKilling || explanation.reason === 'LivenessProbeFailed');
  const tail = mayBeLogTail(container.spec, ending) ? ending.message : undefined;
  const finding: PodFinding = {
    ...explanation,
    severity: restartsAllContainers(container, ending.exitCode) ? 'slow' : 'stuck',
    container: name,
    hint: neverRan ? describeHint(pod) : logsHint(pod, name, previous),
    ...(explanation.reason === 'LivenessProbeFailed' && { probe: probeText(container.spec.livenessProbe) }),
    ...(explanation.reason === 'StartupProbeFailed' && { probe: probeText(container.spec.startupProbe) }),
    graceKey: `crash ${name}`,
    isCrash: true,
    since: timeOf(pod.status?.conditions?.find(({ type }) => type === 'Ready')?.lastTransitionTime),
    triedAt,
    crashes: [{ pod: pod.metadata.name, count: count + (probe?.isKilling ? 1 : 0), isDown: isDown || isFailingAgain }],
    readLogs: neverRan ? undefined : () => withLogTail(evidence.logs(pod, name, count, previous), tail),
  };
  const changed = changedSince(triedAt, context, container);
  if (!changed) return finding;
  const backOff = isDown ? ', and the kubelet is backing off for up to 5 minutes before the next' : '';
  return {
    ...finding,
    awaitsRetry: true,
    message: `${finding.message}\nThat run began before ${changed} changed${backOff}.`,
    ...(isDown && restartSooner(pod)),
  };
}

/** Whether this exit code is the container's way of asking for the whole pod to restart. */
function restartsAllContainers({ spec }: PodContainer, exitCode: number): boolean {
  const rule = spec.restartPolicyRules?.find(
    ({ exitCodes }) => exitCodes?.operator === 'In' && exitCodes.values?.includes(exitCode),
  );
  return rule?.action === 'RestartAllContainers';
}

/**
 * Names a ConfigMap or Secret that changed too late for the run that began at `startedAt` to have read its new values.
 */
function changedSince(startedAt: number, { pod, evidence }: PodContext, { spec }: PodContainer): string | undefined {
  if (pod.spec?.restartPolicy === 'Never') return undefined;
  const changed = configurationOf(pod, spec).filter(({ kind, name, isMounted }) => {
    const source = evidence.find({ apiVersion: 'v1', kind }, pod.metadata.namespace, name);
    const time = source ? changedAt(source) : 0;
    return time > timeOf(pod.metadata.creationTimestamp) && startedAt <= time + (isMounted ? MOUNT_UPDATE_MS : 0);
  });
  return changed[0] && labelOf(changed[0]);
}

/**
 * Advice to delete the pod, except for a bare pod, which nothing replaces, and a Job's, whose deletion counts as a
 * failure.
 */
function restartSooner(pod: Pod): Partial<Finding> {
  const owner = controllerOf(pod);
  if (!owner || owner.kind === 'Job') return {};
  return { advice: 'To restart it sooner, delete each such pod', hint: hintFor('delete', 'pod', pod.metadata) };
}

/** Reports a liveness probe that is failing in a container that has not crashed yet. */
export function livenessFinding(context: PodContext, container: PodContainer): PodFinding | undefined {
  const { pod, evidence, clock } = context;
  const probe = failingProbe(pod, container, evidence, clock);
  return (
    probe && {
      reason: 'LivenessProbeFailed',
      severity: 'slow',
      container: container.spec.name,
      message: `the kubelet ${probe.isKilling ? 'is killing it' : 'will kill it if this goes on'}: ${withoutPodDetails(probe.message, pod).replace(/:$/, '')}`,
      probe: probeText(container.spec.livenessProbe),
      readLogs: probedLog(context, container),
      advice: "Check the liveness probe's path, port and timing",
      hint: describeHint(pod),
    }
  );
}

/** Attaches the container's log to a finding. If the log is empty, the hint describes the pod instead. */
export function withLogs({ readLogs, ...finding }: PodFinding, pod: Pod | undefined): PodFinding {
  const logs = readLogs?.();
  if (!logs) return finding;
  if (logs.length > 0) return { ...finding, ...explainLogs(finding, logs), logs };
  const { hint, message, advice } = finding;
  return {
    ...finding,
    message: `${message}\nIts log is empty.`,
    advice: advice ?? 'Check its command, arguments and image',
    hint: pod && hint?.verb === 'logs' ? describeHint(pod) : hint,
  };
}
