// Which lines of a long log say what went wrong.

/** Stands for the lines that are left out. */
export const GAP = '...';

/** How far back an error is looked for. */
export const SEARCHED_LINES = 1000;

/** The API server's refusal (apiserver `endpoints/handlers/responsewriters/errors.go`), however it is quoted. */
export const API_REFUSAL =
  /User \W{0,8}system:serviceaccount:(?<namespace>[\w.-]+):(?<account>[\w.-]+)\W{0,8} cannot (?<verb>\w+) resource \W{0,8}(?<resource>[\w./-]+)\W{0,8} in API group [\\"']{0,8}(?<group>[\w.-]*)[\\"']{0,8} (?:in the namespace \W{0,8}(?<scope>[\w.-]+)|at the cluster scope)/;

/** A frame of the JVM, .NET or Node, or what stands for several. */
const FRAME = /^\s+(at |\.\.\. \d+ (more|common|lines)|--- End of)/;
const CAUSE = /^\s*(Caused by:|---> |\[cause\]:)/;
const EXCEPTION = /\b[\w.$]*(Exception|Error|Throwable)\b/;
const PANIC = /^(panic|fatal error): |\bpanicked at /;
const USAGE = /^\s*usage( of [^:]*)?:/i;
const SEVERE = /\b(fatal|panic|emerg|crit(ical)?)\b|^F\d{4} /i;
const ERROR = /\b(error|exception)\b|^[\w.]+(Error|Exception)\b|^E\d{4} /i;
/** An exception's message may go on for so many lines before its first frame. */
const MESSAGE_LINES = 8;

/** An exception, its cause and a refusal, each with a gap. */
const MAX_EARLIER = 6;

/** The last `length` lines, after those earlier ones that name the error.  */
export function logExcerpt(lines: readonly string[], length: number): readonly string[] {
  const start = Math.max(0, lines.length - length);
  const isExcerpt = start <= MAX_EARLIER && lines.slice(0, start).includes(GAP);
  if (start === 0 || isExcerpt) return lines;
  const refusal = lines.findLastIndex((line) => API_REFUSAL.test(line));
  const earlier = [...new Set([...errorLinesOf(lines), refusal])]
    .filter((index) => index >= 0 && index < start)
    .sort((a, b) => a - b);
  const withGap = (index: number, place: number): readonly string[] =>
    (earlier[place + 1] ?? start) === index + 1 ? lines.slice(index, index + 1) : [lines[index] as string, GAP];
  return [...earlier.flatMap(withGap), ...lines.slice(start)];
}

/** Their indexes. Of the ways in which programs end, the one that comes last in the log counts. */
function errorLinesOf(lines: readonly string[]): readonly number[] {
  const last = (pattern: RegExp): number => lines.findLastIndex((line) => pattern.test(line));
  const [ending] = [stackTraceIn(lines), panicIn(lines), messageAboveUsage(lines), [last(SEVERE)]]
    .filter(([first = -1]) => first >= 0)
    .sort((a, b) => Math.max(...b) - Math.max(...a));
  return ending ?? [lines.findLastIndex((line) => ERROR.test(line) && !FRAME.test(line))];
}

/** The exception of the last trace, and its last cause. */
function stackTraceIn(lines: readonly string[]): readonly number[] {
  const causes: number[] = [];
  for (let frame = lines.findLastIndex((line) => FRAME.test(line)); frame >= 0; ) {
    while (FRAME.test(lines[frame - 1] ?? '')) frame--;
    const before = lines.slice(0, frame).findLastIndex((line) => FRAME.test(line));
    const from = Math.max(before + 1, frame - MESSAGE_LINES);
    const message = lines.slice(from, frame);
    const cause = message.findLastIndex((line) => CAUSE.test(line));
    if (cause >= 0) causes.push(from + cause);
    // The lines between two runs of frames belong to the trace if they open a cause or a suppressed exception.
    if (
      before >= 0 &&
      from === before + 1 &&
      /^\s*(Caused by|Suppressed|\[cause\]):/.test(
        message.find((line) => /\w/.test(line) && !/^\s+\w+: .*,$/.test(line)) ?? '',
      )
    ) {
      frame = before;
      continue;
    }
    const named = message.findLastIndex((line) => EXCEPTION.test(line) && !CAUSE.test(line));
    return [named >= 0 ? from + named : frame - 1, ...causes.slice(0, 1)];
  }
  return [];
}

/** Rust gives its message on the next line. */
function panicIn(lines: readonly string[]): readonly number[] {
  const index = lines.findLastIndex((line) => PANIC.test(line));
  return lines[index]?.endsWith(':') ? [index, index + 1] : [index];
}

function messageAboveUsage(lines: readonly string[]): readonly number[] {
  const usage = lines.findLastIndex((line) => USAGE.test(line));
  // Some programs complain below their usage text.
  const below = lines.findLastIndex((line) => /^\S*\s?error: /i.test(line));
  if (usage < 0 || below > usage) return usage < 0 ? [] : [below];
  const above = lines.slice(0, usage).findLastIndex((line) => line.trim() !== '');
  return [above >= 0 ? above : usage];
}
