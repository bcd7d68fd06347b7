import { stripVTControlCharacters } from 'node:util';
import type { Io } from '../../process.js';
import { widthOf } from '../text.js';
import { type Surface, sizeOf } from './mount.js';
import { divertStderr } from './sharing.js';

/** A frame at the foot of the scrollback. What goes to stderr appears above it. It changes no terminal mode. */
export function inlineSurface({ stdout, stderr }: Io): Surface & { erase(): void } {
  let shown: readonly string[] = [];
  let isClosed = false;

  function replace(lines: readonly string[]): void {
    // A terminal that has been made narrower has wrapped the frame.
    const { width } = sizeOf(stdout);
    const rowsOf = (line: string): number => Math.ceil(widthOf(stripVTControlCharacters(line)) / width) || 1;
    const rows = shown.reduce((sum, line) => sum + rowsOf(line), 0);
    const up = rows > 0 ? `\r\x1b[${rows}A` : '';
    stdout.write(`${up}${lines.map((line) => `\x1b[2K${line}\n`).join('')}${rows > 0 ? '\x1b[J' : ''}`);
    shown = lines;
  }

  const stopDiverting = divertStderr(stderr, (text, write) => {
    const frame = shown;
    replace([]);
    write(text);
    replace(frame);
  });
  // After Ctrl-Z, the shell has written below the frame.
  const forget = (): void => {
    shown = [];
  };
  process.on('SIGCONT', forget);

  return {
    paint(lines) {
      if (!isClosed && lines.join('\n') !== shown.join('\n')) replace(lines);
    },
    erase: () => replace([]),
    close() {
      isClosed = true;
      replace([]);
      stopDiverting();
      process.off('SIGCONT', forget);
    },
  };
}
