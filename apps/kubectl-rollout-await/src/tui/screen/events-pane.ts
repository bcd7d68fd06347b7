import type { KubeObject } from '@rollout-await/core';
import { type EventSummary, eventsOf, type Inspection, type Observation } from '@rollout-await/core/internal';
import { type Line, paragraph } from '../text.js';
import type { Look } from './look.js';
import type { Row } from './outline.js';
import { absenceOf, type Content, note } from './pane.js';

const MAX_EVENTS = 200;

/** The events of the selection and of what is below it, the newest first. */
export function eventsContent(
  row: Row,
  inspection: Inspection,
  { engine }: Observation,
  width: number,
  look: Look,
): Content {
  const reading = eventsOf(engine.snapshot, subjectsOf(row, inspection));
  const { events, needs } = reading;
  if (events.length > 0)
    return { lines: events.slice(0, MAX_EVENTS).flatMap((event) => eventLines(event, width, look)), needs };
  const text = absenceOf(reading, 'No events. A cluster keeps them for about an hour.', look);
  return { lines: note(text, width, look), needs, isEmpty: true };
}

function subjectsOf(row: Row, { object, revisions, pods }: Inspection): readonly KubeObject[] {
  if (row.type === 'pod') return [row.pod.object];
  const revision = row.type === 'object' ? undefined : row.revision;
  const owners = revision ? [revision.object] : [object, revisions[0]?.object];
  return [...owners.filter((each) => each !== undefined), ...(revision?.pods ?? pods).map((pod) => pod.object)];
}

function eventLines(event: EventSummary, width: number, { theme, clock }: Look): readonly Line[] {
  const { colours, marks, glyphs } = theme;
  const { isWarning, reason, count, subject, message, seenAt } = event;
  const heading: Line = [
    [`${clock.age(seenAt).padStart(3)} `, colours.dim],
    [isWarning ? `${marks.cause} ` : '  ', colours.red],
    [reason, (text) => colours.bold(isWarning ? colours.red(text) : text)],
    [`${count > 1 ? ` ${glyphs.times}${count}` : ''}  ${subject}`, colours.dim],
  ];
  return [heading, ...paragraph([['      ']], message.replace(/\s+/g, ' ').trim(), width)];
}
