import { isKind, JOB, type Job, POD, type Pod, timeOf } from '../../model/kinds.js';
import { type PodContainer, reportedContainers } from '../../model/pod.js';
import { crashFinding } from './crash.js';
import { logsHint, type PodContext, type PodFinding } from './pod-finding.js';

/** Containers that work together seldom end in the same second, so wait this long before blaming one. */
const USUAL_LAG_MS = 10_000;

/**
 * Reports a sidecar that keeps a run-once pod from ending. Such a pod ends only when all of its containers have
 * (kubelet `kubelet_pods.go`), so a proxy among them keeps it running for ever. A sidecar cannot be told from a
 * container that is still working, so the finding is `stuck` only when another container has failed permanently.
 */
export function sidecarFinding(context: PodContext): PodFinding | undefined {
  const { pod, clock } = context;
  const { workload } = context.rollout;
  if (!isKind(workload, JOB) && !isKind(workload, POD)) return undefined;
  const containers = reportedContainers(pod).filter(({ spec }) =>
    pod.spec?.containers.some(({ name }) => name === spec.name),
  );
  const running = containers.filter(({ status }) => status.state?.running);
  const ended = containers.filter((container) => hasEndedPermanently(container, pod));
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
    message: `${crash.message}\nIt has failed and will not restart, but ${stillRuns}${isKind(workload, JOB) ? ', and until then the Job does not retry' : ''}.`,
    advice: `${advice}. See why "${failed.spec.name}" failed`,
    hint: crash.hint,
    graceKey: cannotSucceed ? 'failed beside a sidecar' : undefined,
    since: timeOf(failed.status.state?.terminated?.finishedAt),
    readLogs: crash.readLogs,
  };
}

/**
 * Whether the container has ended and will not restart. Its own policy and rules override the pod's (kubernetes
 * `pkg/api/v1/pod/util.go`).
 */
function hasEndedPermanently(container: PodContainer, pod: Pod): boolean {
  const { spec, status, isService } = container;
  if (!status.state?.terminated || isService || spec.restartPolicyRules?.length) return false;
  return exitCodeOf(container) === 0 || (spec.restartPolicy ?? pod.spec?.restartPolicy) === 'Never';
}

/**
 * Whether the Job can still succeed: a deadline on the pod will end it and allow a retry, or a success policy may not
 * need it.
 */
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
