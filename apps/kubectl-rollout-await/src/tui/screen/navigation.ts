import { isCharacter, textAfterKey } from './keys.js';
import { Outline, type OutlineSettings, type Row } from './outline.js';
import type { RunState } from './run-state.js';

export const TABS = ['Why', 'Events', 'Logs', 'Changes', 'YAML'] as const;

/** The state of the screen that keys change. */
export interface Navigation extends OutlineSettings {
  readonly mode: 'tree' | 'detail' | 'filter';
  /** The regular expression that is searched for in the tab. */
  readonly search: string;
  /** The index of the current match. It wraps around, so -1 is the last. */
  readonly match: number;
  /** Set by a key that asks for a match. The next frame knows where the matches are, and scrolls to it. */
  readonly scrollsToMatch: boolean;
  readonly showsOnlyMatches: boolean;
  readonly isSearching: boolean;
  readonly showsHelp: boolean;
  /** The line of the tree that the cursor is on. Infinity keeps the top of the list in view, as far as the cursor allows. */
  readonly line: number;
  readonly tab: (typeof TABS)[number];
  /** Lines from the top of the detail; in a log, from its end. */
  readonly scroll: number;
  /** How many times `c` has moved on from the container that the log tab chose. */
  readonly container: number;
  readonly showsPrevious: boolean;
}

const NO_SEARCH = { search: '', match: 0, scrollsToMatch: false, showsOnlyMatches: false, isSearching: false };

export const INITIAL_NAVIGATION: Navigation = {
  ...NO_SEARCH,
  mode: 'tree',
  showsHelp: false,
  filter: '',
  folds: new Map(),
  cursor: undefined,
  line: 0,
  tab: 'Why',
  scroll: 0,
  container: 0,
  showsPrevious: false,
};

export type ScreenAction = 'quit' | 'interrupt' | 'suspend' | 'pause' | 'step' | 'faster' | 'slower';

export interface NavigationBounds {
  readonly run: RunState;
  readonly treeHeight: number;
  /** How many rows the tree could have. */
  readonly maxRows: number;
  readonly detailHeight: number;
  readonly maxScroll: number;
}

const ACTIONS: Readonly<Record<string, ScreenAction>> = {
  q: 'quit',
  'ctrl+c': 'interrupt',
  'ctrl+z': 'suspend',
  ' ': 'pause',
  '.': 'step',
  '+': 'faster',
  '=': 'faster',
  '-': 'slower',
};

const KEY_ALIASES: Readonly<Record<string, string>> = {
  j: 'downArrow',
  k: 'upArrow',
  h: 'leftArrow',
  l: 'rightArrow',
  g: 'home',
  G: 'end',
  y: '5',
  'ctrl+f': 'pageDown',
  'ctrl+b': 'pageUp',
};

/** What a key asks of the program, if it is not a key that only changes the view. */
export function actionFor(state: Navigation, key: string): ScreenAction | undefined {
  return isTyping(state) && isCharacter(key) ? undefined : ACTIONS[key];
}

export function isTyping({ mode, isSearching }: Navigation): boolean {
  return mode === 'filter' || isSearching;
}

/** In the other tabs, `/` filters the workloads. */
export function isSearchable({ tab }: Navigation): boolean {
  return tab === 'Logs' || tab === 'Events' || tab === 'YAML';
}

export function navigate(state: Navigation, pressed: string, bounds: NavigationBounds): Navigation {
  if (state.showsHelp) return { ...state, showsHelp: false };
  if (state.mode === 'filter') return typeFilter(state, pressed, bounds);
  if (state.isSearching) return typeSearch(state, pressed);
  const key = KEY_ALIASES[pressed] ?? pressed;
  const tab = tabAfter(state, key);
  if (tab) return { ...state, ...NO_SEARCH, tab, scroll: 0 };
  if (key === '?') return { ...state, showsHelp: true };
  if (key === '/')
    return isSearchable(state) ? { ...state, isSearching: true, search: '' } : { ...state, mode: 'filter' };
  if (state.search && key === 'escape') return { ...state, ...NO_SEARCH, scroll: 0 };
  if (state.search && key === 'f') return toMatch({ ...state, showsOnlyMatches: !state.showsOnlyMatches }, state.match);
  if (state.search && (key === 'n' || key === 'N')) return toMatch(state, state.match + (key === 'n' ? 1 : -1));
  if (key === 'c')
    return { ...state, tab: 'Logs', scroll: 0, container: state.container + Number(state.tab === 'Logs') };
  if (key === 'p')
    return { ...state, tab: 'Logs', scroll: 0, showsPrevious: state.tab !== 'Logs' || !state.showsPrevious };
  return state.mode === 'detail' ? inDetail(state, key, bounds) : inTree(state, key, bounds);
}

function typeSearch(state: Navigation, key: string): Navigation {
  const search = textAfterKey(state.search, key);
  if (key === 'escape' || (key === 'return' && search === '')) return { ...state, ...NO_SEARCH, scroll: 0 };
  // A search in a log starts at the latest line.
  return toMatch({ ...state, isSearching: key !== 'return', search }, state.tab === 'Logs' ? -1 : 0);
}

function toMatch(state: Navigation, match: number): Navigation {
  return { ...state, match, scrollsToMatch: true };
}

/** Scrolls to the match that a key has asked for. `matches` has the scroll position of each. */
export function scrolledToMatch(state: Navigation, matches: readonly number[]): Navigation {
  if (!state.scrollsToMatch) return state;
  const match = ((state.match % matches.length) + matches.length) % matches.length || 0;
  return { ...state, match, scroll: matches[match] ?? 0, scrollsToMatch: false };
}

/**
 * Ties the cursor to the row that a frame shows as selected, so that it stays there when the order changes. If the
 * frame shows the top of the list, later ones do too, so that a new row does not push the most urgent one out of view.
 */
export function pinnedTo(state: Navigation, { selected, matches }: Outline, visible: readonly Row[]): Navigation {
  if (!selected) return state;
  const cursor = state.cursor?.key === selected.key ? state.cursor : { key: selected.key, id: selected.id };
  const showsTop = visible[0]?.type === 'object' && visible[0].key === matches[0]?.key;
  return { ...state, cursor, line: showsTop ? Number.POSITIVE_INFINITY : visible.indexOf(selected) };
}

function tabAfter({ tab }: Navigation, key: string): Navigation['tab'] | undefined {
  if (key !== 'tab' && key !== 'shift+tab') return TABS[Number(key) - 1];
  return TABS.at((TABS.indexOf(tab) + (key === 'tab' ? 1 : -1)) % TABS.length);
}

function typeFilter(state: Navigation, key: string, bounds: NavigationBounds): Navigation {
  if (key === 'return') return { ...state, mode: 'tree' };
  if (key === 'escape') return { ...state, mode: 'tree', filter: '' };
  if (key === 'upArrow' || key === 'downArrow') return inTree(state, key, bounds);
  const filter = textAfterKey(state.filter, key);
  return filter === state.filter ? state : { ...moveTo(state, undefined, 0), filter };
}

function distanceOf(key: string, page: number): number {
  return { downArrow: 1, upArrow: -1, pageDown: page, pageUp: -page }[key] ?? 0;
}

function inDetail(state: Navigation, key: string, { detailHeight, maxScroll }: NavigationBounds): Navigation {
  if (key === 'escape' || key === 'return' || key === 'leftArrow') return { ...state, mode: 'tree', scroll: 0 };
  const down = key === 'end' ? maxScroll : key === 'home' ? -maxScroll : distanceOf(key, detailHeight - 1);
  const scroll = Math.min(state.scroll, maxScroll) + (state.tab === 'Logs' ? -down : down);
  return { ...state, scroll: Math.max(0, Math.min(maxScroll, scroll)) };
}

function inTree(state: Navigation, key: string, { run, treeHeight, maxRows }: NavigationBounds): Navigation {
  const outline = new Outline(run, state, maxRows);
  const { selected } = outline;
  if (!selected) return key === 'escape' ? { ...state, filter: '' } : state;
  const line = outline.window(state.line, treeHeight).indexOf(selected);
  const here = { ...state, cursor: { key: selected.key, id: selected.id }, line };
  const folded = (fold: 'open' | 'closed'): Navigation['folds'] => new Map(state.folds).set(selected.key, fold);

  if (key === 'escape') return state.filter ? { ...here, filter: '' } : state;
  if (key === 'home') return moveTo(state, undefined, 0);
  if (key === 'end') return moveTo(state, outline.rowsAt(outline.matches.length - 1).at(-1), treeHeight - 1);
  if (key === 'leftArrow') {
    const rows = outline.rowsAt(outline.index);
    const depth = rows.findIndex(({ id }) => id === selected.id);
    return { ...moveTo(state, rows[0], Math.max(0, line - depth)), folds: folded('closed') };
  }
  if (selected.type === 'more' && (key === 'return' || key === 'rightArrow')) {
    const opened = { ...here, folds: folded('open') };
    const above = outline.beside(-1, 1)[0];
    const firstNew = new Outline(run, { ...opened, cursor: above }, maxRows).beside(1, 1)[0];
    return moveTo(opened, firstNew, line);
  }
  if (key === 'rightArrow') return { ...here, folds: folded('open') };
  if (key === 'return') return { ...here, mode: 'detail' };

  const distance = distanceOf(key, treeHeight);
  const passed = outline.beside(distance > 0 ? 1 : -1, Math.abs(distance));
  if (passed.length === 0) return state;
  return moveTo(
    state,
    passed.at(-1),
    Math.max(0, Math.min(treeHeight - 1, line + Math.sign(distance) * passed.length)),
  );
}

function moveTo(state: Navigation, row: Row | undefined, line: number): Navigation {
  return { ...state, cursor: row && { key: row.key, id: row.id }, line, scroll: 0, container: 0, showsPrevious: false };
}
