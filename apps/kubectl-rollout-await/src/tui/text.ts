import stringWidth from 'string-width';
import { printable } from '../output/printable.js';
import type { Paint } from '../output/style.js';

/** Text of one colour. It is made printable when it is measured or drawn, so any text may be put in one. */
export type TextSpan = readonly [text: string, paint?: Paint | undefined];
export type Line = readonly TextSpan[];

// ASCII and our own glyphs, all one column wide. Measuring any other text takes a hundred times longer.
const NARROW = /^[ -~·×•…‖›→←↑↓─-▒■□▪▸▾●○✔✖]*$/;
const graphemes = new Intl.Segmenter();

export function widthOf(text: string): number {
  return NARROW.test(text) ? text.length : stringWidth(text);
}

export function lineWidth(line: Line): number {
  return line.reduce((sum, [text]) => sum + widthOf(printable(text)), 0);
}

/** The longest start of the text that fits. No character is split. */
function fittingStart(text: string, width: number): string {
  if (NARROW.test(text)) return text.slice(0, width);
  let start = '';
  let room = width;
  for (const { segment } of graphemes.segment(text)) {
    room -= widthOf(segment);
    if (room < 0) break;
    start += segment;
  }
  return start;
}

/**
 * Wraps at spaces, and splits a word only if it is longer than a line. Text is wrapped here and not by ink where the
 * number of lines must be known before drawing: to scroll a pane, or to fit the inline view into the terminal.
 */
export function wrap(raw: string, width: number): readonly string[] {
  const lines: string[] = [];
  let rest = printable(raw);
  for (;;) {
    const fitting = fittingStart(rest, Math.max(2, width));
    if (fitting.length === rest.length || fitting === '') return [...lines, rest];
    const space = rest.lastIndexOf(' ', fitting.length);
    const end = space > 0 ? space : splitPointIn(fitting);
    lines.push(rest.slice(0, end));
    rest = rest.slice(space > 0 ? end + 1 : end);
  }
}

/** A long word is split after its last slash, so that an image's name stays with its tag, or else before the tag. */
function splitPointIn(word: string): number {
  const points = [word.lastIndexOf('/') + 1, word.lastIndexOf('@'), word.lastIndexOf(':'), word.lastIndexOf('=') + 1];
  return points.find((at) => at > 1) ?? word.length;
}

/** Wraps text after a lead, such as a mark, and indents the later lines by the lead's width. */
export function paragraph(lead: Line, text: string, width: number, paint?: Paint): readonly Line[] {
  const indent = lineWidth(lead);
  return wrap(text, width - indent).map((line, index) => [
    ...(index === 0 ? lead : [[' '.repeat(indent)] as const]),
    [line, paint],
  ]);
}

/** The line as a string with colour codes. All text passes through this, so none reaches ink without `printable`. */
export function painted(line: Line): string {
  return line.map(([text, paint]) => (paint && text ? paint(printable(text)) : printable(text))).join('');
}
