import type { JsonMap } from '../../model/json.js';
import { count } from '../../model/text.js';
import { type Edit, editsBetween } from './edits.js';
import { yamlLinesOf } from './yaml-lines.js';

export type UnifiedDiff = (before: JsonMap, after: JsonMap) => string;

type Lines = readonly string[];

const MAX_LENGTH_OF_RUN = 32 * 1024 * 1024;
/** What an object still gets once others have used up the run's share. */
const MIN_LENGTH_OF_OBJECT = 16 * 1024;

/** `unifiedDiff` for the objects of one run, which share a limit on the length of their hunks. */
export function unifiedDiffsOfRun(): UnifiedDiff {
  let left = MAX_LENGTH_OF_RUN;
  return (before, after) => {
    const hunks = unifiedDiff(before, after, 3, Math.max(left, MIN_LENGTH_OF_OBJECT));
    left -= hunks.length;
    return hunks;
  };
}

/**
 * The hunks of a unified diff of two objects as YAML. Each header ends with the keys that enclose the hunk.
 * What is left out is noted on a last line that begins with a backslash, as other notes in a patch do.
 */
export function unifiedDiff(before: JsonMap, after: JsonMap, context = 3, maxLength = MAX_LENGTH_OF_RUN): string {
  const [oldLines, newLines] = [yamlLinesOf(before), yamlLinesOf(after)];
  if (!oldLines || !newLines) return '\\ The object is too large to show; -o json has its changed fields';
  const shown: string[] = [];
  let [length, unshown] = [0, 0];
  for (const line of linesOfHunks(oldLines, newLines, context)) {
    length += line.length + 1;
    if (length <= maxLength) shown.push(line);
    else unshown++;
  }
  if (unshown > 0) shown.push(`\\ ${count(unshown, 'more line')} did not fit; diff this object by itself to see more`);
  return shown.join('\n');
}

function* linesOfHunks(oldLines: Lines, newLines: Lines, context: number): Generator<string> {
  const enclosingKeys = enclosingKeysIn(oldLines);
  for (const { span, edits } of hunksOf(editsBetween(oldLines, newLines), context)) {
    const lead = Math.min(context, span.oldStart);
    const trail = Math.min(context, oldLines.length - span.oldEnd);
    const range = (start: number, end: number, { length }: Lines): string =>
      `${Math.min(start - lead + 1, length)},${lead + end - start + trail}`;
    let at = span.oldStart - lead;
    yield `@@ -${range(span.oldStart, span.oldEnd, oldLines)} +${range(span.newStart, span.newEnd, newLines)} @@ ${enclosingKeys(at)}`.trimEnd();
    for (const { oldStart, oldEnd, newStart, newEnd } of edits) {
      for (; at < oldEnd; at++) yield (at < oldStart ? ' ' : '-') + oldLines[at];
      for (let added = newStart; added < newEnd; added++) yield `+${newLines[added]}`;
    }
    for (; at < span.oldEnd + trail; at++) yield ` ${oldLines[at]}`;
  }
}

interface Hunk {
  /** From the start of its first edit to the end of its last. */
  span: Edit;
  readonly edits: Edit[];
}

/** Edits whose context lines would touch share a hunk. */
function hunksOf(edits: readonly Edit[], context: number): readonly Hunk[] {
  const hunks: Hunk[] = [];
  for (const edit of edits) {
    const last = hunks.at(-1);
    if (last && edit.oldStart - last.span.oldEnd <= 2 * context) {
      last.span = { ...last.span, oldEnd: edit.oldEnd, newEnd: edit.newEnd };
      last.edits.push(edit);
    } else hunks.push({ span: edit, edits: [edit] });
  }
  return hunks;
}

/** Gives the keys above a line. It reads the text once, so it must be asked in the order of the lines. */
function enclosingKeysIn(lines: Lines): (index: number) => string {
  const open: { readonly line: string; readonly depth: number }[] = [];
  let next = 0;
  return (index) => {
    let depth = -1;
    for (; next <= index; next++) {
      const line = lines[next] ?? '';
      depth = line.search(/[^ -]/);
      if (depth < 0) continue;
      while ((open.at(-1)?.depth ?? -1) >= depth) open.pop();
      open.push({ line, depth });
    }
    const above = depth < 0 ? [] : open.slice(0, -1);
    return above.map((each) => each.line.slice(each.depth).split(/:(?: |$)/, 1)[0]).join('.');
  };
}
