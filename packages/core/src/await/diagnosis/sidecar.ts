import { isKind, JOB, type Job, POD, type Pod, timeOf } from '../../model/kinds.js';
import { type PodContainer, reportedContainers } from '../../model/pod.js';
import { crashFinding } from './crash.js';
import type { PodContext } from './pod-context.js';
import type { PodFinding } from './pod-finding.js';
import { logsHint } from './pod-hints.js';

/** Containers that work together seldom end in the same second. */
const USUAL_LAG_MS = 10_000;

/**
 * A pod that runs once ends only when all its containers have (kubelet `kubelet_pods.go`), so a proxy among them keeps
 * it open for ever. Nothing tells that from a container that is still at work, so this is `stuck` only once another
 * container has failed for good.
 */
export function sidecarFinding(context: PodContext): PodFinding | undefined {
  const { pod, clock } = context;
  const { workload } = context.rollout;
  if (!isKind(workload, JOB) && !isKind(workload, POD)) return undefined;
  const containers = reportedContainers(pod).filter(({ spec }) =>
    pod.spec?.containers.some(({ name }) => name === spec.name),
  );
  const running = containers.filter(({ status }) => status.state?.running);
  const ended = containers.filter((container) => hasEndedForGood(container, pod));
  if (!running[0] || ended.length === 0 || (pod.spec?.restartPolicy ?? 'Always') === 'Always') return undefined;

  const stillRuns = `the pod stays open while ${namesOf(running)} ${running.length > 1 ? 'run' : 'runs'}`;
  const advice = 'If that is a sidecar, move it to initContainers with restartPolicy: Always';
  const failed = ended.find((container) => exitCodeOf(container) !== 0);
  const crash = failed && crashFinding(context, failed);
  if (!failed || !crash) {
    const endedAt = Math.max(...ended.map(({ status }) => timeOf(status.state?.terminated?.finishedAt)));
    if (!clock.hasReached(endedAt + USUAL_LAG_MS)) return undefined;
    return {
      reason: 'HeldBySidecar',
      severity: 'slow',
      container: running[0].spec.name,
      message: `${namesOf(ended)} ${ended.length > 1 ? 'have' : 'has'} finished, but ${stillRuns}`,
      advice,
      hint: logsHint(pod, running[0].spec.name),
    };
  }
  const cannotSucceed = !isKind(workload, JOB) || !mayYetSucceed(workload);
  return {
    reason: 'HeldBySidecar',
    severity: cannotSucceed ? 'stuck' : 'slow',
    container: failed.spec.name,
    message: `${crash.message}\nIt has failed for good, but ${stillRuns}${isKind(workload, JOB) ? ', and until then the Job does not retry' : ''}.`,
    advice: `${advice}. See why "${failed.spec.name}" failed`,
    hint: crash.hint,
    graceKey: cannotSucceed ? 'failed beside a sidecar' : undefined,
    since: timeOf(failed.status.state?.terminated?.finishedAt),
    readLogs: crash.readLogs,
  };
}

/** A container's own policy and rules outrank the pod's (kubernetes `pkg/api/v1/pod/util.go`). */
function hasEndedForGood(container: PodContainer, pod: Pod): boolean {
  const { spec, status, isService } = container;
  if (!status.state?.terminated || isService || spec.restartPolicyRules?.length) return false;
  return exitCodeOf(container) === 0 || (spec.restartPolicy ?? pod.spec?.restartPolicy) === 'Never';
}

/** A Job retries only once the pod has ended, which a deadline on the pod brings about. A success policy may not need it. */
function mayYetSucceed({ spec, status }: Job): boolean {
  const willRetry = spec?.template.spec?.activeDeadlineSeconds && (status?.failed ?? 0) < (spec.backoffLimit ?? 6);
  return Boolean(willRetry || spec?.successPolicy);
}

function exitCodeOf({ status }: PodContainer): number {
  return status.state?.terminated?.exitCode ?? 0;
}

function namesOf(containers: readonly PodContainer[]): string {
  return containers.map(({ spec }) => `"${spec.name}"`).join(' and ');
}
