import type { State } from '@rollout-await/core';
import picocolors from 'picocolors';

export type Paint = (text: string) => string;

const UNICODE = {
  ready: '✔',
  progressing: '•',
  suspended: '‖',
  failed: '✖',
  unverified: '?',
  cause: '!',
  arrow: '→',
  dot: '·',
  bar: '│',
};
const ASCII: typeof UNICODE = {
  ready: '+',
  progressing: '*',
  suspended: '=',
  failed: 'x',
  unverified: '?',
  cause: '!',
  arrow: '->',
  dot: '-',
  bar: '|',
};

export interface Style {
  readonly hasColour: boolean;
  readonly hasUnicode: boolean;
  readonly marks: typeof UNICODE;
  readonly colours: ReturnType<typeof picocolors.createColors>;
  /** A state's mark, in its colour. */
  mark(state: State): string;
}

export const STATE_COLOURS = {
  ready: 'green',
  progressing: 'cyan',
  suspended: 'magenta',
  failed: 'red',
  unverified: 'magenta',
} as const;

export function styleFor(stream: { readonly isTTY?: boolean }, env: NodeJS.ProcessEnv): Style {
  const hasColour = stream.isTTY === true && !env.NO_COLOR && env.TERM !== 'dumb';
  // CI containers set no locale, and their logs are UTF-8.
  const locale = env.LC_ALL || env.LC_CTYPE || env.LANG;
  const hasUnicode = !locale || /utf-?8/i.test(locale);
  const marks = hasUnicode ? UNICODE : ASCII;
  const colours = picocolors.createColors(hasColour);
  return { hasColour, hasUnicode, marks, colours, mark: (state) => colours[STATE_COLOURS[state]](marks[state]) };
}
