import { Box } from 'ink';
import type { ReactElement } from 'react';
import { Cell, TextLine } from '../lines.js';
import type { Line } from '../text.js';
import type { FrameContext } from './frame-context.js';
import { isSearchable, isTyping, type Navigation } from './navigation.js';
import type { Outline } from './outline.js';
import type { Pane } from './pane.js';
import type { Search } from './search.js';
import { ALL_NAMESPACES, type Commands, suggestionsFor } from './use-commands.js';

type KeyHelp = readonly [key: string, meaning: string];

interface Props {
  readonly navigation: Navigation;
  readonly outline: Outline;
  readonly pane: Pane;
  readonly search: Search | undefined;
  readonly commands: Commands;
  readonly frameContext: FrameContext;
}

interface FooterParts {
  /** A question, or what the user has typed. */
  readonly input?: Line | undefined;
  /** Shown from the first, as far as they fit. */
  readonly optionalKeys?: readonly KeyHelp[];
  readonly keys?: readonly KeyHelp[];
  readonly position?: string;
}

export function Footer(props: Props): ReactElement {
  const { colours } = props.frameContext.theme;
  const { input, optionalKeys = [], keys = [], position } = partsOf(props);
  const keyLine = ([key, meaning]: KeyHelp): Line => [
    [` ${key} `, colours.bold],
    [`${meaning} `, colours.dim],
  ];
  return (
    <Box height={1} flexShrink={0} overflow="hidden">
      {input && <TextLine line={input} />}
      <Box flexGrow={1} flexBasis={0} flexWrap="wrap" height={1} overflow="hidden">
        {optionalKeys.map((each) => (
          <TextLine key={each[0]} line={keyLine(each)} />
        ))}
      </Box>
      <Cell line={[...keys.flatMap(keyLine), [position ? ` ${position}` : '', colours.dim]]} />
    </Box>
  );
}

function partsOf(props: Props): FooterParts {
  const { navigation, commands, frameContext } = props;
  const { colours } = frameContext.theme;
  const typing = (text: string): Line => [
    [` ${text}`, colours.cyan],
    ['_', colours.bold],
  ];
  const { prompt, proposal } = commands;
  if (proposal)
    return {
      input: [[' Do this?', colours.bold]],
      optionalKeys: [
        ['y', 'yes'],
        ['n', 'no'],
      ],
    };
  if (prompt) {
    const suggestions = suggestionsFor(prompt).slice(0, 20).join(' ');
    return {
      input: [...typing(`namespace: ${prompt.text}`), [`  ${suggestions}`, colours.dim]],
      keys: [
        ['Tab', 'complete'],
        [ALL_NAMESPACES, 'all'],
        ['Esc', 'back'],
      ],
    };
  }
  if (navigation.showsHelp)
    return {
      optionalKeys: [
        ['Esc', 'back'],
        ['q', 'quit'],
      ],
    };

  const position = positionText(props);
  const text = navigation.isSearching || navigation.search ? navigation.search : navigation.filter;
  if (isTyping(navigation))
    return {
      input: typing(`/${text}`),
      keys: [
        ['Enter', 'keep'],
        ['Esc', 'clear'],
      ],
      position,
    };
  return {
    input: text ? [[` /${text} `, colours.cyan]] : undefined,
    optionalKeys: keysFor(navigation, frameContext),
    keys: [
      ['?', 'help'],
      ['q', 'quit'],
    ],
    position,
  };
}

function positionText({ navigation, outline, pane, search }: Props): string {
  if (!search) return outline.matches.length > 0 ? `${outline.index + 1}/${outline.matches.length}` : '';
  const found = pane.matches.length;
  const position = found > 0 ? `match ${Math.min(navigation.match + 1, found)}/${found}` : 'no match';
  return search.problem ? `regex ${search.problem}, as text: ${position}` : position;
}

function keysFor(navigation: Navigation, { isReplay, mayAct, theme: { glyphs } }: FrameContext): readonly KeyHelp[] {
  const { mode, tab, filter, search, showsOnlyMatches } = navigation;
  const only = (isShown: boolean, ...keys: readonly KeyHelp[]): readonly KeyHelp[] => (isShown ? keys : []);
  return [
    ...only(search !== '', ['f', showsOnlyMatches ? 'all lines' : 'only matches'], ['n/N', 'next, previous']),
    ...only(mode === 'detail' && !search, ['Esc', 'back']),
    ...only(search !== '' || (mode === 'tree' && filter !== ''), ['Esc', 'clear']),
    ...only(isReplay, ['Space', 'pause'], ['.', 'step'], ['+/-', 'speed']),
    ...only(mode === 'tree', ['Enter', 'open']),
    ['Tab', 'next tab'],
    ...only(mayAct, ['a', 'act']),
    ...only(isSearchable(navigation), ['/', 'search']),
    ...only(tab === 'Logs' && !isReplay, ['c', 'container'], ['p', 'previous']),
    ...only(mode === 'tree' && !isSearchable(navigation), ['/', 'filter']),
    ...only(tab === 'Why', ['C', 'copy']),
    ...only(!isReplay, [':', 'namespace']),
    ...only(mode === 'tree', [glyphs.leftRight, 'fold']),
    [glyphs.upDown, mode === 'tree' ? 'move' : 'scroll'],
  ];
}
