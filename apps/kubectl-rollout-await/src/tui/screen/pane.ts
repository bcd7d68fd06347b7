import type { Availability } from '@rollout-await/core/internal';
import { type Line, paragraph } from '../text.js';
import type { FrameContext } from './frame-context.js';
import { has, textOf } from './search.js';

/** The content of one tab. */
export interface Pane {
  readonly maxScroll: number;
  linesAt(scroll: number): readonly Line[];
  /** The scroll that shows each line with this text, from the top. */
  find(text: string): readonly number[];
  readonly needs: Availability['needs'];
}

export interface PaneContent {
  readonly lines: readonly Line[];
  readonly needs?: Pane['needs'] | undefined;
  /** The lines only say that there is nothing. */
  readonly isEmpty?: boolean;
}

export function scrolling({ lines, needs = [] }: PaneContent, height: number): Pane {
  const maxScroll = Math.max(0, lines.length - height);
  return {
    maxScroll,
    linesAt: (top) => lines.slice(top, top + height),
    find: (text) => lines.flatMap((line, index) => (has(textOf(line), text) ? Math.min(index, maxScroll) : [])),
    needs,
  };
}

export function note(text: string, width: number, { theme }: FrameContext): readonly Line[] {
  return paragraph([], text, width, theme.colours.dim);
}

/** Why there is nothing to show: it is refused, not read yet, or really absent. */
export function emptyText({ coverage }: Availability, none: string, { isReplay, theme }: FrameContext): string {
  if (typeof coverage === 'object') return coverage.refused;
  if (coverage === 'read') return none;
  return isReplay ? 'The recording does not hold this.' : `Reading${theme.hasUnicode ? '…' : '...'}`;
}

/** A line that keeps its indentation where it wraps. */
export function indented(line: string, width: number): readonly Line[] {
  const text = line.trimStart();
  return paragraph([[' '.repeat(line.length - text.length)]], text, width);
}
