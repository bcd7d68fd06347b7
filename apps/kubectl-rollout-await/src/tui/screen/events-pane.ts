import type { EventSummary, Inspection, Observation, PodSummary } from '@rollout-await/core/internal';
import { type Line, lineWidth, paragraph } from '../text.js';
import type { FrameContext } from './frame-context.js';
import type { Row } from './outline.js';
import { emptyContent, emptyText, type PaneContent, type PaneEntry } from './pane.js';

const MAX_EVENTS = 200;

/** The events of the selected row and of the rows below it in the tree, the newest first. */
export function eventsContent(
  row: Row,
  inspection: Inspection,
  { model }: Observation,
  width: number,
  frameContext: FrameContext,
): PaneContent {
  const list = model.eventsOf(identitiesOf(row, inspection));
  const { events, needs } = list;
  if (events.length > 0)
    return { entries: events.slice(0, MAX_EVENTS).map((event) => eventEntry(event, width, frameContext)), needs };
  const text = emptyText(list, 'No events. A cluster keeps them for about an hour.', frameContext);
  return emptyContent(text, width, frameContext, needs);
}

function identitiesOf(row: Row, { identity, revisions, pods }: Inspection): readonly PodSummary['identity'][] {
  if (row.type === 'pod') return [row.pod.identity];
  const revision = row.type === 'object' ? undefined : row.revision;
  const owners = revision ? [revision.identity] : [identity, revisions[0]?.identity];
  return [...owners.filter((each) => each !== undefined), ...(revision?.pods ?? pods).map((pod) => pod.identity)];
}

function eventEntry(event: EventSummary, width: number, { theme, frameTime }: FrameContext): PaneEntry {
  const { colours, marks, glyphs } = theme;
  const { isWarning, reason, count, objectLabel, message, seenAt } = event;
  const heading: Line = [
    [`${frameTime.age(seenAt).padStart(3)} `, colours.dim],
    [isWarning ? `${marks.cause} ` : '  ', colours.red],
    [reason, (text) => colours.bold(isWarning ? colours.red(text) : text)],
    [count > 1 ? ` ${glyphs.times}${count}` : '', colours.dim],
  ];
  const indent: Line = [['      ']];
  const withObject: Line = [...heading, [`  ${objectLabel}`, colours.dim]];
  const headings =
    lineWidth(withObject) <= width ? [withObject] : [heading, ...paragraph(indent, objectLabel, width, colours.dim)];
  const oneLine = message.replace(/\s+/g, ' ').trim();
  return { text: `${reason} ${objectLabel} ${oneLine}`, lines: [...headings, ...paragraph(indent, oneLine, width)] };
}
