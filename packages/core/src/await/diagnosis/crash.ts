import { changedAt, configurationOf } from '../../model/configuration.js';
import type { Finding } from '../../model/finding.js';
import { describe, hintFor } from '../../model/hint.js';
import { controllerOf, type Pod, timeOf } from '../../model/kinds.js';
import { labelOf } from '../../model/object.js';
import { isBeingCreated, type PodContainer } from '../../model/pod.js';
import { FORGOTTEN_MS, settleMs } from '../../model/uptime.js';
import { failingProbe } from '../readiness/liveness.js';
import { explainEnding, explainLogs, mayBeLogTail, withLogTail } from './ending.js';
import type { PodContext } from './pod-context.js';
import type { PodFinding } from './pod-finding.js';
import { logsHint } from './pod-hints.js';
import { probedLog, probeText } from './probe.js';
import { withoutPod } from './without-pod.js';

/** A mounted value changes at the pod's next sync: a minute by default, and up to half as much again. */
const REMOUNT_MS = 90_000;

/** Goes by how the last run ended, since a crash loop shows as running, terminated and waiting in turn. */
export function crashFinding(context: PodContext, container: PodContainer): PodFinding | undefined {
  const { pod, evidence, clock } = context;
  const { name, state, lastState, restartCount = 0, ready } = container.status;
  const ending = state?.terminated ?? lastState?.terminated;
  if (!ending || (ending.exitCode === 0 && !container.isService)) return undefined;
  // The kubelet makes up this ending for the containers that it stops because another one has asked for a restart.
  if (ending.reason === 'RestartingAllContainers') return undefined;
  // After a node's restart a container waits its turn, and how it last ended is no crash of its own.
  if (isBeingCreated(container.status)) return undefined;
  const isDown = !state?.running;
  const hasRecovered =
    ready && !container.isInit
      ? settleMs(container, clock) === 0
      : clock.hasReached(timeOf(ending.finishedAt) + FORGOTTEN_MS);
  if (!isDown && hasRecovered) return undefined;

  const count = restartCount + (isDown ? 1 : 0);
  const triedAt = timeOf(ending.startedAt) || timeOf(ending.finishedAt);
  // The kubelet restarts a container that it has killed at once, so such a loop is seldom seen down.
  const probe = failingProbe(pod, container, evidence, clock);
  const { neverRan, ...explanation } = explainEnding(context, container, ending);
  // While the crashed run is still the current one, `--previous` names a run that is already gone.
  const previous = !state?.terminated;
  const isFailingAgain = probe !== undefined && (probe.isKilling || explanation.reason === 'LivenessProbeFailed');
  const tail = mayBeLogTail(container.spec, ending) ? ending.message : undefined;
  const finding: PodFinding = {
    ...explanation,
    severity: restartsAllContainers(container, ending.exitCode) ? 'slow' : 'stuck',
    container: name,
    hint: neverRan ? describe(pod) : logsHint(pod, name, previous),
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

/** Such an exit is how the container asks for a new start of its pod. */
function restartsAllContainers({ spec }: PodContainer, exitCode: number): boolean {
  const rule = spec.restartPolicyRules?.find(
    ({ exitCodes }) => exitCodes?.operator === 'In' && exitCodes.values?.includes(exitCode),
  );
  return rule?.action === 'RestartAllContainers';
}

/** The ConfigMap or Secret whose present values the run that began at this time may not have had. */
function changedSince(startedAt: number, { pod, evidence }: PodContext, { spec }: PodContainer): string | undefined {
  if (pod.spec?.restartPolicy === 'Never') return undefined;
  const changed = configurationOf(pod, spec).filter(({ kind, name, isMounted }) => {
    const source = evidence.find({ apiVersion: 'v1', kind }, pod.metadata.namespace, name);
    const time = source ? changedAt(source) : 0;
    return time > timeOf(pod.metadata.creationTimestamp) && startedAt <= time + (isMounted ? REMOUNT_MS : 0);
  });
  return changed[0] && labelOf(changed[0]);
}

/** Nothing replaces a bare pod, and a Job counts a deleted pod as a failed attempt. */
function restartSooner(pod: Pod): Partial<Finding> {
  const owner = controllerOf(pod);
  if (!owner || owner.kind === 'Job') return {};
  return { advice: 'To restart it sooner, delete each such pod', hint: hintFor('delete', 'pod', pod.metadata) };
}

/** A liveness probe that fails now, in a container that has not crashed. */
export function livenessFinding(context: PodContext, container: PodContainer): PodFinding | undefined {
  const { pod, evidence, clock } = context;
  const probe = failingProbe(pod, container, evidence, clock);
  return (
    probe && {
      reason: 'LivenessProbeFailed',
      severity: 'slow',
      container: container.spec.name,
      message: `the kubelet ${probe.isKilling ? 'is restarting it' : 'will restart it if this goes on'}: ${withoutPod(probe.answer, pod).replace(/:$/, '')}`,
      probe: probeText(container.spec.livenessProbe),
      readLogs: probedLog(context, container),
      advice: "Check the liveness probe's path, port and timing",
      hint: describe(pod),
    }
  );
}

/** Attaches the lines of the log. Nobody is sent to one that is empty. */
export function withLogs({ readLogs, ...finding }: PodFinding, pod: Pod | undefined): PodFinding {
  const logs = readLogs?.();
  if (!logs) return finding;
  if (logs.length > 0) return { ...finding, ...explainLogs(finding, logs), logs };
  const { hint, message, advice } = finding;
  return {
    ...finding,
    message: `${message}\nIts log is empty.`,
    advice: advice ?? 'Check its command, arguments and image',
    hint: pod && hint?.verb === 'logs' ? describe(pod) : hint,
  };
}
