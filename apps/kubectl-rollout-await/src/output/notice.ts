import type { Report } from '@rollout-await/core';
import type { Io } from '../process.js';
import { printable } from './printable.js';
import { styleFor } from './style.js';

export function warn({ stderr, env }: Io, message: string): void {
  stderr.write(`${styleFor(stderr, env).colours.yellow('warning:')} ${printable(message)}\n`);
}

/** An error's message. For an internal error, its stack follows under `-v`. */
export function errorText({ message, stack }: NonNullable<Report['error']>, { showsStacks }: Io): string {
  if (!stack) return message;
  return [message, ...(showsStacks ? stack : ['This is a bug. For a bug report, -v shows its stack.'])].join('\n');
}

/** Later lines are indented behind a bar, so that none can pass for a line of ours. */
export function printError({ stderr, env }: Io, message: string): void {
  const { colours, marks } = styleFor(stderr, env);
  stderr.write(`${colours.red('error:')} ${message.split('\n').map(printable).join(`\n  ${marks.bar} `)}\n`);
}
