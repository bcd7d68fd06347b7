import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createReadStream, readFileSync, statSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Rig } from './rig.js';

export interface Sample {
  readonly ms: number;
  readonly cpuMs: number;
  readonly peakMiB: number;
  readonly requests: number;
  readonly bytes: number;
}

export interface Running {
  readonly done: Promise<Sample & { readonly endedAt: number }>;
  /** Resolves to false if the program ends first. */
  untilOutput(pattern: RegExp): Promise<boolean>;
  /** CPU time and requests since it started. */
  soFar(): Promise<Pick<Sample, 'cpuMs' | 'requests'>>;
  stop(): void;
}

/** For a run so short that the machine's noise is a good part of it. */
export const QUICK_RUNS = 41;
export const SLOW_RUNS = 3;

const MS_PER_TICK = 10;

/** Linux's counts of CPU time: a process's own, and that of the children it has waited for. */
function cpuOf(pid: number | 'self'): { own: number; children: number } {
  const [user = 0, system = 0, childUser = 0, childSystem = 0] = readFileSync(`/proc/${pid}/stat`, 'utf8')
    .replace(/^.*\) /s, '')
    .split(' ')
    .slice(11, 15)
    .map(Number);
  return { own: (user + system) * MS_PER_TICK, children: (childUser + childSystem) * MS_PER_TICK };
}

function peakOf(pid: number): number {
  try {
    return Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1] ?? 0) / 1024;
  } catch {
    return 0;
  }
}

async function requestsSince({ testbed }: Rig, start: number): Promise<number> {
  const lines = (await text(createReadStream(testbed.auditLog, { start }))).split('\n');
  return lines.filter((line) => line !== '' && !/"userAgent":"(testbed|node-fetch)/.test(line)).length;
}

/** Runs one program through the relay. Any other exit code than the expected one fails the benchmark. */
export function start(rig: Rig, [command = '', ...args]: readonly string[], expectedCode = 0): Running {
  const auditStart = statSync(rig.testbed.auditLog, { throwIfNoEntry: false })?.size ?? 0;
  const cpuBefore = cpuOf('self').children;
  const bytesBefore = rig.relay.traffic().received;
  const began = performance.now();
  const child = spawn(command, args, { env: rig.env, stdio: ['ignore', 'pipe', 'pipe'] });
  const pid = child.pid ?? 0;
  let output = '';
  let peakMiB = 0;
  for (const stream of [child.stdout, child.stderr]) {
    stream.on('data', (chunk: Buffer) => {
      output = (output + chunk).slice(-4000);
    });
  }
  const poll = setInterval(() => {
    peakMiB = Math.max(peakMiB, peakOf(pid));
  }, 10);

  async function finish(): Promise<Sample & { endedAt: number }> {
    const [code] = await once(child, 'exit').finally(() => clearInterval(poll));
    const endedAt = performance.now();
    const cpuMs = cpuOf('self').children - cpuBefore;
    if (code !== expectedCode)
      throw new Error(`${command} ${args.join(' ')} exited ${code}, not ${expectedCode}:\n${output}`);
    // What it sent last is still on its way through the relay.
    await sleep(50);
    return {
      ms: endedAt - began,
      endedAt,
      cpuMs,
      peakMiB,
      requests: await requestsSince(rig, auditStart),
      bytes: rig.relay.traffic().received - bytesBefore,
    };
  }

  return {
    done: finish(),
    async untilOutput(pattern) {
      while (!pattern.test(output) && child.exitCode === null) await sleep(20);
      return pattern.test(output);
    },
    soFar: async () => ({ cpuMs: cpuOf(pid).own, requests: await requestsSince(rig, auditStart) }),
    stop: () => child.kill('SIGINT'),
  };
}

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? 0) + (sorted[Math.ceil(middle)] ?? 0)) / 2;
}

/** Alternates between the programs, so that a busy spell affects them all, and returns each one's medians. */
export async function measureAlternately<Name extends string>(
  runs: number,
  contenders: Readonly<Record<Name, (run: number) => Promise<Sample>>>,
): Promise<Record<Name, Sample>> {
  const entries = Object.entries<(run: number) => Promise<Sample>>(contenders).map(([name, measure]) => ({
    name,
    measure,
    samples: [] as Sample[],
  }));
  for (let run = 0; run < runs; run++) for (const { measure, samples } of entries) samples.push(await measure(run));
  const mediansOf = (samples: readonly Sample[]): Sample => {
    const of = (field: keyof Sample): number => median(samples.map((sample) => sample[field]));
    return { ms: of('ms'), cpuMs: of('cpuMs'), peakMiB: of('peakMiB'), requests: of('requests'), bytes: of('bytes') };
  };
  return Object.fromEntries(entries.map(({ name, samples }) => [name, mediansOf(samples)])) as Record<Name, Sample>;
}
