import { latestEvent } from '../../model/events.js';
import type { Finding } from '../../model/finding.js';
import { describeHint } from '../../model/hint.js';
import { containersOf, lastSeen, timeOf } from '../../model/kinds.js';
import { isBeingCreated, type PodContainer } from '../../model/pod.js';
import { oneLine } from '../../model/text.js';
import { crashFinding, livenessFinding } from './crash.js';
import { imageFinding } from './image.js';
import { logsHint, type PodContext, type PodFinding, withoutPodDetails } from './pod-finding.js';
import { probedLog, probeText } from './probe.js';
import { referenceFinding } from './reference.js';
import { readStartError } from './start-error.js';

/**
 * The ages at which a running init container's log is read again. It is reported from the first, or in a wait the
 * second.
 */
const INIT_STAGES_MS = [2000, 30_000, 120_000, 300_000, 540_000];

/** What is wrong with one container: why it cannot start, how it crashed, or which probe it fails. */
export function containerFindings(context: PodContext, container: PodContainer): readonly PodFinding[] {
  // What stops a container from starting now matters more than how its last run ended.
  const blocked = imageFinding(context, container) ?? configFinding(context, container);
  if (blocked) return [blocked];
  const runFindings = [crashFinding(context, container), hookFinding(context, container)].filter(
    (each) => each !== undefined,
  );
  const running = runningFinding(context, container);
  // An earlier crash must not hide a probe that is failing now. Only the crash's log is shown.
  if (runFindings.length > 0)
    return running?.reason === 'ReadinessProbeFailed'
      ? [...runFindings, { ...running, readLogs: undefined }]
      : runFindings;
  const other = livenessFinding(context, container) ?? running ?? waitingFinding(context, container);
  return other ? [other] : [];
}

/**
 * Explains a container that cannot be created. The waiting reasons are from kubelet
 * `kuberuntime/kuberuntime_container.go`.
 */
function configFinding({ pod, evidence }: PodContext, { status }: PodContainer): Finding | undefined {
  const { reason = '', message } = status.state?.waiting ?? {};
  // If the failed start was recorded as a terminated run, `crashFinding` reports it.
  const isUncounted = reason === 'RunContainerError' && !status.lastState?.terminated;
  if (!/^CreateContainer(Config)?Error$/.test(reason) && !isUncounted) return undefined;
  const text = withoutPodDetails(message, pod);
  const common = { container: status.name, since: timeOf(pod.metadata.creationTimestamp) };
  const reference = referenceFinding(text, pod.metadata.namespace, evidence);
  if (reference) return { ...reference, ...common };
  const { isPermanent, ...error } = readStartError(text);
  return { ...error, ...common, severity: isPermanent ? 'stuck' : 'slow', hint: describeHint(pod) };
}

/** Explains a container that runs but is not ready, or an init container that has not finished. */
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
  const event = latestEvent(evidence.events(pod).list, /^Unhealthy$/, new RegExp(`^${probe} probe`), container);
  if (!event || lastSeen(event) < startedAt) return undefined;
  return {
    ...common,
    reason: `${probe}ProbeFailed`,
    // If the container has no port of that name, the kubelet reports a number that it cannot parse
    // (`pkg/probe/util.go`).
    message: withoutPodDetails(event.message, pod)
      .replace(/:$/, '')
      .replace(/errored.*strconv.Atoi: parsing ("[^"]*").*/, 'failed: the container has no port named $1'),
    probe: probeText(started === false ? spec.startupProbe : spec.readinessProbe),
    readLogs: probedLog(context, probed),
    advice: 'Check what the probe asks for, and why the container fails it',
  };
}

function initFinding(
  { pod, evidence, clock }: PodContext,
  { spec, status }: PodContainer,
  startedAt: number,
): PodFinding | undefined {
  const stage = INIT_STAGES_MS.filter((ms) => clock.hasReached(startedAt + ms)).length;
  if (stage < (evidence.limitsReads ? 2 : 1)) return undefined;
  const words = [...(spec.command ?? []), ...(spec.args ?? [])];
  return {
    reason: 'InitContainerRunning',
    severity: 'slow',
    container: status.name,
    message: 'it has not finished',
    commandLine: words.length > 0 ? oneLine(words.join(' '), 400) : undefined,
    advice: 'See what it waits for',
    hint: logsHint(pod, status.name),
    // Crashed runs are numbered from 1, so a negative run number cannot clash with them.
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
    message: withoutPodDetails([reason, message].filter(Boolean).join(': '), pod),
    hint: describeHint(pod),
  };
}

const SLOW_HOOK_MS = 10_000;
/** Hooks often wait briefly for a proxy, so a pod's Normal events are read only after this long. */
const USUAL_HOOK_MS = 30_000;

/**
 * Reports a postStart hook that has not returned. Such a hook has no time limit, and the kubelet writes no status until
 * it returns (`kuberuntime/kuberuntime_container.go`). The only sign is a Started event that the status does not
 * reflect.
 */
function hookFinding({ pod, evidence, clock }: PodContext, { spec, status }: PodContainer): Finding | undefined {
  if (!spec.lifecycle?.postStart || status.state?.running) return undefined;
  const isOverdue = clock.hasReached(timeOf(pod.metadata.creationTimestamp) + USUAL_HOOK_MS);
  const events = evidence.events(pod, isOverdue ? 'all' : 'usual').list;
  const start = latestEvent(events, /^Started$/, undefined, spec.name);
  const ending = status.state?.terminated ?? status.lastState?.terminated;
  const knownRuns = ending ? status.restartCount + 1 : 0;
  if (!start || (start.count ?? 1) <= knownRuns) return undefined;

  const since = events.filter((event) => lastSeen(event) >= lastSeen(start));
  const names = containersOf(pod).map(({ name }) => name);
  // Containers start one after another, so an event about a later container means that this hook has returned.
  const hasMovedOn = names
    .slice(names.indexOf(spec.name) + 1)
    .some((name) => latestEvent(since, /^(Pulling|Pulled|Created|Started)$/, undefined, name));
  if (hasMovedOn || latestEvent(since, /^(FailedPostStartHook|Killing)$/, undefined, spec.name)) return undefined;
  if (!clock.hasReached(lastSeen(start) + SLOW_HOOK_MS)) return undefined;
  return {
    reason: 'HookRunning',
    severity: 'slow',
    container: spec.name,
    message: 'it has started, but its postStart hook has not returned, and the pod waits for that',
    advice: 'Make the hook end, or move the waiting into a startupProbe',
    hint: describeHint(pod),
  };
}
