import type { V1LifecycleHandler, V1Probe } from '@kubernetes/client-node';
import type { Container } from './container.js';
import { describePod } from './host.js';
import { execFailure, execute, type ProbeTarget, probeOutcomes } from './probes.js';
import type { Run } from './run.js';
import { pause } from './time.js';

/** The kubelet learns of a start a little late, so a command that exits at once is never seen running. */
const NOTICE_SECONDS = 0.05;
const MINIMUM_GRACE_SECONDS = 2;
const FOREVER = Number.POSITIVE_INFINITY;

/** Handles a started run until it ends: hooks, probes and termination. Resolves to the postStart hook's failure, if any. */
export async function supervise(container: Container, run: Run, stop: AbortSignal): Promise<string | undefined> {
  const { pod } = container;
  const { spec, machine } = run;
  const startedAt = Date.now();
  const life = new AbortController();
  const { signal } = life;
  const ended = run.ended.then(() => life.abort('exited'));
  const target: ProbeTarget = { spec, machine, podIP: pod.ip, podMachines: () => pod.machines() };
  let killing = false;

  async function runHook({ exec, sleep }: V1LifecycleHandler = {}): Promise<string | undefined> {
    if (sleep) await pause(sleep.seconds, signal);
    if (!exec?.command) return undefined;
    const command = exec.command.join(' ');
    const unrunnable = execFailure(exec.command);
    const { code, output } = unrunnable
      ? { code: 1, output: '' }
      : await execute(exec.command, machine, FOREVER, signal);
    if (code === 0) return undefined;
    const error = unrunnable ?? `command '${command}' exited with ${code ?? 137}: `;
    const where = `for Container "${spec.name}" in Pod "${describePod(pod.object)}"`;
    return `Exec lifecycle hook ([${command}]) ${where} failed - error: ${error}, message: ${JSON.stringify(output)}`;
  }

  async function kill(why: string): Promise<void> {
    if (killing || signal.aborted) return;
    killing = true;
    container.event('Normal', 'Killing', why);
    const expiry = pause(Math.max(pod.graceSeconds(), MINIMUM_GRACE_SECONDS), signal).then(() => run.process?.kill());
    if (await runHook(spec.lifecycle?.preStop)) container.event('Warning', 'FailedPreStopHook', 'PreStopHook failed');
    run.process?.terminate();
    await expiry;
  }

  const probe = (kind: string, settings: V1Probe): AsyncGenerator<boolean> =>
    probeOutcomes(settings, target, startedAt, signal, (message) => {
      container.event('Warning', 'Unhealthy', `${kind} ${message}`);
    });

  async function probeReadiness(settings: V1Probe): Promise<void> {
    for await (const passed of probe('Readiness', settings)) container.setFlags({ ready: passed });
  }

  async function probeAll(): Promise<void> {
    const { startupProbe, readinessProbe, livenessProbe } = spec;
    if (startupProbe) {
      const { value: passed } = await probe('Startup', startupProbe).next();
      if (!passed) return kill(`Container ${spec.name} failed startup probe, will be restarted`);
    }
    container.setFlags({ started: true, ready: !readinessProbe && container.role !== 'init' });
    if (readinessProbe) void probeReadiness(readinessProbe);
    if (!livenessProbe) return;
    for await (const passed of probe('Liveness', livenessProbe)) {
      if (!passed) return kill(`Container ${spec.name} failed liveness probe, will be restarted`);
    }
  }

  const onStop = (): void => void kill(`Stopping container ${spec.name}`);
  stop.addEventListener('abort', onStop);
  container.onImageChange = () => void kill(`Container ${spec.name} definition changed, will be restarted`);

  const hookFailure = await runHook(spec.lifecycle?.postStart);
  if (hookFailure) {
    container.event('Warning', 'FailedPostStartHook', 'PostStartHook failed');
    // A script needs a moment to set its trap.
    await pause(NOTICE_SECONDS, signal);
    await kill('FailedPostStartHook');
  } else if (await pause(NOTICE_SECONDS, signal)) {
    container.setCurrentRun(run);
    void probeAll();
    pod.reportStatus();
  }
  await ended;
  stop.removeEventListener('abort', onStop);
  return hookFailure;
}
