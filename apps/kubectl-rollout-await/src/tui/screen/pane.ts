import type { ReadState } from '@rollout-await/core/internal';
import type { Size } from '../lines.js';
import { type Line, paragraph } from '../text.js';
import type { Theme } from '../theme.js';
import type { FrameContext } from './frame-context.js';
import type { Search } from './search.js';

/** The content of one tab. */
export interface Pane {
  headingAt?(scroll: number): PaneHeading;
  readonly maxScroll: number;
  /** The visible lines. The first column of each is a gutter, which marks the search's matches. */
  linesAt(scroll: number): readonly Line[];
  /** For each match of the search, from the top, the scroll position that shows it. */
  readonly matches: readonly number[];
  readonly needs: ReadState['needs'];
}

/** A line that stays above a pane's content, with one part at each edge. */
export interface PaneHeading {
  readonly left: Line;
  readonly right: Line;
}

export interface PaneOptions extends Size {
  readonly search: Search | undefined;
  readonly showsOnlyMatches: boolean;
  readonly frameContext: FrameContext;
}

/** What a search matches as a whole, such as one event or one line of YAML, with the lines that show it. */
export interface PaneEntry {
  readonly text: string;
  readonly lines: readonly Line[];
}

export interface PaneContent {
  readonly entries: readonly PaneEntry[];
  readonly needs?: Pane['needs'] | undefined;
  /** Set if the entries only say that there is nothing to show. */
  readonly isEmpty?: boolean;
}

interface MarkedLine {
  readonly line: Line;
  readonly isMatch: boolean;
}

/** Lines that no search applies to. */
export function unsearchable(lines: readonly Line[]): readonly PaneEntry[] {
  return [{ text: '', lines }];
}

export function scrollingPane({ entries, needs = [], isEmpty }: PaneContent, options: PaneOptions): Pane {
  const { height, search, showsOnlyMatches, frameContext } = options;
  const matching = new Set(isEmpty ? [] : search?.filter(entries));
  const lines: MarkedLine[] = [];
  const starts: number[] = [];
  for (const entry of showsOnlyMatches && !isEmpty ? matching : entries) {
    const isMatch = matching.has(entry);
    if (isMatch) starts.push(lines.length);
    for (const line of entry.lines) lines.push({ line, isMatch });
  }
  const maxScroll = Math.max(0, lines.length - height);
  return {
    maxScroll,
    linesAt: (top) => withGutter(lines.slice(top, top + height), search, frameContext.theme),
    matches: starts.map((start) => Math.min(start, maxScroll)),
    needs,
  };
}

/** Puts the gutter before each line, and highlights the matches. */
export function withGutter(lines: readonly MarkedLine[], search: Search | undefined, theme: Theme): readonly Line[] {
  const highlighted = search?.highlight(
    lines.map(({ line, isMatch }) => (isMatch ? line : [])),
    theme,
  );
  return lines.map(({ line, isMatch }, index) =>
    isMatch ? [[theme.glyphs.cursor, theme.colours.cyan], ...(highlighted?.[index] ?? line)] : [[' '], ...line],
  );
}

/** Content that only says why there is nothing to show. */
export function emptyContent(text: string, width: number, { theme }: FrameContext, needs?: Pane['needs']): PaneContent {
  return { entries: unsearchable(paragraph([], text, width, theme.colours.dim)), needs, isEmpty: true };
}

/** Why there is nothing to show: the read was refused, it has not finished, or there really is nothing. */
export function emptyText({ coverage }: ReadState, none: string, { isReplay, theme }: FrameContext): string {
  if (typeof coverage === 'object') return coverage.refused;
  if (coverage === 'read') return none;
  return isReplay ? 'The recording does not hold this.' : `Reading${theme.hasUnicode ? '…' : '...'}`;
}

/** Wraps a line and keeps its indentation, up to half the width. */
export function indented(line: string, width: number): readonly Line[] {
  const text = line.trimStart();
  return paragraph([[' '.repeat(Math.min(line.length - text.length, Math.floor(width / 2)))]], text, width);
}
