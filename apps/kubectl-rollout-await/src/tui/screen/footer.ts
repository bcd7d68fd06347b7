import { type Line, lineWidth, spread } from '../text.js';
import type { Look } from './look.js';
import type { Navigation } from './navigation.js';
import type { Outline } from './outline.js';

type Hint = readonly [key: string, meaning: string];

/** The keys that matter here, as many as fit, and always the way to help and out. */
export function footerLine(at: Navigation, { matches, index }: Outline, width: number, look: Look): Line {
  const { colours, glyphs } = look.theme;
  const spans = (hints: readonly Hint[]): Line =>
    hints.flatMap(
      ([key, meaning]): Line => [
        [` ${key} `, colours.bold],
        [`${meaning} `, colours.dim],
      ],
    );
  if (at.showsHelp)
    return spans([
      ['Esc', 'back'],
      ['q', 'quit'],
    ]);
  const position: Line = [[matches.length > 0 ? `${index + 1}/${matches.length} ` : '', colours.dim]];
  const filter: Line = at.filter || at.mode === 'filter' ? [[` /${at.filter}`, colours.cyan]] : [];
  if (at.mode === 'filter') {
    const right = [
      ...spans([
        ['Enter', 'keep'],
        ['Esc', 'clear'],
      ]),
      [' '] as const,
      ...position,
    ];
    return spread([...filter, ['_', colours.bold]], right, width, glyphs.ellipsis);
  }
  const lineOf = (hints: readonly Hint[]): Line => [
    ...filter,
    [at.filter ? ' ' : ''],
    ...spans([...hints, ['?', 'help'], ['q', 'quit']]),
  ];
  let hints = hintsFor(at, look);
  while (hints.length > 0 && lineWidth([...lineOf(hints), ...position]) >= width) hints = hints.slice(0, -1);
  return spread(lineOf(hints), position, width, glyphs.ellipsis);
}

function hintsFor({ mode, tab, filter }: Navigation, { isReplay, theme: { glyphs } }: Look): readonly Hint[] {
  const only = (isShown: boolean, ...hints: readonly Hint[]): readonly Hint[] => (isShown ? hints : []);
  return [
    ...only(mode === 'detail', ['Esc', 'back']),
    ...only(mode === 'tree' && filter !== '', ['Esc', 'clear']),
    ...only(isReplay, ['Space', 'pause'], ['.', 'step'], ['+/-', 'speed']),
    ...only(mode === 'tree', ['Enter', 'open']),
    ['Tab', 'next tab'],
    ...only(tab === 'Logs' && !isReplay, ['c', 'container'], ['p', 'previous']),
    ...only(mode === 'tree', ['/', 'filter'], [glyphs.leftRight, 'fold']),
    [glyphs.upDown, mode === 'tree' ? 'move' : 'scroll'],
  ];
}
