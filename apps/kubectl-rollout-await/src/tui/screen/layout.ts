import type { Size } from '../lines.js';

interface Layout {
  readonly isSideBySide: boolean;
  /** Includes the tree's heading. */
  readonly tree: Size;
  /** Includes the tabs. */
  readonly detail: Size;
}

const SIDE_BY_SIDE_WIDTH = 149;
/** A space and the border. */
export const DIVIDER_WIDTH = 2;
const MIN_DETAIL_WIDTH = 50;
const MIN_SPLIT_HEIGHT = 12;

/** How many rows the tree may have. Above the detail, that is half the body, or more if the broken workloads need it. */
export function maxTreeRows({ width, height }: Size, broken: number): number {
  const wanted = Math.max(Math.ceil(height / 2), broken + 1);
  const takesAll = width >= SIDE_BY_SIDE_WIDTH || height < MIN_SPLIT_HEIGHT || height - wanted < 1;
  return (takesAll ? height : wanted) - 1;
}

/**
 * Divides the body between the tree and the detail. The sizes are needed before ink lays anything out, because only
 * the rows and lines that are visible are built. `wanted` is what the tree needs to show all of its rows and names.
 */
export function layoutOf({ width, height }: Size, wanted: Size, maxRows: number): Layout {
  if (width >= SIDE_BY_SIDE_WIDTH) {
    const usual = Math.min(110, Math.floor(width * 0.55));
    const left = Math.max(usual, Math.min(wanted.width, width - DIVIDER_WIDTH - MIN_DETAIL_WIDTH));
    return {
      isSideBySide: true,
      tree: { width: left, height },
      detail: { width: width - left - DIVIDER_WIDTH, height },
    };
  }
  const upper = height < MIN_SPLIT_HEIGHT ? height : Math.min(Math.max(wanted.height + 2, 6), maxRows + 1);
  return { isSideBySide: false, tree: { width, height: upper }, detail: { width, height: height - upper } };
}
