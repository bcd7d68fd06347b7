import type { V1ContainerStateTerminated } from '@kubernetes/client-node';
import type { Finding } from '../model/finding.js';
import { lastSeen, timeOf } from '../model/kinds.js';
import type { Raw } from '../model/object.js';
import { type PodContainer, settleMs } from '../model/pod.js';
import { oneLine } from '../model/text.js';
import { describePod, latest, logsCommand, type Subject, withoutPod } from './subject.js';

type Ending = Raw<V1ContainerStateTerminated>;
type Explanation = Pick<Finding, 'reason' | 'message' | 'advice'> & { readonly neverRan?: boolean };

export interface CrashFinding extends Finding {
  /** Logs are read for one pod of each cause, so they are asked for only after grouping. */
  readonly readLogs?: () => readonly string[] | undefined;
}

/** The kubelet forgets its back-off after ten minutes, and so do we. */
const FORGOTTEN_MS = 600_000;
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

/** Goes by how the last run ended, since a crash loop shows as running, terminated and waiting in turn. */
export function crashFinding(subject: Subject, container: PodContainer): CrashFinding | undefined {
  const { pod, evidence, clock } = subject;
  const { name, state, lastState, restartCount = 0, ready } = container.status;
  const ending = state?.terminated ?? lastState?.terminated;
  if (!ending || (ending.exitCode === 0 && !container.isService)) return undefined;
  // After a node's restart a container waits its turn, and how it last ended is no crash of its own.
  if (/^(ContainerCreating|PodInitializing)$/.test(state?.waiting?.reason ?? '')) return undefined;
  const isDown = !state?.running;
  const hasRecovered =
    ready && !container.isInit
      ? settleMs(container, clock) === 0
      : clock.hasReached(timeOf(ending.finishedAt) + FORGOTTEN_MS);
  if (!isDown && hasRecovered) return undefined;

  const count = restartCount + (isDown ? 1 : 0);
  const { neverRan, ...explanation } = explain(subject, container, ending);
  // While the crashed run is still the current one, `--previous` names a run that is already gone.
  const previous = !state?.terminated;
  return {
    ...explanation,
    severity: 'stuck',
    container: name,
    hint: neverRan ? describePod(pod) : logsCommand(pod, name, previous),
    clock: `crash ${name}`,
    since: timeOf(pod.status?.conditions?.find(({ type }) => type === 'Ready')?.lastTransitionTime),
    crashes: [{ pod: pod.metadata.name, count, isDown }],
    readLogs: neverRan ? undefined : () => evidence.logs(pod, name, count, previous),
  };
}

function explain(subject: Subject, { spec, status, isService }: PodContainer, ending: Ending): Explanation {
  if (ending.reason === 'OOMKilled') {
    const limit = spec.resources?.limits?.memory;
    const message = limit
      ? `killed at its memory limit of ${limit}`
      : 'killed as the node ran out of memory; it has no memory limit';
    return { reason: 'OOMKilled', message, advice: 'Give it more memory, or see what uses it' };
  }
  if (ending.reason === 'StartError' || ending.reason === 'ContainerCannotRun')
    return startError(withoutPod(ending.message, subject.pod));

  // An event explains this crash only if it came during the run that crashed.
  const during = (reason: RegExp, message?: RegExp, beforeEndMs = Number.POSITIVE_INFINITY): string | undefined => {
    const event = latest(subject.evidence.allEvents(subject.pod), reason, message, spec.name);
    const earliest = Math.max(timeOf(ending.startedAt), timeOf(ending.finishedAt) - beforeEndMs);
    return event && lastSeen(event) >= earliest ? withoutPod(event.message, subject.pod) : undefined;
  };
  const { waiting } = status.state ?? {};
  const hook =
    waiting?.reason === 'PostStartHookError'
      ? withoutPod(waiting.message, subject.pod)
      : during(/^FailedPostStartHook$/);
  if (hook) return { reason: 'HookFailed', message: hook, advice: 'Check its postStart hook' };

  const wasStopped = [0, 137, 143].includes(ending.exitCode);
  for (const [probe, reason] of [
    ['Liveness', 'LivenessProbeFailed'],
    ['Startup', 'StartupProbeFailed'],
  ] as const) {
    const kill = during(/^Killing$/, new RegExp(`failed ${probe} probe`, 'i'));
    const answer = during(/^Unhealthy$/, new RegExp(`^${probe} probe`), kill ? undefined : 60_000);
    if (!kill && !(answer && wasStopped)) continue;
    const message = `restarted by the kubelet: ${(answer ?? kill ?? '').replace(/:$/, '')}`;
    return { reason, message, advice: `Check the ${probe.toLowerCase()} probe's path, port and timing` };
  }
  return exit(ending, isService);
}

function startError(text: string): Explanation {
  const message = text
    .replace(/^.*(unable to start container process|starting container process caused):? /, '')
    .replace(/: unknown$/, '');
  if (/exec format error/.test(message)) return { ...WRONG_ARCHITECTURE, message, neverRan: true };
  if (/exec: .*(not found|no such file)|executable file .*not found/.test(message)) {
    return {
      reason: 'CommandNotFound',
      message,
      advice: "Check the container's command against the image",
      neverRan: true,
    };
  }
  return { reason: 'StartError', message, neverRan: true };
}

const WRONG_ARCHITECTURE = { reason: 'WrongArchitecture', advice: "Build the image for the node's platform" } as const;

function exit({ exitCode, signal, message: lastWords }: Ending, isService: boolean): Explanation {
  const signalName = SIGNALS[signal || exitCode - 128];
  const said = lastWords ? `: ${oneLine(lastWords, 300)}` : '';
  const message = `exits with code ${exitCode}${signalName ? ` (SIG${signalName})` : ''}${said}`;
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

/** Attaches the crashed run's last lines. A binary for another platform shows nowhere else. */
export function withLogs({ readLogs, ...finding }: CrashFinding): Finding {
  const logs = readLogs?.();
  if (!logs?.length) return finding;
  const isForeign =
    finding.reason === 'CrashLoop' && logs.length === 1 && /\bexec .*exec format error/.test(logs[0] ?? '');
  return { ...finding, ...(isForeign && WRONG_ARCHITECTURE), logs };
}
