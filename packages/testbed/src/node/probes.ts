import { randomBytes } from 'node:crypto';
import type { V1Probe } from '@kubernetes/client-node';
import type { ContainerSpec } from './host.js';
import type { Machine } from './machine.js';
import { Process, startFailure } from './process.js';
import { pause } from './time.js';

export interface ProbeTarget {
  readonly spec: ContainerSpec;
  readonly machine: Machine;
  readonly podIP: string;
  /** Every running container of the pod, since they share its ports. */
  podMachines(): readonly Machine[];
}

/** `errored` is a probe that could not be run at all, which counts neither way. */
type ProbeResult = { readonly result: 'passed' } | { readonly result: 'failed' | 'errored'; readonly why: string };

/** Runs a command inside a container. The code is `undefined` if it timed out. */
export async function execute(
  argv: readonly string[],
  machine: Machine,
  timeoutSeconds: number,
  signal: AbortSignal,
): Promise<{ code: number | undefined; output: string }> {
  const output: string[] = [];
  const process = new Process(argv, machine, (text) => output.push(text));
  const done = new AbortController();
  const timeout = pause(timeoutSeconds, AbortSignal.any([signal, done.signal])).then(() => undefined);
  const code = await Promise.race([process.exited, timeout]);
  done.abort();
  process.kill();
  return { code, output: output.join('') };
}

export function execFailure(argv: readonly string[]): string | undefined {
  const failure = startFailure(argv);
  if (!failure) return undefined;
  const exec = `failed to start exec "${randomBytes(32).toString('hex')}": OCI runtime exec failed: exec failed`;
  return `rpc error: code = Unknown desc = failed to exec in container: ${exec}: ${failure}`;
}

async function runProbe(probe: V1Probe, target: ProbeTarget, signal: AbortSignal): Promise<ProbeResult> {
  const { exec, httpGet, tcpSocket, grpc, timeoutSeconds = 1 } = probe;
  if (exec) {
    const argv = exec.command ?? [];
    const failure = execFailure(argv);
    if (failure) return { result: 'errored', why: failure };
    const { code, output } = await execute(argv, target.machine, timeoutSeconds, signal);
    if (code !== undefined) return code === 0 ? { result: 'passed' } : { result: 'failed', why: output };
    return { result: 'failed', why: `command timed out: "${argv.join(' ')}" timed out after ${timeoutSeconds}s` };
  }

  const named = (httpGet ?? tcpSocket ?? grpc)?.port;
  const port = typeof named === 'string' ? target.spec.ports?.find(({ name }) => name === named)?.containerPort : named;
  if (port === undefined) return { result: 'errored', why: `strconv.Atoi: parsing "${named}": invalid syntax` };
  const address = `${target.podIP}:${port}`;
  if (grpc) {
    const why = `timeout: failed to connect service "${address}" within ${timeoutSeconds}s: context deadline exceeded`;
    return { result: 'failed', why };
  }
  const path = httpGet?.path ?? '/';
  const status = target
    .podMachines()
    .map((machine) => machine.request(port, path))
    .find(Boolean);
  if (!status) {
    const refused = `dial tcp ${address}: connect: connection refused`;
    return { result: 'failed', why: httpGet ? `Get "http://${address}${path}": ${refused}` : refused };
  }
  if (tcpSocket || status === 200) return { result: 'passed' };
  return { result: 'failed', why: `HTTP probe failed with statuscode: ${status}` };
}

/** Yields each time a probe's threshold of equal results in a row is met, until the signal aborts. */
export async function* probeOutcomes(
  probe: V1Probe,
  target: ProbeTarget,
  startedAt: number,
  signal: AbortSignal,
  onFailure: (message: string) => void,
): AsyncGenerator<boolean> {
  const { initialDelaySeconds = 0, periodSeconds = 10, successThreshold = 1, failureThreshold = 3 } = probe;
  let last: boolean | undefined;
  let streak = 0;
  let delay = Math.max(0, initialDelaySeconds - (Date.now() - startedAt) / 1000);
  for (; await pause(delay, signal); delay = periodSeconds) {
    const answer = await runProbe(probe, target, signal);
    if (signal.aborted) return;
    if (answer.result === 'errored') {
      onFailure(`probe errored and resulted in unknown state: ${answer.why}`);
      continue;
    }
    if (answer.result === 'failed') onFailure(`probe failed: ${answer.why}`);
    const passed = answer.result === 'passed';
    streak = passed === last ? streak + 1 : 1;
    last = passed;
    if (streak >= (passed ? successThreshold : failureThreshold)) yield passed;
  }
}
