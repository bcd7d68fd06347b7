import type { Inspection, Observation } from '@rollout-await/core/internal';
import { changeLines } from '../../output/recent-changes-text.js';
import { type Line, paragraph } from '../text.js';
import type { Theme } from '../theme.js';
import type { FrameContext } from './frame-context.js';
import type { Row } from './outline.js';
import { emptyContent, emptyText, indented, type PaneContent, unsearchable } from './pane.js';
import { revisionName } from './tree.js';

/** What changed in the pod template between an old revision and the new one. */
export function changesContent(
  row: Row,
  inspection: Inspection,
  { model }: Observation,
  width: number,
  frameContext: FrameContext,
): PaneContent {
  const { colours, marks } = frameContext.theme;
  const change = model.templateChange(inspection, row.type === 'object' ? undefined : row.revision);
  if (!change) {
    const none = 'There is no earlier revision to compare with.';
    const text = inspection.revisions.length > 0 ? emptyText(inspection, none, frameContext) : none;
    return emptyContent(text, width, frameContext);
  }
  const to = (change.to.number ?? change.to.hash) === undefined ? 'the pending change' : revisionName(change.to);
  const heading: Line = [[`Pod template, ${revisionName(change.from)} ${marks.arrow} ${to}`, colours.dim]];
  const fields = change.fields.flatMap(({ path, lines }) => [
    ...paragraph([], path, width, colours.bold),
    ...lines.flatMap((line) => diffLine(line, width, frameContext.theme)),
  ]);
  const replaced = (row.watched.report.changes ?? []).filter(({ forerunner, object }) =>
    [`-${forerunner}`, `+${object.name}`].every((line) => change.fields.some(({ lines }) => lines.includes(line))),
  );
  const keys = changeLines(replaced, {}).flatMap((line) => indented(line.slice(2), width));
  return { entries: unsearchable([heading, ...fields, ...(keys.length > 0 ? [[], ...keys] : [])]) };
}

function diffLine(line: string, width: number, { colours }: Theme): readonly Line[] {
  const sign = line.charAt(0);
  const paint = sign === '+' ? colours.green : sign === '-' ? colours.red : colours.dim;
  const indent = Math.min(line.slice(1).search(/\S|$/), Math.floor(width / 2));
  return paragraph([[`  ${sign} ${' '.repeat(indent)}`, paint]], line.slice(1 + indent), width, paint);
}
