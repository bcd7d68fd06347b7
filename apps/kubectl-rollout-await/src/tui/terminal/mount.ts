import { Writable } from 'node:stream';
import { render } from 'ink';
import { createElement, type ReactElement } from 'react';
import type { Size } from '../lines.js';
import { StandIn, standIns } from './stand-ins.js';

/** Where frames go. */
export interface Surface {
  paint(lines: readonly string[]): void;
  /** Gives the terminal back as it was found. Later frames are dropped. */
  close(): void;
}

export interface Mounted {
  draw(element: ReactElement): void;
  close(): void;
}

export function sizeOf({ columns, rows }: NodeJS.WriteStream): Size {
  return { width: columns || 80, height: rows || 24 };
}

/**
 * Has ink lay frames out and a surface paint them. ink's own painter erases the user's scrollback
 * once a frame is as tall as the terminal, and cannot step aside for another program.
 */
export function mount(
  surface: Surface,
  { stdout, keys }: { readonly stdout: NodeJS.WriteStream; readonly keys?: NodeJS.ReadStream },
  onError: (error: unknown) => void,
): Mounted {
  const { standIn, fill } = standIns();
  const frames = new Writable({
    decodeStrings: false,
    write(frame: string, _, done) {
      if (frame !== '') surface.paint(fill(frame));
      done();
    },
  });
  Object.defineProperty(frames, 'columns', { get: () => sizeOf(stdout).width });
  const ink = render(null, {
    stdout: frames as NodeJS.WriteStream,
    ...(keys && { stdin: keys }),
    // In this mode each write is one whole frame.
    debug: true,
    patchConsole: false,
    exitOnCtrlC: false,
    isScreenReaderEnabled: false,
  });
  ink.waitUntilExit().catch(onError);
  return {
    draw: (element) => ink.rerender(createElement(StandIn, { value: standIn }, element)),
    close() {
      surface.close();
      ink.unmount();
    },
  };
}
