import { Box } from 'ink';
import type { ReactElement } from 'react';
import { Cell, TextLine, TextLines } from '../lines.js';
import type { Line } from '../text.js';
import { stateMark, stuckMark } from '../theme.js';
import type { FrameContext } from './frame-context.js';

const KEYS = [
  ['Up Down  k j', 'Move, or scroll an open detail'],
  ['PgUp PgDn  g G', 'A page; the first and the last row'],
  ['Left Right  h l', 'Fold a workload, or show all of its pods'],
  ['Enter', 'Open the detail on the whole screen'],
  ['Tab  1 to 5  y', 'Why, events, logs, changes, YAML'],
  ['c  p', "The next container's log; its previous run"],
  ['/', 'Filter by name, kind, namespace, state or cause'],
  ['/  n  N', 'In events, logs and YAML: regex search; next; previous'],
  ['f', 'Show only what the search matches'],
  ['C', 'Copy the command that is advised'],
  ['Esc', 'Go back, or clear the filter or the search'],
  ['q', 'Quit'],
] as const;

const LIVE_KEYS = [
  [':', 'Switch to another namespace'],
  ['a', 'Take the next step, under --allow-actions'],
] as const;

const REPLAY_KEYS = [
  ['Space', 'Pause, or play'],
  ['.', 'Step to the next change'],
  ['+  -', 'Twice, or half, as fast'],
] as const;

export function Help({
  frameContext: { theme, isReplay, mayAct },
}: {
  readonly frameContext: FrameContext;
}): ReactElement {
  const { colours, glyphs } = theme;
  const keys = [...KEYS, ...(isReplay ? REPLAY_KEYS : LIVE_KEYS)];
  const states = (['ready', 'progressing', 'suspended', 'failed', 'unverified'] as const).flatMap(
    (state): Line => [stateMark(state, theme), [`${state}  `]],
  );
  const pods: Line = [
    [glyphs.available, colours.green],
    [' new pod, available   '],
    [glyphs.unavailable, colours.cyan],
    [' not available   '],
    [glyphs.uncreated, colours.dim],
    [' not created   '],
    [glyphs.old, colours.dim],
    [' old pod'],
  ];
  const note = mayAct
    ? 'Only the a key changes the cluster, and it asks first.'
    : 'No key changes anything in the cluster.';
  return (
    <Box flexDirection="column" flexShrink={0} paddingLeft={2}>
      <TextLine line={[['Keys', colours.bold]]} />
      <Box paddingLeft={2}>
        <TextLines lines={keys.map(([key]) => [[key, colours.cyan]])} width={18} flexShrink={1} />
        <TextLines lines={keys.map(([, meaning]) => [[meaning]])} flexGrow={1} flexBasis={0} />
      </Box>
      <Cell line={[['Marks', colours.bold]]} marginTop={1} />
      <TextLines lines={[[...states, stuckMark(theme), ['stuck']], pods]} paddingLeft={2} />
      <Cell line={[[note, colours.dim]]} marginTop={1} />
    </Box>
  );
}
