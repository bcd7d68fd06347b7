import { formatPatch, OMIT_HEADERS, type StructuredPatchHunk, structuredPatch } from 'diff';
import type { JsonMap } from '../../model/json.js';
import { count } from '../../model/text.js';
import { yamlLinesOf } from './yaml-lines.js';

export type UnifiedDiff = (before: JsonMap, after: JsonMap) => string;

type Lines = readonly string[];

/** The characters that the diffs of all the objects of a run may have together. */
const MAX_LENGTH_OF_RUN = 32 * 1024 * 1024;
/** An object still gets this many characters after other objects have used up the run's limit. */
const MIN_LENGTH_OF_OBJECT = 16 * 1024;

/** The search for the shortest diff needs memory for the square of its edits: up to 150 MiB at this limit. */
const MAX_EDITS = 1500;
/** Where lines repeat, the search takes a step for each edit times each line. */
const MAX_STEPS = 50_000_000;

const NO_FILE_NAMES = { oldFileName: '', newFileName: '', oldHeader: undefined, newHeader: undefined };

/** Returns a `unifiedDiff` for the objects of one run, which share a limit on the length of their diffs. */
export function unifiedDiffsOfRun(): UnifiedDiff {
  let lengthLeft = MAX_LENGTH_OF_RUN;
  return (before, after) => {
    const diff = unifiedDiff(before, after, Math.max(lengthLeft, MIN_LENGTH_OF_OBJECT));
    lengthLeft -= diff.length;
    return diff;
  };
}

/**
 * The hunks of a unified diff of two objects as YAML. Each header ends with the keys that enclose the hunk.
 * A note on what could not be shown follows on a line that begins with a backslash, as other notes in a patch do.
 */
export function unifiedDiff(before: JsonMap, after: JsonMap, maxLength = MAX_LENGTH_OF_RUN): string {
  const oldLines = yamlLinesOf(before);
  const newLines = yamlLinesOf(after);
  if (!oldLines || !newLines) return '\\ The object is too large to show; -o json has its changed fields';
  const found = hunksOf(oldLines, newLines) ?? hunksByPosition(oldLines, newLines);
  const enclosingKeysAt = enclosingKeysIn(oldLines);
  const hunks = (found ?? [wholeReplacement(oldLines, newLines)]).map((hunk) => {
    const keys = enclosingKeysAt(hunk.oldStart - 1);
    const text = formatPatch({ ...NO_FILE_NAMES, hunks: [hunk] }, OMIT_HEADERS);
    return keys ? text.replace('\n', () => ` ${keys}\n`) : text;
  });
  const note = found
    ? ''
    : '\\ Too many lines differ to compare them, so all are shown as replaced; -o json has the changed fields\n';
  return (truncate(hunks.join(''), maxLength) + note).slice(0, -1);
}

/** The shortest diff, or `undefined` if finding it would cost too much. */
function hunksOf(oldLines: Lines, newLines: Lines): readonly StructuredPatchHunk[] | undefined {
  const options = { context: 3, maxEditLength: maxEditLengthFor(oldLines, newLines) };
  return structuredPatch('', '', joinLines(oldLines), joinLines(newLines), undefined, undefined, options)?.hunks;
}

/**
 * Repeated lines make the search costly. Here each line is labelled with its distance from the last line that occurs
 * once on each side, and matches only a line with the same label. The diff is right, but may not be the shortest.
 */
function hunksByPosition(oldLines: Lines, newLines: Lines): readonly StructuredPatchHunk[] | undefined {
  const oldIndexes = indexesOfUniqueLines(oldLines);
  const newIndexes = indexesOfUniqueLines(newLines);
  const labelled = (lines: Lines): Lines => {
    let anchor = -1;
    let distance = 0;
    return lines.map((line) => {
      const index = newIndexes.get(line) === undefined ? undefined : oldIndexes.get(line);
      distance = index === undefined ? distance + 1 : 0;
      anchor = index ?? anchor;
      return `${anchor}+${distance} ${line}`;
    });
  };
  return hunksOf(labelled(oldLines), labelled(newLines))?.map((hunk) => ({
    ...hunk,
    lines: hunk.lines.map((line) => line.replace(/(?<=^.)\S+ /, '')),
  }));
}

/** A line that repeats has `undefined` for its index. */
function indexesOfUniqueLines(lines: Lines): ReadonlyMap<string, number | undefined> {
  const indexes = new Map<string, number | undefined>();
  for (const [index, line] of lines.entries()) indexes.set(line, indexes.has(line) ? undefined : index);
  return indexes;
}

function joinLines(lines: Lines): string {
  return lines.length === 0 ? '' : `${lines.join('\n')}\n`;
}

/**
 * The library does not search among lines that only one side has, so they cost nothing, but it counts them as edits.
 */
function maxEditLengthFor(oldLines: Lines, newLines: Lines): number {
  const searched = Math.min(MAX_EDITS, Math.ceil(MAX_STEPS / (oldLines.length + newLines.length + 1)));
  return searched + countMissing(oldLines, newLines) + countMissing(newLines, oldLines);
}

function countMissing(lines: Lines, from: Lines): number {
  const present = new Set(from);
  return lines.filter((line) => !present.has(line)).length;
}

function wholeReplacement(oldLines: Lines, newLines: Lines): StructuredPatchHunk {
  const lines = [...oldLines.map((line) => `-${line}`), ...newLines.map((line) => `+${line}`)];
  return { oldStart: 1, oldLines: oldLines.length, newStart: 1, newLines: newLines.length, lines };
}

/** Keeps the whole lines that fit, and adds a note that counts the others. */
function truncate(text: string, maxLength: number): string {
  if (text.length <= maxLength) return text;
  const end = text.lastIndexOf('\n', maxLength - 1) + 1;
  const omitted = count(text.slice(end).split('\n').length - 1, 'more line');
  return `${text.slice(0, end)}\\ ${omitted} did not fit; diff this object by itself to see more\n`;
}

/** Returns a function that gives the keys above a line. It reads the lines once, so call it with rising indexes. */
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
