// Picks the lines of a long log that say what went wrong.

import { API_REFUSAL, logLevelOf, withoutColour } from './log-lines.js';

/** Stands for the lines that are left out. */
export const LOG_GAP = '...';

/** How far back an error is looked for. */
export const SEARCHED_LINES = 1000;

/** A stack frame of the JVM, .NET, Node or Ruby, or a line that stands for several omitted frames. */
const FRAME = /^\s+(at |from \S+:\d|\.\.\. \d+ (more|common|lines|levels)|--- End of)/;
const CAUSE = /^\s*(Caused by:|---> |\[cause\]:)/;
const OPENS_INNER_TRACE = /^\s*(Caused by|Suppressed|\[cause\]):/;
const EXCEPTION = /(Exception|Error|Throwable)\b/;
const PANIC = /^(panic|fatal error): |\bpanicked at /;
const USAGE = /^\s*usage( of [^:]*)?:\s*($|[^\d\s])/i;
/** An exception's message may go on for so many lines before its first frame. */
const MESSAGE_LINES = 40;
/** An excerpt adds at most an exception, its cause, a later error and an API refusal, each followed by a gap. */
const MAX_EARLIER_LINES = 8;

/** The last `length` lines, preceded by any earlier lines that name the error. */
export function logExcerpt(lines: readonly string[], length: number): readonly string[] {
  const start = Math.max(0, lines.length - length);
  const isExcerpt = start <= MAX_EARLIER_LINES && lines.slice(0, start).includes(LOG_GAP);
  if (start === 0 || isExcerpt) return lines;
  const refusal = lines.findLastIndex((line) => API_REFUSAL.test(line));
  const earlier = [...new Set([...errorIndexesOf(lines), refusal])]
    .filter((index) => index >= 0 && index < start)
    .sort((a, b) => a - b);
  const withGap = (index: number, place: number): readonly string[] =>
    (earlier[place + 1] ?? start) === index + 1 ? lines.slice(index, index + 1) : [lines[index] as string, LOG_GAP];
  return [...earlier.flatMap(withGap), ...lines.slice(start)];
}

/** The lines that say why a run has failed, or else the last line. Any other line may be about a fault that has passed. */
export function errorLinesOf(lines: readonly string[]): readonly string[] {
  const errors = errorIndexesOf(lines).flatMap((index) => lines[index] ?? []);
  return errors.length > 0 ? errors : lines.slice(-1);
}

/** Finds the last stack trace, traceback, panic, usage message or fatal line, and any error line after that. */
function errorIndexesOf(coloured: readonly string[]): readonly number[] {
  const lines = coloured.map(withoutColour);
  const levels = lines.map(logLevelOf);
  const [ending] = [
    stackTraceIn(lines),
    tracebacksIn(lines),
    panicIn(lines),
    messageAboveUsage(lines),
    [levels.lastIndexOf('fatal')],
  ]
    .filter(([first = -1]) => first >= 0)
    .sort((a, b) => Math.max(...b) - Math.max(...a));
  const error = levels.lastIndexOf('error');
  if (!ending) return [error >= 0 ? error : levels.lastIndexOf('complaint')].filter((index) => index >= 0);
  return error > Math.max(...ending) ? [...ending, error] : ending;
}

/** The exception of the last trace, and its last cause. */
function stackTraceIn(lines: readonly string[]): readonly number[] {
  const isFrame = lines.map((line) => FRAME.test(line));
  const causes: number[] = [];
  for (let frame = isFrame.lastIndexOf(true); frame >= 0; ) {
    while (isFrame[frame - 1]) frame--;
    const before = frame > 0 ? isFrame.lastIndexOf(true, frame - 1) : -1;
    const from = Math.max(before + 1, frame - MESSAGE_LINES);
    const message = lines.slice(from, frame);
    const cause = message.findLastIndex((line) => CAUSE.test(line));
    if (cause >= 0) causes.push(from + cause);
    // Node lists an error's own fields before its cause.
    const opening = message.find((line) => /\w/.test(line) && !/^\s+\w+: .*,$/.test(line)) ?? '';
    if (before >= 0 && from === before + 1 && OPENS_INNER_TRACE.test(opening)) {
      frame = before;
      continue;
    }
    const exception = message.slice(0, cause >= 0 ? cause : undefined).findLastIndex((line) => EXCEPTION.test(line));
    return [exception >= 0 ? from + exception : frame - 1, ...causes.slice(0, 1)];
  }
  return [];
}

/** A traceback that begins more lines than this before the last one is about something else. */
const CHAINED_LINES = 120;

/** Python puts the exception last. Where one has led to others, the first is the cause. */
function tracebacksIn(lines: readonly string[]): readonly number[] {
  const starts = lines.flatMap((line, index) => (line.endsWith('Traceback (most recent call last):') ? index : []));
  const last = starts.at(-1) ?? -1;
  const first = starts.find((index) => index >= last - CHAINED_LINES);
  const exceptionAfter = (start: number): number => lines.findIndex((line, index) => index > start && /^\S/.test(line));
  return first === undefined ? [] : [...new Set([first, last].map(exceptionAfter))];
}

/** Rust gives its message on the next line. */
function panicIn(lines: readonly string[]): readonly number[] {
  const index = lines.findLastIndex((line) => PANIC.test(line));
  return lines[index]?.endsWith(':') ? [index, index + 1] : [index];
}

function messageAboveUsage(lines: readonly string[]): readonly number[] {
  const usage = lines.findLastIndex((line) => USAGE.test(line));
  if (usage < 0) return [];
  // Some programs print the error below their usage text.
  const below = lines.findLastIndex((line) => /^\S*\s?error: /i.test(line));
  const above = lines.slice(0, usage).findLastIndex((line) => line.trim() !== '');
  return [below > usage ? below : above >= 0 ? above : usage];
}
