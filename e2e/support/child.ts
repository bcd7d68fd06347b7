import { spawn } from 'node:child_process';
import { constants } from 'node:os';
import { until } from './until.js';

export interface RunOptions {
  /** Written to stdin: text as it is, objects as a stream of documents. */
  readonly input?: string | Uint8Array | readonly object[];
  /** Added to the environment. `undefined` removes a variable. */
  readonly env?: NodeJS.ProcessEnv;
  readonly cwd?: string;
}

export interface Result {
  /** As a shell gives it: 128 plus the signal's number if one killed it. */
  readonly code: number;
  readonly stdout: string;
  readonly stderr: string;
  readonly durationMs: number;
}

export interface Running<Outcome = Result> {
  readonly result: Promise<Outcome>;
  /** Both streams so far, in the order they arrived. */
  output(): string;
  isRunning(): boolean;
  /** Resolves to the output once it matches, and rejects if the program ends first. */
  untilOutput(pattern: string | RegExp): Promise<string>;
  signal(name: NodeJS.Signals): void;
  /** Stops reading, as `| head` does. */
  closeStdout(): void;
}

export function documents(objects: readonly object[]): string {
  return objects.map((object) => JSON.stringify(object)).join('\n---\n');
}

export function startChild(command: string, args: readonly string[], { input = '', env, cwd }: RunOptions): Running {
  const began = performance.now();
  const child = spawn(command, args, { env, cwd });
  const seen = { stdout: '', stderr: '', both: '' };
  let running = true;
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].setEncoding('utf8').on('data', (text: string) => {
      seen[name] += text;
      seen.both += text;
    });
  }
  // A program may end without reading its input.
  child.stdin.on('error', () => {});
  child.stdin.end(typeof input === 'string' || input instanceof Uint8Array ? input : documents(input));

  const result = new Promise<Result>((resolve) => {
    // A shell's code for a command that cannot be run.
    child.on('error', (error) => resolve({ code: 127, stdout: '', stderr: error.message, durationMs: 0 }));
    child.on('close', (code, signal) => {
      running = false;
      const { stdout, stderr } = seen;
      const durationMs = performance.now() - began;
      resolve({ code: code ?? 128 + constants.signals[signal ?? 'SIGKILL'], stdout, stderr, durationMs });
    });
  });

  return {
    result,
    output: () => seen.both,
    isRunning: () => running,
    async untilOutput(pattern) {
      const describe = (): string => `${pattern} in:\n${seen.both}`;
      const matches = (): boolean =>
        typeof pattern === 'string' ? seen.both.includes(pattern) : seen.both.search(pattern) >= 0;
      await until(() => matches() || !running, { describe });
      if (!matches()) throw new Error(`It ended (${(await result).code}) without ${describe()}`);
      return seen.both;
    },
    signal: (name) => void child.kill(name),
    closeStdout: () => void child.stdout.destroy(),
  };
}
