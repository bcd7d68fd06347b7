// Runs the user's command as if it had been started directly: in our process group, with our input and terminal.

import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { isatty } from 'node:tty';
import { InputError } from '@rollout-await/core';
import type { Io } from './process.js';

interface ChildOptions {
  /** Which of our streams gets its standard output. */
  readonly stdout: 'stdout' | 'stderr';
  /** When this aborts, the command gets one SIGINT. */
  readonly interruption: AbortSignal;
}

/** Rejects with an `exitCode` if the command fails. Its words may hold a secret, so no error repeats them. */
export async function runChild(
  program: string,
  args: readonly string[],
  { stdout, interruption }: ChildOptions,
  io: Io,
): Promise<void> {
  let probe = startSignalProbe();
  let received: NodeJS.Signals | undefined;
  const restoreSignals = io.divertSignals((name) => {
    received ??= name;
    const usedProbe = probe;
    probe = startSignalProbe();
    void usedProbe.wasSignalled().then((wasSentToGroup) => (wasSentToGroup && !hasOwnGroup(child)) || child.kill(name));
  });
  const child = spawn(program, args, { stdio: [0, stdout === 'stdout' ? 1 : 2, 2], env: io.env });
  // Terraform stops at a second SIGINT without saving its state.
  interruption.addEventListener('abort', () => received || child.kill('SIGINT'));
  const [code, signal] = (await once(child, 'exit')
    .catch((error: NodeJS.ErrnoException) => {
      const fault = error.code === 'ENOENT' ? 'was not found' : `cannot be started (${error.code})`;
      throw new InputError(
        `the program after -- ${fault}. Check its name and PATH. No shell reads the command, so for a pipe or a variable, use sh -c or env.`,
      );
    })
    .finally(() => {
      probe.stop();
      restoreSignals();
    })) as [number | null, NodeJS.Signals];
  if (received) io.interrupt(received);
  // 130 would say that the user has interrupted it.
  const exitCode = code ?? (interruption.aborted && !received ? 1 : 128 + constants.signals[signal]);
  if (exitCode !== 0) throw Object.assign(new Error(), { exitCode });
}

/** Some programs, such as `timeout`, leave our process group, and a Ctrl-C then misses them. */
function hasOwnGroup({ pid }: ChildProcess): boolean {
  try {
    return pid !== undefined && process.platform !== 'win32' && process.kill(-pid, 0);
  } catch {
    return false;
  }
}

interface SignalProbe {
  /** Ends the probe, so it can be called only once. */
  wasSignalled(): Promise<boolean>;
  stop(): void;
}

/**
 * A terminal, and some CI runners, signal the whole process group, and then the command must not get the signal again
 * from us. Others signal us alone. Node does not say which happened, but an idle `cat` in the same group shows it: it
 * has died of the signal, or else exits with 0 when its input is closed. Where there is no `cat`, we assume that the group
 * was signalled if there is a terminal.
 */
function startSignalProbe(): SignalProbe {
  // A Windows console gives Ctrl-C to every process, and `kill` would end the command at once.
  if (process.platform === 'win32') return { wasSignalled: async () => true, stop() {} };
  const cat = spawn('cat', { stdio: ['pipe', 'ignore', 'ignore'], env: { PATH: '/usr/bin:/bin' } });
  const wasSignalled = once(cat, 'exit').then(
    ([, signal]) => signal !== null,
    () => [0, 1, 2].some(isatty),
  );
  const stop = (): void => void cat.stdin?.destroy();
  return {
    stop,
    wasSignalled() {
      stop();
      return wasSignalled;
    },
  };
}
