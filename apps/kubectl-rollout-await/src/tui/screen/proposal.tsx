import { labelOf, type NextStep, type Observation, stringifyJson } from '@rollout-await/core/internal';
import type { ReactElement } from 'react';
import { whereText } from '../../output/where.js';
import { type Size, TextLines } from '../lines.js';
import { type Line, paragraph } from '../text.js';
import type { Theme } from '../theme.js';

interface Props extends Size {
  readonly step: NextStep;
  readonly scroll: number;
  readonly observation: Observation;
  readonly theme: Theme;
}

/** Shows the exact write that `y` would make, and its context and namespace. */
export function Proposal({ step, scroll, observation: { context }, theme, width, height }: Props): ReactElement {
  const { colours, glyphs } = theme;
  const margin: Line = [['  ']];
  const text = (words: string, paint?: Line[number][1], lead = margin): readonly Line[] =>
    paragraph(lead, words, width, paint);
  const side = (sign: string, value: unknown, paint: Line[number][1]): readonly Line[] =>
    value === null
      ? []
      : text(typeof value === 'string' ? value : stringifyJson(value), paint, [[`    ${sign} `, paint]]);
  const head = [
    [],
    ...text(`${step.title}: ${labelOf(step.object)}`, colours.bold),
    ...text(`In ${whereText({ context, namespace: step.object.namespace })}`, (each) =>
      colours.bold(colours.yellow(each)),
    ),
    [],
  ];
  const body = [
    ...step.fields.flatMap(({ path, before, after }) => [
      ...text(`spec.template.${path}`),
      ...side('-', before, colours.red),
      ...side('+', after, colours.green),
    ]),
    ...(step.fields.length > 0 ? [[]] : []),
    ...step.notes.flatMap((note) => text(note)),
  ];
  const room = Math.max(2, height - head.length);
  const rest = body.slice(Math.max(0, Math.min(scroll, body.length - room)));
  const more: Line = [[`  ${glyphs.ellipsis} ${rest.length - room + 1} more lines (${glyphs.upDown})`, colours.bold]];
  const lines = [...head, ...(rest.length > room ? [...rest.slice(0, room - 1), more] : rest)];
  return <TextLines lines={lines} />;
}
