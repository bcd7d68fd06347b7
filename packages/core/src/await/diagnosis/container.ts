import { latest } from '../../model/events.js';
import type { Finding } from '../../model/finding.js';
import { describe } from '../../model/hint.js';
import { lastSeen, timeOf } from '../../model/kinds.js';
import { isBeingCreated, type PodContainer } from '../../model/pod.js';
import { oneLine } from '../../model/text.js';
import { crashFinding, livenessFinding } from './crash.js';
import { hookFinding } from './hook.js';
import { imageFinding } from './image.js';
import type { PodContext } from './pod-context.js';
import type { PodFinding } from './pod-finding.js';
import { logsHint } from './pod-hints.js';
import { probedLog, probeText } from './probe.js';
import { referenceFinding } from './reference.js';
import { readStartError } from './start-error.js';
import { withoutPod } from './without-pod.js';

/** A wait says nothing of an init container before the second of these. Its log is read again at each. */
const INIT_STAGES_MS = [2000, 30_000, 120_000, 300_000, 540_000];

export function containerFindings(context: PodContext, container: PodContainer): readonly PodFinding[] {
  // What keeps a container from starting now matters more than how it last ended.
  const blocked = imageFinding(context, container) ?? configFinding(context, container);
  if (blocked) return [blocked];
  const ofRuns = [crashFinding(context, container), hookFinding(context, container)].filter(
    (each) => each !== undefined,
  );
  const running = runningFinding(context, container);
  // An earlier crash must not hide a probe that fails now. The log that is shown is the crash's.
  if (ofRuns.length > 0)
    return running?.reason === 'ReadinessProbeFailed' ? [...ofRuns, { ...running, readLogs: undefined }] : ofRuns;
  const other = livenessFinding(context, container) ?? running ?? waitingFinding(context, container);
  return other ? [other] : [];
}

/** The waiting reasons are those of kubelet `kuberuntime/kuberuntime_container.go`. */
function configFinding({ pod, evidence }: PodContext, { status }: PodContainer): Finding | undefined {
  const { reason = '', message } = status.state?.waiting ?? {};
  // Where a failed start counts as a run, it is a crash.
  const isUncounted = reason === 'RunContainerError' && !status.lastState?.terminated;
  if (!/^CreateContainer(Config)?Error$/.test(reason) && !isUncounted) return undefined;
  const text = withoutPod(message, pod);
  const common = { container: status.name, since: timeOf(pod.metadata.creationTimestamp) };
  const reference = referenceFinding(text, pod.metadata.namespace, evidence);
  if (reference) return { ...reference, ...common };
  const { isLasting, ...error } = readStartError(text);
  return { ...error, ...common, severity: isLasting ? 'stuck' : 'slow', hint: describe(pod) };
}

function runningFinding(context: PodContext, probed: PodContainer): PodFinding | undefined {
  const { spec, status, isInit } = probed;
  const { pod, evidence } = context;
  const { name: container, state, ready, started } = status;
  if (!state?.running) return undefined;
  const startedAt = timeOf(state.running.startedAt);
  const common = { severity: 'slow', container, hint: logsHint(pod, container) } as const;
  if (isInit) return initFinding(context, probed, startedAt);
  if (ready) return undefined;
  const probe = started === false ? 'Startup' : 'Readiness';
  // kubelet `prober/prober.go`
  const event = latest(evidence.events(pod).list, /^Unhealthy$/, new RegExp(`^${probe} probe`), container);
  if (!event || lastSeen(event) < startedAt) return undefined;
  return {
    ...common,
    reason: `${probe}ProbeFailed`,
    // The kubelet reports a port name that the container lacks as a number that it cannot parse (`pkg/probe/util.go`).
    message: withoutPod(event.message, pod)
      .replace(/:$/, '')
      .replace(/errored.*strconv.Atoi: parsing ("[^"]*").*/, 'failed: the container has no port named $1'),
    probe: probeText(started === false ? spec.startupProbe : spec.readinessProbe),
    readLogs: probedLog(context, probed),
    advice: 'Check what the probe asks for, and why the container does not give it',
  };
}

function initFinding(
  { pod, evidence, clock }: PodContext,
  { spec, status }: PodContainer,
  startedAt: number,
): PodFinding | undefined {
  const stage = INIT_STAGES_MS.filter((ms) => clock.hasReached(startedAt + ms)).length;
  if (stage < (evidence.isFrugal ? 2 : 1)) return undefined;
  const words = [...(spec.command ?? []), ...(spec.args ?? [])];
  return {
    reason: 'InitContainerRunning',
    severity: 'slow',
    container: status.name,
    message: 'it has not finished',
    commandLine: words.length > 0 ? oneLine(words.join(' '), 400) : undefined,
    advice: 'See what it waits for',
    hint: logsHint(pod, status.name),
    // Crashes count up from 1, so this is never taken for one.
    readLogs: () => evidence.logs(pod, status.name, -stage, false),
  };
}

function waitingFinding({ pod }: PodContext, { status }: PodContainer): Finding | undefined {
  const { reason, message } = status.state?.waiting ?? {};
  if (!reason || isBeingCreated(status)) return undefined;
  return {
    reason: reason === 'PostStartHookError' ? 'HookFailed' : 'PodNotReady',
    severity: 'slow',
    container: status.name,
    message: withoutPod([reason, message].filter(Boolean).join(': '), pod),
    hint: describe(pod),
  };
}
