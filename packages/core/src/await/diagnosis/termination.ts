import type { V1ContainerStateTerminated } from '@kubernetes/client-node';
import { latestEvent } from '../../model/events.js';
import type { Finding } from '../../model/finding.js';
import { lastSeen, type Pod, timeOf } from '../../model/kinds.js';
import type { Raw } from '../../model/object.js';
import type { PodContainer } from '../../model/pod.js';
import type { Container, ContainerStatus } from '../../model/slim-pod.js';
import { oneLine } from '../../model/text.js';
import { type PodContext, withoutPodDetails } from './pod-finding.js';
import { readStartError, WRONG_ARCHITECTURE } from './start-error.js';

type Termination = Raw<V1ContainerStateTerminated>;
type Explanation = Pick<Finding, 'reason' | 'message' | 'advice'> & { readonly neverRan?: boolean };

const SIGNALS: Readonly<Record<number, string>> = {
  1: 'HUP',
  2: 'INT',
  4: 'ILL',
  6: 'ABRT',
  7: 'BUS',
  8: 'FPE',
  9: 'KILL',
  11: 'SEGV',
  13: 'PIPE',
  15: 'TERM',
};

/** Explains why a run of a container ended. */
export function explainEnding(
  context: PodContext,
  { spec, status, isService }: PodContainer,
  ending: Termination,
): Explanation {
  // containerd `internal/cri/server/helpers.go`; `ContainerCannotRun` comes with Docker.
  if (ending.reason === 'OOMKilled') return outOfMemory(context.pod, spec, status);
  if (ending.reason === 'StartError' || ending.reason === 'ContainerCannotRun') {
    const { reason, message, advice } = readStartError(withoutPodDetails(ending.message, context.pod));
    return { reason, message, advice, neverRan: true };
  }

  // The events come from kubelet `kuberuntime/kuberuntime_{manager,container}.go` and `prober/prober.go`. An event
  // explains this crash only if it was seen during the run that crashed.
  const during = (reason: RegExp, message?: RegExp, beforeEndMs = Number.POSITIVE_INFINITY): string | undefined => {
    const event = latestEvent(context.evidence.events(context.pod, 'all').list, reason, message, spec.name);
    const earliest = Math.max(timeOf(ending.startedAt), timeOf(ending.finishedAt) - beforeEndMs);
    return event && lastSeen(event) >= earliest ? withoutPodDetails(event.message, context.pod) : undefined;
  };
  const { waiting } = status.state ?? {};
  const hook =
    waiting?.reason === 'PostStartHookError'
      ? withoutPodDetails(waiting.message, context.pod)
      : during(/^FailedPostStartHook$/);
  if (hook) return { reason: 'HookFailed', message: hook, advice: 'Check its postStart hook' };

  const wasStopped = [0, 137, 143].includes(ending.exitCode);
  for (const [probe, reason] of [
    ['Liveness', 'LivenessProbeFailed'],
    ['Startup', 'StartupProbeFailed'],
  ] as const) {
    const kill = during(/^Killing$/, new RegExp(`failed ${probe} probe`, 'i'));
    const probeFailure = during(/^Unhealthy$/, new RegExp(`^${probe} probe`), kill ? undefined : 60_000);
    if (!kill && !(probeFailure && wasStopped)) continue;
    const message = `killed by the kubelet: ${(probeFailure ?? kill ?? '').replace(/:$/, '')}`;
    return { reason, message, advice: `Check the ${probe.toLowerCase()} probe's path, port and timing` };
  }
  const own = mayBeLogTail(spec, ending) ? { ...ending, message: undefined } : ending;
  if (!spec.livenessProbe || !wasStopped) return explainExit(own, isService);
  // A probe may still be the cause: the kubelet's events are throttled in a long loop, and the user may not be able to
  // read them.
  const { message } = explainExit(own, false);
  const advice = "Check the liveness probe's path, port and timing";
  return latestEvent(context.evidence.events(context.pod, 'all').list, /^Killing$/, /failed liveness probe/, spec.name)
    ? { reason: 'LivenessProbeFailed', message: `${message}, and its liveness probe has killed it before`, advice }
    : { reason: 'CrashLoop', message, advice: `${advice}, and whether its process ends by itself` };
}

/**
 * Whether the termination message may be the end of the log. With FallbackToLogsOnError, the kubelet uses the log
 * unless the container wrote a message (`kuberuntime_container.go`).
 */
export function mayBeLogTail({ terminationMessagePolicy }: Container, { exitCode, reason }: Termination): boolean {
  const hasRun = reason !== 'StartError' && reason !== 'ContainerCannotRun';
  return terminationMessagePolicy === 'FallbackToLogsOnError' && exitCode !== 0 && hasRun;
}

/**
 * The most that the kubelet copies from a log (`kubelet/container/runtime.go`). It cuts off the start, even mid-line.
 */
const MAX_TAIL_BYTES = 2048;

/** Appends the lines of the termination message to the log, unless the log already has them. */
export function withLogTail(log: readonly string[] | undefined, message = ''): readonly string[] | undefined {
  const all = message.trimEnd().split(/\r?\n/).filter(Boolean);
  const lines = all.slice(new TextEncoder().encode(message).length >= MAX_TAIL_BYTES ? 1 : 0);
  const last = lines.at(-1)?.slice(0, 200);
  return last === undefined || log?.some((line) => line.startsWith(last)) ? log : [...(log ?? []), ...lines];
}

/** Explains an OOM kill. A pod may also have a limit that its containers share (kubernetes/api `core/v1/types.go`). */
function outOfMemory(pod: Pod, container: Container, status: ContainerStatus): Explanation {
  // After an in-place resize, only the status has the limit that is in force.
  const own = container.resources?.limits?.memory && (status.resources ?? container.resources).limits?.memory;
  const shared = pod.spec?.resources?.limits?.memory;
  const limits = [own && `its memory limit of ${own}`, shared && `its pod's memory limit of ${shared}`].filter(Boolean);
  const message =
    limits.length > 0
      ? `killed at ${limits.join(' or ')}`
      : 'killed as the node ran out of memory; it has no memory limit';
  const advice = `Give ${shared && !own ? 'the pod' : 'it'} more memory, or see what uses it`;
  return { reason: 'OOMKilled', message, advice };
}

function explainExit({ exitCode, signal, message: terminationMessage }: Termination, isService: boolean): Explanation {
  const signalName = SIGNALS[signal || exitCode - 128];
  const detail = terminationMessage ? `: ${oneLine(terminationMessage, 300)}` : '';
  const message = `exits with code ${exitCode}${signalName ? ` (SIG${signalName})` : ''}${detail}`;
  if (exitCode === 127) return { reason: 'CommandNotFound', message, advice: 'Check the command that it runs' };
  if (exitCode === 0 && isService) {
    return {
      reason: 'CrashLoop',
      message: `${message}, but must keep running`,
      advice: 'Keep its process in the foreground, or make it a Job',
    };
  }
  return { reason: 'CrashLoop', message };
}

/**
 * Recognises a failure of the runtime's final exec, which appears only in the container's log, as its only line (runc
 * `internal/linux/linux.go`, crun `src/libcrun/container.c`).
 */
export function explainLogs({ reason }: Finding, logs: readonly string[]): Partial<Explanation> | undefined {
  const [line = ''] = logs;
  if (reason !== 'CrashLoop' || logs.length !== 1) return undefined;
  if (/\bexec .*exec format error/i.test(line)) return WRONG_ARCHITECTURE;
  if (!/^exec \S+: no such file or directory|exec container process \(missing dynamic library/.test(line))
    return undefined;
  return {
    reason: 'CommandNotFound',
    advice:
      'The command exists, but its interpreter or loader does not: check its #! line and line endings, or its C library',
  };
}
