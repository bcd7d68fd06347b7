import { fork } from 'node:child_process';
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { TestbedError } from './errors.js';

export interface Program {
  readonly name: string;
  readonly command: string;
  readonly args: readonly string[];
  readonly env?: NodeJS.ProcessEnv;
}

export type SupervisorCommand = { type: 'start'; program: Program } | { type: 'kill'; name: string };
export type ProgramExit = { name: string; how: string };

export interface Supervisor {
  /** Runs a program in the folder, with its output in `NAME.log`. */
  start(program: Program): void;
  kill(name: string): Promise<void>;
  /** Throws if a program has ended without being killed. */
  check(): void;
  /** Ends every program and removes the folder. */
  stop(): Promise<void>;
}

export function startSupervisor(folder: string): Supervisor {
  // Detached, so that a signal to our process group leaves the supervisor alive to clean up.
  const supervisor = fork(new URL('supervisor-main.js', import.meta.url), [folder], {
    detached: true,
    execArgv: [],
    stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
  });
  const expected = new Map<string, () => void>();
  let failure: string | undefined;

  supervisor.on('message', ({ name, how }: ProgramExit) => {
    const resolve = expected.get(name);
    if (expected.delete(name)) resolve?.();
    else failure ??= `${name} ended (${how}):\n${lastLines(join(folder, `${name}.log`))}`;
  });
  const ended = new Promise<void>((resolve) => {
    supervisor.on('exit', (code) => {
      failure ??= 'The testbed has stopped.';
      if (code !== 0 && supervisor.pid) {
        killGroup(supervisor.pid);
        rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
      }
      resolve();
    });
  });
  supervisor.on('error', (error) => {
    failure ??= error.message;
  });

  const check = (): void => {
    if (failure) throw new TestbedError('StartFailed', failure);
  };
  return {
    check,
    start: (program) => void supervisor.send({ type: 'start', program } satisfies SupervisorCommand),
    async kill(name) {
      check();
      supervisor.send({ type: 'kill', name } satisfies SupervisorCommand);
      await Promise.race([ended, new Promise<void>((resolve) => expected.set(name, resolve))]);
    },
    async stop() {
      if (supervisor.connected) supervisor.disconnect();
      await ended;
    },
  };
}

function killGroup(leader: number): void {
  try {
    process.kill(-leader, 'SIGKILL');
  } catch {
    // The group is already empty.
  }
}

export function lastLines(path: string): string {
  try {
    return readFileSync(path, 'utf8').trimEnd().split('\n').slice(-15).join('\n');
  } catch {
    return '(no log)';
  }
}
