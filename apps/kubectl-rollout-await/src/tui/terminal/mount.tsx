import { Writable } from 'node:stream';
import { render, useStderr, useStdout } from 'ink';
import type { ReactElement } from 'react';
import type { Size } from '../lines.js';
import { forLocale, type Theme } from '../theme.js';

interface MountOptions {
  readonly terminal: NodeJS.WriteStream;
  readonly theme: Theme;
  /** Receives what ink writes to stdout. */
  write(text: string): void;
  /** Receives what `printError` is given, while ink has its frame erased. */
  writeError?(text: string): void;
  readonly stdin?: NodeJS.ReadStream;
  /** Have ink write only the lines that have changed. */
  readonly incrementalRendering?: boolean;
  /** Called just before ink paints a frame. */
  onRender?(): void;
  onError(error: unknown): void;
}

export interface Mounted {
  draw(element: ReactElement): void;
  /** Erases the frame, writes the text, and paints the frame again below it. */
  print(text: string): void;
  /** Does the same with a text for stderr. */
  printError(text: string): void;
  erase(): void;
  /** Leaves the terminal as it is, and writes nothing more. */
  unmount(): void;
}

export function sizeOf({ columns, rows }: NodeJS.WriteStream): Size {
  return { width: columns || 80, height: rows || 24 };
}

/**
 * Starts ink on a stream that has the terminal's width, but not its height. If ink knows the height, it erases the
 * user's scrollback whenever a frame is as tall as the terminal, which also happens when the window is made smaller.
 */
export function mount({ terminal, theme, write, writeError, onError, ...inkOptions }: MountOptions): Mounted {
  let isMounted = true;
  const stdout = streamTo((text) => {
    if (isMounted && text) write(forLocale(text, theme));
  });
  Object.defineProperty(stdout, 'columns', { get: () => sizeOf(terminal).width });
  const ink = render(null, {
    ...inkOptions,
    stdout,
    stderr: streamTo((text) => writeError?.(text)),
    patchConsole: false,
    exitOnCtrlC: false,
    isScreenReaderEnabled: false,
  });
  ink.waitUntilExit().catch(onError);

  // ink offers these two functions only through hooks.
  let printers: Pick<Mounted, 'print' | 'printError'> | undefined;
  function Root({ children }: { readonly children: ReactElement }): ReactElement {
    printers = { print: useStdout().write, printError: useStderr().write };
    return children;
  }

  return {
    draw: (element) => ink.rerender(<Root>{element}</Root>),
    print: (text) => printers?.print(text),
    printError: (text) => printers?.printError(text),
    erase: ink.clear,
    unmount() {
      isMounted = false;
      ink.unmount();
    },
  };
}

function streamTo(receive: (text: string) => void): NodeJS.WriteStream {
  return new Writable({
    decodeStrings: false,
    write(text: string, _, done) {
      receive(text);
      done();
    },
  }) as NodeJS.WriteStream;
}
