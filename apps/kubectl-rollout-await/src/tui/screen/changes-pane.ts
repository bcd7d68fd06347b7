import { type Inspection, templateChange } from '@rollout-await/core/internal';
import type { Size } from '../lines.js';
import { type Line, paragraph } from '../text.js';
import type { Look } from './look.js';
import type { Row } from './outline.js';
import { absenceOf, note, type Pane, scrolling } from './pane.js';
import { revisionName } from './tree.js';

/** What changed in the pod template between an old revision and the new one. */
export function changesPane(row: Row, inspection: Inspection, { width, height }: Size, look: Look): Pane {
  const { colours, marks } = look.theme;
  const change = templateChange(inspection, row.type === 'object' ? undefined : row.revision);
  if (!change) {
    const none = 'There is no earlier revision to compare with.';
    return scrolling(
      note(inspection.revisions.length > 0 ? absenceOf(inspection, none, look) : none, width, look),
      height,
    );
  }
  const to = change.to.number === undefined ? 'the change that waits' : revisionName(change.to);
  const heading: Line = [
    [`${revisionName(change.from)} ${marks.arrow} ${to}`, colours.bold],
    ['  pod template', colours.dim],
  ];
  const hunks = change.unified.split('\n').flatMap((line) => {
    const sign = line.charAt(0);
    // Line numbers mean nothing in a text that nobody has as a file.
    if (sign === '@') return paragraph([], line.replace(/^@@.*?@@ ?/, ''), width, colours.cyan);
    const paint = sign === '+' ? colours.green : sign === '-' ? colours.red : colours.dim;
    const indent = line.slice(1).search(/\S|$/);
    return paragraph(
      [[`${sign} ${' '.repeat(Math.min(indent, width / 2))}`, paint]],
      line.slice(1 + indent),
      width,
      paint,
    );
  });
  return scrolling([heading, ...hunks], height);
}
