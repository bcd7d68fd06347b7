import { stripVTControlCharacters } from 'node:util';
import type { RunEvent } from '@rollout-await/core';
import type { TextContext } from '../../output/object-text.js';
import type { Io } from '../../process.js';
import { type Mounted, mount, sizeOf } from '../terminal/mount.js';
import { divertStderr, onChildProcesses } from '../terminal/sharing.js';
import { widthOf } from '../text.js';
import { themeFor } from '../theme.js';
import { advance, NO_PROGRESS } from './progress.js';
import { ProgressView } from './progress-view.js';

export { loadLayoutEngine } from '../terminal/layout-engine.js';

export interface LiveFrame {
  show(event: RunEvent): void;
  /** Erases the frame. */
  close(): void;
}

const FRAME_MS = 100;
/** In a wider frame it is hard to tell which row a time belongs to. */
const MAX_WIDTH = 130;

/** Draws a run's progress below the terminal's earlier output. What is written to stderr appears above the frame. */
export function liveFrame({ style, namespace, elapsedMs }: TextContext & { elapsedMs(): number }, io: Io): LiveFrame {
  const { stdout, stderr } = io;
  const theme = themeFor(style);
  const writeError = stderr.write.bind(stderr);
  const pending: RunEvent[] = [];
  let progress = NO_PROGRESS;
  let ink: Mounted | undefined;
  let paintedFrame = '';
  let drawnSecond = 0;
  let isChildRunning = false;

  function write(text: string): void {
    paintedFrame = text;
    stdout.write(`\x1b[?2026h${text}\x1b[?2026l`);
  }

  function refresh(): void {
    const second = Math.floor(elapsedMs() / 1000);
    if (isChildRunning || (ink && pending.length === 0 && second === drawnSecond)) return;
    drawnSecond = second;
    progress = advance(progress, pending.splice(0));
    // If the frame cannot be drawn, it is closed, and the run goes on to its report.
    ink ??= mount({ terminal: stdout, theme, write, writeError, onError: close });
    const { width, height } = sizeOf(stdout);
    const size = { width: Math.min(width - 1, MAX_WIDTH), height: height - 2 };
    ink.draw(<ProgressView {...{ progress, namespace, theme, ...size }} elapsedMs={elapsedMs()} />);
  }

  /** The next refresh starts a new frame, wherever the cursor is by then. */
  function abandonFrame(): void {
    ink?.unmount();
    ink = undefined;
    paintedFrame = '';
  }

  function eraseFrame(): void {
    // A terminal that was made narrower has wrapped the frame's lines, and ink does not count the rows that this added.
    // Rows that the wrapping pushed into the scrollback are out of the cursor's reach, and stay.
    const addedRows = stripVTControlCharacters(paintedFrame)
      .split('\n')
      .reduce((sum, line) => sum + Math.max(0, Math.ceil(widthOf(line) / sizeOf(stdout).width) - 1), 0);
    ink?.erase();
    if (addedRows > 0) stdout.write(`\x1b[${addedRows}A\x1b[J`);
    abandonFrame();
  }

  const timer = setInterval(refresh, FRAME_MS).unref();
  const firstRefresh = setImmediate(refresh);
  const stopDiverting = divertStderr(stderr, (text) => (ink ? ink.printError(text) : writeError(text)));
  const stopWatchingChildren = onChildProcesses(
    () => {
      isChildRunning = true;
      eraseFrame();
    },
    () => {
      isChildRunning = false;
    },
  );
  stdout.on('resize', eraseFrame);
  // After Ctrl-Z, the shell has written below the frame, so erasing would hit the shell's lines.
  process.on('SIGCONT', abandonFrame);

  function close(): void {
    clearInterval(timer);
    clearImmediate(firstRefresh);
    stopWatchingChildren();
    stopDiverting();
    stdout.off('resize', eraseFrame);
    process.off('SIGCONT', abandonFrame);
    eraseFrame();
  }

  return { show: (event) => void pending.push(event), close };
}
