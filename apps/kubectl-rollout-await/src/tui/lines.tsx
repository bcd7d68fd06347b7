import { Box, type BoxProps, Text, type TextProps } from 'ink';
import { type ReactElement, useMemo } from 'react';
import { type Line, painted } from './text.js';

export interface Size {
  readonly width: number;
  readonly height: number;
}

interface TextLineProps {
  readonly line: Line;
  readonly wrap?: TextProps['wrap'] | undefined;
}

/** One line, which ink truncates if it does not fit. */
export function TextLine({ line, wrap = 'truncate-end' }: TextLineProps): ReactElement {
  return <Text wrap={wrap}>{painted(line) || ' '}</Text>;
}

/** One line in a box that keeps its width when its row is short of room. */
export function Cell({ line, wrap, ...box }: TextLineProps & BoxProps): ReactElement {
  return (
    <Box flexShrink={0} {...box}>
      <TextLine line={line} wrap={wrap} />
    </Box>
  );
}

export function TextLines({
  lines,
  wrap,
  ...box
}: { readonly lines: readonly Line[] } & Pick<TextLineProps, 'wrap'> & BoxProps): ReactElement {
  return (
    <Box flexDirection="column" flexShrink={0} {...box}>
      {lines.map((line, index) => (
        <TextLine key={index} line={line} wrap={wrap} />
      ))}
    </Box>
  );
}

/** A horizontal line of this character, which takes the room that its row has left. */
export function HorizontalLine({ glyph, ...box }: { readonly glyph: string } & BoxProps): ReactElement {
  // If this object changed between frames, ink would apply it without the props below, and reserve all four borders.
  const borderStyle = useMemo(
    () => ({ top: glyph, topLeft: '', topRight: '', left: '', right: '', bottom: '', bottomLeft: '', bottomRight: '' }),
    [glyph],
  );
  return (
    <Box
      flexGrow={1}
      height={1}
      borderStyle={borderStyle}
      borderBottom={false}
      borderLeft={false}
      borderRight={false}
      {...box}
    />
  );
}
