import { openSync } from 'node:fs';
import { isatty, ReadStream } from 'node:tty';
import type { Io } from '../process.js';

export interface Keyboard {
  readonly input: ReadStream;
  close(): void;
}

/** Whether a person is watching stdout on a terminal that can redraw. Some CI runners give their logs a terminal. */
export function isInteractive({ stdout, env }: Io): boolean {
  // This must be ink's rule (the `is-in-ci` package), since ink draws nothing where it finds CI.
  const isCi = [env.CI, env.CONTINUOUS_INTEGRATION].some((value) => value !== undefined && !/^(0|false)$/.test(value));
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
