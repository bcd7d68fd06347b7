import { PassThrough } from 'node:stream';
import type { ReactElement } from 'react';
import type { Keyboard } from '../../output/terminal.js';
import type { Io } from '../../process.js';
import type { Theme } from '../theme.js';
import { mount, sizeOf } from './mount.js';
import { divertStderr, onChildProcesses } from './sharing.js';

// These switch the alternate screen, the cursor, and wrapping at the right margin.
const ENTER = '\x1b[?1049h\x1b[?25l\x1b[?7l';
const LEAVE = '\x1b[?7h\x1b[?25h\x1b[?1049l';
const CLEAR = '\x1b[H\x1b[J';
const MAX_HELD_WRITES = 1000;

export interface AlternateScreen {
  /** The element must be exactly as tall as the terminal. */
  draw(element: ReactElement): void;
  /** Does what Ctrl-Z would. */
  suspend(): void;
  /** Asks the terminal to put this on the clipboard, which works over SSH too. */
  copy(text: string): void;
  /** Restores the terminal. */
  close(): void;
}

/** Runs ink on the terminal's alternate screen. What is written to stderr is held back until the screen closes. */
export function openAlternateScreen(
  { stdout, stderr }: Io,
  keyboard: Keyboard,
  theme: Theme,
  onError: (error: unknown) => void,
): AlternateScreen {
  const { input } = keyboard;
  const ignore = (): void => undefined;
  // ink reads a copy of the keyboard, so that the real one can be lent to a credential plugin while ink stays mounted.
  const keys = Object.assign(new PassThrough(), { isTTY: true, setRawMode: ignore, ref: ignore, unref: ignore });
  const heldErrors: string[] = [];
  let isShown = false;
  let paintedSize = sizeOf(stdout);

  const ink = mount({
    terminal: stdout,
    theme,
    stdin: keys as unknown as NodeJS.ReadStream,
    incrementalRendering: true,
    write(text) {
      // A newline after the last row would scroll the screen. Mode 2026 makes the terminal show the frame all at once.
      if (isShown) stdout.write(`\x1b[?2026h${text.replace(/\n$/, '')}\x1b[?2026l`);
    },
    onRender() {
      // A resized terminal has moved its lines, so ink's idea of which ones have changed is wrong.
      const size = sizeOf(stdout);
      if (size.width !== paintedSize.width || size.height !== paintedSize.height) queueMicrotask(repaint);
      paintedSize = size;
    },
    onError,
  });

  function repaint(): void {
    ink.print(CLEAR);
  }

  function enter(): void {
    isShown = true;
    input.setRawMode(true).resume();
    stdout.write(ENTER + CLEAR);
    repaint();
  }

  function leave(): void {
    if (!isShown) return;
    isShown = false;
    stdout.write(LEAVE);
    input.setRawMode(false).pause();
  }

  const stopWatchingChildren = onChildProcesses(leave, enter);
  const stopDiverting = divertStderr(stderr, (text) => {
    if (heldErrors.push(text) > MAX_HELD_WRITES) heldErrors.shift();
  });

  function close(): void {
    process.off('exit', close);
    stopWatchingChildren();
    stopDiverting();
    leave();
    keyboard.close();
    stderr.write(heldErrors.splice(0).join(''));
    ink.unmount();
  }

  // This listener runs first, so that a crash's message is printed on the restored screen.
  process.prependListener('exit', close);
  // A terminal that has hung up fails every call, and SIGHUP ends the run.
  input.on('error', ignore).on('data', (chunk) => keys.write(chunk));
  enter();

  return {
    draw: ink.draw,
    close,
    copy: (text) => void stdout.write(`\x1b]52;c;${Buffer.from(text).toString('base64')}\x07`),
    suspend() {
      if (process.platform === 'win32') return;
      leave();
      process.kill(process.pid, 'SIGTSTP');
      enter();
    },
  };
}
