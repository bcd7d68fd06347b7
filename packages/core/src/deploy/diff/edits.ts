import { diffArrays } from 'diff';

/** Lines from `oldStart` up to `oldEnd` become those from `newStart` up to `newEnd`. They count from 0. */
export interface Edit {
  readonly oldStart: number;
  readonly oldEnd: number;
  readonly newStart: number;
  readonly newEnd: number;
}

type Lines = readonly string[];

/** The search for the shortest diff takes memory by the square of the changed lines. */
const MAX_CHANGED_LINES = 1500;
/** Where lines repeat, it takes time by the changed lines times all lines. */
const MAX_STEPS = 50_000_000;

/**
 * The shortest edits, if they are cheap to find. Otherwise the texts are cut at the lines that each has just once, such
 * as keys, and a part that is still too costly is replaced whole.
 */
export function editsBetween(before: Lines, after: Lines): readonly Edit[] {
  const limit = Math.min(MAX_CHANGED_LINES, Math.ceil(MAX_STEPS / (before.length + after.length + 1)));
  const search = (part: Edit): readonly Edit[] | undefined =>
    shortestEdits(before.slice(part.oldStart, part.oldEnd), after.slice(part.newStart, part.newEnd), limit)?.map(
      (edit) => shifted(edit, part),
    );
  return (
    shortestEdits(before, after, limit) ??
    partsBetweenLandmarks(before, after, limit)
      .map((part) => narrowed(part, before, after))
      .filter(({ oldStart, oldEnd, newStart, newEnd }) => oldStart < oldEnd || newStart < newEnd)
      .flatMap((part) => search(part) ?? part)
  );
}

function shortestEdits(before: Lines, after: Lines, limit: number): readonly Edit[] | undefined {
  // The library sets aside the lines that only one side has, so they cost nothing, yet it counts them as edits.
  const maxEditLength = limit + countMissing(before, after) + countMissing(after, before);
  const changes = diffArrays([...before], [...after], { maxEditLength });
  if (!changes) return undefined;
  const edits: Edit[] = [];
  let [oldStart, oldEnd, newStart, newEnd] = [0, 0, 0, 0];
  for (const { added, removed, count } of [...changes, { added: false, removed: false, count: 0 }]) {
    const isCommon = !added && !removed;
    if (isCommon && (oldStart < oldEnd || newStart < newEnd)) edits.push({ oldStart, oldEnd, newStart, newEnd });
    if (!added) oldEnd += count;
    if (!removed) newEnd += count;
    if (isCommon) [oldStart, newStart] = [oldEnd, newEnd];
  }
  return edits;
}

function countMissing(lines: Lines, from: Lines): number {
  const present = new Set(from);
  return lines.reduce((missing, line) => missing + Number(!present.has(line)), 0);
}

function shifted({ oldStart, oldEnd, newStart, newEnd }: Edit, by: Edit): Edit {
  return {
    oldStart: by.oldStart + oldStart,
    oldEnd: by.oldStart + oldEnd,
    newStart: by.newStart + newStart,
    newEnd: by.newStart + newEnd,
  };
}

/** A landmark is a line that each side has once, and that has not moved past the others. */
function partsBetweenLandmarks(before: Lines, after: Lines, limit: number): readonly Edit[] {
  const [oldPlaces, newPlaces] = [placesOfSingleLines(before), placesOfSingleLines(after)];
  const inBoth = (line: string): boolean => oldPlaces.has(line) && newPlaces.has(line);
  const changes = diffArrays(before.filter(inBoth), after.filter(inBoth), { maxEditLength: limit }) ?? [];
  const parts: Edit[] = [];
  let [oldStart, newStart] = [0, 0];
  for (const line of changes.flatMap(({ added, removed, value }) => (added || removed ? [] : value))) {
    const [oldEnd = 0, newEnd = 0] = [oldPlaces.get(line), newPlaces.get(line)];
    if (oldStart < oldEnd || newStart < newEnd) parts.push({ oldStart, oldEnd, newStart, newEnd });
    [oldStart, newStart] = [oldEnd + 1, newEnd + 1];
  }
  return [...parts, { oldStart, oldEnd: before.length, newStart, newEnd: after.length }];
}

function placesOfSingleLines(lines: Lines): ReadonlyMap<string, number> {
  const places = new Map<string, number>();
  const repeated = new Set<string>();
  lines.forEach((line, index) => void (places.has(line) ? repeated.add(line) : places.set(line, index)));
  for (const line of repeated) places.delete(line);
  return places;
}

/** Without the lines that both sides have at the start and at the end. */
function narrowed(part: Edit, before: Lines, after: Lines): Edit {
  let { oldStart, oldEnd, newStart, newEnd } = part;
  const hasBoth = (): boolean => oldStart < oldEnd && newStart < newEnd;
  while (hasBoth() && before[oldStart] === after[newStart]) [oldStart, newStart] = [oldStart + 1, newStart + 1];
  while (hasBoth() && before[oldEnd - 1] === after[newEnd - 1]) [oldEnd, newEnd] = [oldEnd - 1, newEnd - 1];
  return { oldStart, oldEnd, newStart, newEnd };
}
