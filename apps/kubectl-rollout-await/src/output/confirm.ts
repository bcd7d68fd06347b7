import { type DiffReport, InputError } from '@rollout-await/core';
import type { Io } from '../process.js';
import { diffLines } from './diff-text.js';
import { printable } from './printable.js';
import { styleFor } from './style.js';
import { openKeyboard } from './terminal.js';

interface Destination {
  readonly context: string | undefined;
  readonly namespace: string;
}

function questionOf({ release }: DiffReport, context: string | undefined): string {
  if (!release) return `Apply${context ? ` to ${context}` : ''}?`;
  const { action, name, namespace } = release;
  const verb = { install: 'Install', upgrade: 'Upgrade', rollback: 'Roll back', uninstall: 'Uninstall' }[action];
  return `${verb} "${name}" in namespace "${namespace}"${context ? ` of ${context}` : ''}?`;
}

/** Returns the function that shows a diff and asks. It throws at once if there is no terminal to ask on. */
export function confirmation(io: Io): (diff: DiffReport, destination: Destination) => Promise<boolean> {
  const terminalStream = [io.stderr, io.stdout].find(({ isTTY }) => isTTY);
  const keyboard = terminalStream && openKeyboard();
  if (!terminalStream || !keyboard)
    throw new InputError('--confirm needs a terminal to ask on. To see the changes without one, use --dry-run=server.');

  return async (diff, { context, namespace }) => {
    const { createInterface } = await import('node:readline');
    const style = styleFor(terminalStream, io.env);
    const question = printable(questionOf(diff, context));
    terminalStream.write(
      `${diffLines(diff, { style, namespace }).join('\n')}\n\n${style.colours.bold(question)} [y/N] `,
    );
    // The terminal's own line editing is enough, and leaves no mode to restore.
    const lines = createInterface({ input: keyboard.input, terminal: false, signal: io.signal });
    const answer = await new Promise<string | undefined>((resolve) =>
      lines.once('line', resolve).once('close', resolve),
    );
    lines.close();
    keyboard.close();
    const isYes = /^y(es)?$/i.test(answer?.trim() ?? '');
    terminalStream.write(`${answer === undefined ? '\n' : ''}${isYes ? '' : 'Nothing was written.\n'}`);
    return isYes;
  };
}
