import { Box, Transform } from 'ink';
import { type ReactElement, useContext } from 'react';
import { StandIn } from './terminal/stand-ins.js';
import { clip, type Line, painted } from './text.js';
import type { Theme } from './theme.js';

export interface Size {
  readonly width: number;
  readonly height: number;
}

interface Props extends Size {
  readonly lines: readonly Line[];
  readonly theme: Theme;
}

/** A block of text, cut to its size. All text is drawn through this, so none escapes `printable`. */
export function Lines({ lines, width, height, theme }: Props): ReactElement {
  const standIn = useContext(StandIn);
  const texts = lines.slice(0, Math.max(0, height)).map((line) => painted(clip(line, width, theme.glyphs.ellipsis)));
  // As a transform, the text is not measured again, and stays out of a cache of ink's that is never emptied.
  return (
    <Box width={width} height={height} flexShrink={0}>
      <Transform transform={(_, index) => standIn(texts[index] ?? '')}>{texts.map(() => ' ').join('\n')}</Transform>
    </Box>
  );
}
