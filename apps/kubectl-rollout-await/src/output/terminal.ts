import { openSync } from 'node:fs';
import { isatty, ReadStream } from 'node:tty';
import type { Observation } from '@rollout-await/core/internal';
import type { Io } from '../process.js';

export interface Keyboard {
  readonly input: ReadStream;
  close(): void;
}

/** Whether a person is watching stdout on a terminal that can redraw. Some CI runners give their logs a terminal. */
export function isInteractive({ stdout, env }: Io): boolean {
  const isCi = Boolean(env.CI) && !/^(0|false)$/i.test(env.CI ?? '');
  return stdout.isTTY === true && env.TERM !== 'dumb' && !isCi;
}

/** The user's keys, even while stdin carries manifests. `undefined` if there is no terminal. */
export function openKeyboard(): Keyboard | undefined {
  if (isatty(0)) return { input: process.stdin, close: () => void process.stdin.pause() };
  try {
    const input = new ReadStream(openSync(process.platform === 'win32' ? '\\\\.\\CONIN$' : '/dev/tty', 'r+'));
    return { input, close: () => void input.destroy() };
  } catch {
    return undefined;
  }
}

/** Shows the run that it starts, and resolves to the exit code. */
export type FullScreen = (observe: (signal: AbortSignal) => Observation) => Promise<number>;

/** Loads the full-screen view, if there is a terminal for it. */
export async function fullScreenFor(io: Io): Promise<FullScreen | undefined> {
  const keyboard = isInteractive(io) && openKeyboard();
  if (!keyboard) return undefined;
  const { fullScreen } = await import('../tui/screen/full-screen.js');
  return (observe) => fullScreen(observe, keyboard, io);
}
