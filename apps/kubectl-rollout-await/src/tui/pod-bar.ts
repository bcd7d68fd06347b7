import type { ObjectReport } from '@rollout-await/core';
import type { Line, TextSpan } from './text.js';
import { isStuck, type Theme } from './theme.js';

/** A cell for each pod, scaled down where there are too many. The kinds differ in shape, not only in colour. */
export function podBar(object: ObjectReport, width: number, { glyphs, colours }: Theme): Line {
  if (!object.replicas) return [];
  const { desired, updated, available, old } = object.replicas;
  const kinds = [
    { pods: available, glyph: glyphs.available, paint: colours.green },
    { pods: updated - available, glyph: glyphs.unavailable, paint: isStuck(object) ? colours.red : colours.cyan },
    { pods: desired - updated, glyph: glyphs.uncreated, paint: colours.dim },
    { pods: old, glyph: glyphs.old, paint: colours.dim },
  ].filter(({ pods }) => pods > 0);
  const total = kinds.reduce((sum, { pods }) => sum + pods, 0);
  // Every kind keeps a cell, so that one bad pod in a hundred shows.
  const spare = Math.max(0, Math.min(width, total) - kinds.length);
  const share = (pods: number): number => Math.round((pods * spare) / Math.max(1, total - kinds.length));
  let before = 0;
  return kinds.map(({ pods, glyph, paint }): TextSpan => {
    const cells = 1 + share(before + pods - 1) - share(before);
    before += pods - 1;
    return [glyph.repeat(cells), paint];
  });
}
