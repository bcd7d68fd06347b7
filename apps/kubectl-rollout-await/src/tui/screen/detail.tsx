import { Box, Transform } from 'ink';
import type { ReactElement } from 'react';
import { nameOf } from '../../output/wording.js';
import { Cell, HorizontalLine, type Size, TextLines } from '../lines.js';
import { type Line, painted, type TextSpan } from '../text.js';
import type { FrameContext } from './frame-context.js';
import { type Navigation, TABS } from './navigation.js';
import type { Row } from './outline.js';
import type { Pane } from './pane.js';

interface Props extends Size {
  readonly row: Row | undefined;
  readonly pane: Pane;
  readonly navigation: Navigation;
  readonly frameContext: FrameContext;
}

/** The room that a pane has beside its gutter and below the tabs. */
export function paneSize({ width, height }: Size): Size {
  return { width: Math.max(1, width - 1), height: Math.max(1, height - 1) };
}

export function Detail({ row, pane, navigation, frameContext, ...size }: Props): ReactElement {
  const { glyphs, colours } = frameContext.theme;
  const scroll = Math.min(navigation.scroll, pane.maxScroll);
  const lines = pane.linesAt(scroll);
  const heading = pane.headingAt?.(scroll);
  const linesBelow = pane.maxScroll - scroll;
  const key = navigation.mode === 'detail' ? '' : ' (Enter)';
  const more: Line = [[` ${glyphs.ellipsis} ${linesBelow + 1} more lines${key}`, colours.dim]];
  return (
    <Box flexDirection="column" overflowY="hidden" flexShrink={0} {...size}>
      <Tabs row={row} tab={navigation.tab} frameContext={frameContext} />
      {heading && (
        <Box flexShrink={0} paddingLeft={1} columnGap={1}>
          <Cell line={heading.left} flexGrow={1} flexBasis={0} />
          <Cell line={heading.right} flexShrink={1} />
        </Box>
      )}
      {navigation.tab === 'Logs' ? (
        <LogLines lines={lines} />
      ) : (
        <TextLines lines={linesBelow > 0 ? [...lines.slice(0, -1), more] : lines} />
      )}
    </Box>
  );
}

/**
 * ink keeps every text that it has measured in a cache that is never emptied, so a busy log would use up the memory.
 * It does not measure what a transform returns, and these lines are already wrapped to fit.
 */
function LogLines({ lines }: { readonly lines: readonly Line[] }): ReactElement {
  return (
    <Box flexShrink={0}>
      <Transform transform={(_, index) => painted(lines[index] ?? [])}>{lines.map(() => ' ').join('\n')}</Transform>
    </Box>
  );
}

function Tabs({ row, tab, frameContext }: Pick<Props, 'row' | 'frameContext'> & Pick<Navigation, 'tab'>): ReactElement {
  const { colours, glyphs, hasColour } = frameContext.theme;
  const tabs = TABS.map((name): TextSpan => {
    if (name !== tab) return [` ${name} `];
    return hasColour ? [` ${name} `, (text) => colours.inverse(colours.bold(text))] : [`[${name}]`];
  });
  const name = row?.type === 'pod' ? `pod/${row.pod.name}` : row && nameOf(row.watched.report, frameContext.namespace);
  return (
    <Box flexShrink={0} overflowX="hidden">
      <Cell line={[[glyphs.rule, colours.dim], ...tabs]} />
      <HorizontalLine glyph={glyphs.rule} borderDimColor={hasColour} />
      {name && <Cell line={[[name, colours.bold]]} wrap="truncate-middle" flexShrink={1} marginLeft={1} />}
    </Box>
  );
}
