import type { Observation } from '@rollout-await/core/internal';
import { Box } from 'ink';
import { type ReactElement, useLayoutEffect, useMemo, useReducer, useRef } from 'react';
import { type Size, TextLines } from '../lines.js';
import { paragraph } from '../text.js';
import type { Theme } from '../theme.js';
import { paneFor } from './choose-pane.js';
import { Detail, paneSize } from './detail.js';
import { Footer } from './footer.js';
import { type FrameContext, FrameTime } from './frame-context.js';
import { headerRows } from './header.js';
import { Help } from './help.js';
import { useKeys, useRedrawTimer, useReleaseRevisions, useWatches } from './hooks.js';
import { DIVIDER_WIDTH, layoutOf, maxTreeRows } from './layout.js';
import { chooseLog, type LogChoice, logsPane } from './logs-pane.js';
import {
  actionFor,
  INITIAL_NAVIGATION,
  isTyping,
  navigate,
  pinnedTo,
  type ScreenAction,
  scrolledToMatch,
} from './navigation.js';
import { countBroken, Outline } from './outline.js';
import { type Pane, scrollingPane } from './pane.js';
import { Proposal } from './proposal.js';
import type { RunState } from './run-state.js';
import { Search } from './search.js';
import { Tree, uncutTreeWidth } from './tree.js';
import { type Controls, useCommands } from './use-commands.js';
import { useLog } from './use-log.js';

interface ScreenProps extends Size {
  readonly observation: Observation;
  readonly run: RunState;
  readonly theme: Theme;
  readonly controls: Controls;
  elapsedMs(): number;
  onAction(action: ScreenAction): void;
}

/** From this height, a blank line follows the header. */
const ROOMY_HEIGHT = 30;

export function Screen({
  observation,
  run,
  theme,
  controls,
  elapsedMs,
  onAction,
  ...terminal
}: ScreenProps): ReactElement {
  // The last column stays empty, because ink ends each line with "erase to the end of the line", which would erase it.
  const width = Math.max(1, terminal.width - 1);
  const { height } = terminal;
  // This is a ref because keys can come faster than frames, and each key must see what the one before it did.
  const latestNavigation = useRef(INITIAL_NAVIGATION);
  const requested = latestNavigation.current;
  const [, redraw] = useReducer((frames: number) => frames + 1, 0);
  const [commands, handleCommandKey] = useCommands(observation, controls, redraw);
  const releaseRevisions = useReleaseRevisions(observation);
  const search = useMemo(() => (requested.search ? new Search(requested.search) : undefined), [requested.search]);
  const { playback, namespace } = observation;
  const frameContext: FrameContext = {
    theme,
    namespace,
    isReplay: Boolean(playback),
    isWatch: observation.isWatch,
    mayAct: observation.act !== undefined,
    frameTime: new FrameTime(observation.now(), elapsedMs()),
  };

  const header = headerRows({ observation, run, releaseRevisions, width, frameContext });
  const headerHeight = header.length + Number(height >= ROOMY_HEIGHT);
  const notice = commands.notice
    ? paragraph([[' ']], commands.notice, width, theme.colours.cyan).slice(0, height > 10 ? 3 : 1)
    : [];
  const body = { width, height: Math.max(2, height - headerHeight - Math.max(1, notice.length)) };
  const maxRows = maxTreeRows(body, countBroken(run.watched));
  const outline = new Outline(run, requested, maxRows);
  const { selected } = outline;
  const screenful = outline.window(requested.line, body.height);
  const layout = layoutOf(body, { width: uncutTreeWidth(screenful, frameContext), height: screenful.length }, maxRows);
  const treeHeight = layout.tree.height - 1;
  const rows = outline.window(requested.line, treeHeight);
  const showsTree = requested.mode !== 'detail';
  const detailSize = showsTree ? layout.detail : body;
  const inspection = selected && run.inspect(selected.key);

  const lastLogChoice = useRef<LogChoice>(undefined);
  const logChoice =
    selected && inspection && requested.tab === 'Logs'
      ? chooseLog(selected, inspection, requested, !playback, lastLogChoice.current)
      : undefined;
  lastLogChoice.current = logChoice;
  const log = useLog(observation, logChoice, requested.scroll > 0);
  function currentPane(): Pane {
    const showsOnlyMatches = requested.showsOnlyMatches && search !== undefined;
    const options = { ...paneSize(detailSize), search, showsOnlyMatches, frameContext };
    if (!selected || !inspection) return scrollingPane({ entries: [] }, options);
    if (requested.tab === 'Logs') return logsPane(logChoice, log, options);
    return paneFor(requested.tab, { row: selected, inspection, observation }, options);
  }
  const pane = currentPane();
  const navigation = scrolledToMatch(requested, pane.matches);

  useLayoutEffect(() => {
    // Until the list has loaded, the cursor stays on its first row, so that it starts on the most urgent workload.
    const isWaitingForList = run.isLoading && !navigation.cursor;
    latestNavigation.current = isWaitingForList ? navigation : pinnedTo(navigation, outline, rows);
  });
  const unfoldedKeys = rows.flatMap((row) => (row.type === 'revision' ? row.key : []));
  const inspectedKeys = new Set([...(selected ? [selected.key] : []), ...unfoldedKeys]);
  useWatches(observation, [...[...inspectedKeys].flatMap((key) => run.inspect(key).needs), ...pane.needs]);
  useRedrawTimer(redraw, frameContext.frameTime, playback, run.report !== undefined);
  useKeys((keys) => {
    const bounds = { run, treeHeight, detailHeight: body.height - 1, maxScroll: pane.maxScroll, maxRows };
    for (const key of keys) {
      const state = latestNavigation.current;
      const row = new Outline(run, state, maxRows).selected;
      if (handleCommandKey(key, row, isTyping(state) || state.showsHelp)) continue;
      const action = actionFor(state, key);
      if (action) onAction(action);
      else latestNavigation.current = navigate(state, key, bounds);
    }
    redraw();
  });

  function bodyContent(): ReactElement {
    if (commands.proposal) return <Proposal {...{ observation, theme }} {...commands.proposal} {...body} />;
    if (navigation.showsHelp) return <Help frameContext={frameContext} />;
    const detail = <Detail row={selected} {...{ pane, navigation, frameContext }} {...detailSize} />;
    if (!showsTree) return detail;
    const emptyMessage = navigation.filter
      ? `Nothing matches "${navigation.filter}".`
      : 'No workloads yet. New ones appear here.';
    return (
      <Box flexDirection={layout.isSideBySide ? 'row' : 'column'} flexShrink={0}>
        <Tree {...{ rows, selected, emptyMessage, frameContext }} isStale={Boolean(run.outage)} {...layout.tree} />
        {layout.isSideBySide && <Divider theme={theme} />}
        {detailSize.height > 0 && detail}
      </Box>
    );
  }

  return (
    <Box flexDirection="column" width={width} height={height}>
      <Box flexDirection="column" flexShrink={0} height={headerHeight}>
        {header}
      </Box>
      <Box flexDirection="column" flexShrink={0} height={body.height} overflowY="hidden">
        {bodyContent()}
      </Box>
      {notice.length > 0 ? (
        <TextLines lines={notice} />
      ) : (
        <Footer {...{ navigation, outline, pane, search, commands, frameContext }} />
      )}
    </Box>
  );
}

function Divider({ theme }: { readonly theme: Theme }): ReactElement {
  return (
    <Box
      width={DIVIDER_WIDTH}
      flexShrink={0}
      borderStyle={theme.hasUnicode ? 'single' : 'classic'}
      borderDimColor={theme.hasColour}
      borderTop={false}
      borderBottom={false}
      borderLeft={false}
    />
  );
}
