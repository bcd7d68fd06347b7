import type { Observation } from '@rollout-await/core/internal';
import { Box, useInput } from 'ink';
import { type ReactElement, useReducer, useRef } from 'react';
import { Lines, type Size } from '../lines.js';
import type { Line } from '../text.js';
import type { Theme } from '../theme.js';
import { paneFor } from './choose-pane.js';
import { Clock } from './clock.js';
import { Detail, paneSize } from './detail.js';
import { footerLine } from './footer.js';
import { headerLines } from './header.js';
import { Help } from './help.js';
import { keysIn } from './keys.js';
import { layoutOf } from './layout.js';
import { chooseLog, logsPane } from './logs-pane.js';
import type { Look } from './look.js';
import { type Command, commandFor, navigate, START } from './navigation.js';
import { Outline } from './outline.js';
import { scrolling } from './pane.js';
import { Tree } from './tree.js';
import { useLog } from './use-log.js';
import { useRedraw, useWants } from './use-upkeep.js';
import type { World } from './world.js';

export interface ScreenProps extends Size {
  readonly observation: Observation;
  readonly world: World;
  readonly theme: Theme;
  elapsedMs(): number;
  onCommand(command: Command): void;
}

const ROOMY = 30;

export function Screen({ observation, world, theme, width, height, elapsedMs, onCommand }: ScreenProps): ReactElement {
  // Keys can come faster than frames, and each must find what the one before it left.
  const navigation = useRef(START);
  const [, redraw] = useReducer((frames: number) => frames + 1, 0);
  const at = navigation.current;
  const { playback, namespace } = observation;
  const look: Look = {
    theme,
    namespace,
    isReplay: Boolean(playback),
    clock: new Clock(observation.now(), elapsedMs()),
  };

  const header = [...headerLines(observation, world, width, look), ...(height >= ROOMY ? [[]] : [])];
  const body = { width, height: Math.max(2, height - header.length - 1) };
  const outline = new Outline(world, at);
  const { selected } = outline;
  const layout = layoutOf(body, outline.window(0, body.height).length);
  const rows = outline.window(at.line, layout.tree.height - 1);
  const detailSize = at.mode === 'detail' ? body : layout.detail;
  const inspection = selected && world.inspect(selected.key);

  const logChoice =
    selected && inspection && at.tab === 'Logs' ? chooseLog(selected, inspection, at, !playback) : undefined;
  const log = useLog(observation, logChoice, at.scroll > 0);
  const size = paneSize(detailSize);
  const subject = selected && inspection && { row: selected, inspection, observation };
  const filled =
    subject && (at.tab === 'Logs' ? logsPane(logChoice, log, size, look) : paneFor(at.tab, subject, size, look));
  const pane = filled ?? scrolling({ lines: [] }, 0);

  const openKeys = rows.flatMap((row) => (row.type === 'revision' ? row.key : []));
  const inView = new Set([...(selected ? [selected.key] : []), ...openKeys]);
  useWants(observation, [...[...inView].flatMap((key) => world.inspect(key).needs), ...pane.needs]);
  useRedraw(redraw, look.clock, playback, world.report !== undefined);
  useInput((input, modifiers) => {
    const around = {
      world,
      treeHeight: layout.tree.height - 1,
      detailHeight: body.height - 1,
      maxScroll: pane.maxScroll,
    };
    for (const key of keysIn(input, modifiers)) {
      const command = commandFor(navigation.current, key);
      if (command) onCommand(command);
      else navigation.current = navigate(navigation.current, key, around);
    }
    redraw();
  });

  const emptiness = at.filter ? `Nothing matches "${at.filter}".` : 'No workloads yet. New ones appear here.';
  const divider = Array.from({ length: body.height }, (): Line => [[` ${theme.marks.bar}`, theme.colours.dim]]);
  const showsTree = at.mode !== 'detail';
  return (
    <Box flexDirection="column">
      <Lines lines={header} width={width} height={header.length} theme={theme} />
      {at.showsHelp ? (
        <Help look={look} {...body} />
      ) : (
        <Box flexDirection={layout.isSideBySide ? 'row' : 'column'}>
          {showsTree && (
            <Tree {...{ rows, selected, emptiness, look }} isStale={Boolean(world.outage)} {...layout.tree} />
          )}
          {showsTree && layout.isSideBySide && <Lines lines={divider} width={2} height={body.height} theme={theme} />}
          <Detail row={selected} {...{ pane, at, look }} {...detailSize} />
        </Box>
      )}
      <Lines lines={[footerLine(at, outline, width, look)]} width={width} height={1} theme={theme} />
    </Box>
  );
}
