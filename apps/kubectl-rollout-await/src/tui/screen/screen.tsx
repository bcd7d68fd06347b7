import type { Inspection, Observation } from '@rollout-await/core/internal';
import { Box, useInput } from 'ink';
import { type ReactElement, useReducer, useRef } from 'react';
import { Lines, type Size } from '../lines.js';
import type { Line } from '../text.js';
import type { Theme } from '../theme.js';
import { changesPane } from './changes-pane.js';
import { Clock } from './clock.js';
import { Detail, paneSize } from './detail.js';
import { eventsPane } from './events-pane.js';
import { footerLine } from './footer.js';
import { headerLines } from './header.js';
import { Help } from './help.js';
import { keysIn } from './keys.js';
import { layoutOf } from './layout.js';
import { chooseLog, logsPane } from './logs-pane.js';
import type { Look } from './look.js';
import { type Command, commandFor, navigate, START } from './navigation.js';
import { Outline, type Row } from './outline.js';
import { type Pane, scrolling } from './pane.js';
import { Tree } from './tree.js';
import { useLog } from './use-log.js';
import { useRedraw, useWants } from './use-upkeep.js';
import { whyPane } from './why-pane.js';
import type { World } from './world.js';

export interface ScreenProps extends Size {
  readonly observation: Observation;
  readonly world: World;
  readonly theme: Theme;
  elapsedMs(): number;
  onCommand(command: Command): void;
}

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

  const header = headerLines(observation, world, width, look);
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
  function paneOf(row: Row, inspected: Inspection, size: Size): Pane {
    switch (at.tab) {
      case 'Why':
        return whyPane(row, inspected, size, look);
      case 'Events':
        return eventsPane(row, inspected, observation, size, look);
      case 'Logs':
        return logsPane(logChoice, log, size, look);
      case 'Changes':
        return changesPane(row, inspected, size, look);
    }
  }
  const pane = selected && inspection ? paneOf(selected, inspection, paneSize(detailSize)) : scrolling([], 0);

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
