import type { Cause, ObjectReport, State } from '@rollout-await/core';
import type { Health } from '@rollout-await/core/internal';
import { stateWordOf } from '../output/object-text.js';
import { type Paint, STATE_COLOURS, type Style } from '../output/style.js';
import type { TextSpan } from './text.js';

const UNICODE = {
  ellipsis: '…',
  cursor: '›',
  closed: '▸',
  open: '▾',
  branch: '├ ',
  lastBranch: '└ ',
  trunk: '│ ',
  rule: '─',
  heavyRule: '━',
  available: '■',
  unavailable: '□',
  uncreated: '·',
  old: '▪',
  live: '●',
  times: '×',
  upDown: '↑↓',
  leftRight: '←→',
};
const ASCII: typeof UNICODE = {
  ellipsis: '~',
  cursor: '>',
  closed: '>',
  open: '-',
  branch: '|-',
  lastBranch: '`-',
  trunk: '| ',
  rule: '-',
  heavyRule: '=',
  available: '#',
  unavailable: 'o',
  uncreated: '.',
  old: '-',
  live: '*',
  times: 'x',
  upDown: 'j/k',
  leftRight: 'h/l',
};

/** The theme uses the terminal's own palette and no background, so it suits light and dark terminals. */
export interface Theme extends Style {
  readonly glyphs: typeof UNICODE;
}

export function themeFor(style: Style): Theme {
  return { ...style, glyphs: style.hasUnicode ? UNICODE : ASCII };
}

/** ink marks truncated text with an ellipsis, which an ASCII terminal cannot show. */
export function forLocale(frame: string, { glyphs }: Theme): string {
  return frame.replaceAll(UNICODE.ellipsis, glyphs.ellipsis);
}

export function stateMark(state: State, { marks, colours }: Theme): TextSpan {
  return [`${marks[state]} `, colours[STATE_COLOURS[state]]];
}

export function isStuck({ causes }: ObjectReport): boolean {
  return causes.some(({ severity }) => severity !== 'slow');
}

/** A stuck object's state is `progressing` until its grace period ends, but it gets a mark of its own. */
export function objectMark(object: ObjectReport, theme: Theme): TextSpan {
  return stateWordOf(object) !== object.state ? stuckMark(theme) : stateMark(object.state, theme);
}

export function stuckMark({ marks, colours }: Theme): TextSpan {
  return [`${marks.cause} `, (text) => colours.bold(colours.red(text))];
}

export function healthMark(health: Health, theme: Theme): TextSpan {
  if (health === 'leaving') return ['- ', theme.colours.dim];
  return stateMark(health === 'failing' ? 'failed' : health === 'starting' ? 'progressing' : 'ready', theme);
}

export function causePaint({ severity }: Cause, { colours }: Theme): Paint {
  return (text) => colours.bold((severity === 'slow' ? colours.yellow : colours.red)(text));
}
