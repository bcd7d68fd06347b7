import type { Forecast, ObjectRef, Problem } from '@rollout-await/core';
import { keyOf } from '@rollout-await/core/internal';
import type { TextContext } from './object-text.js';
import { printable } from './printable.js';
import { headingOf, messageLines, nameOf } from './wording.js';

export interface Foreseen {
  readonly object: ObjectRef;
  readonly cause: Forecast;
}

type Examined = ObjectRef & { readonly preflight?: readonly Forecast[] };

/** Under `--preflight=strict` each is a problem too, and is shown as that. */
export function foreseenIn(objects: readonly Examined[], problems: readonly Problem[] = []): readonly Foreseen[] {
  const refused = new Set(problems.map((problem) => `${keyOf(problem)} ${problem.reason}`));
  return objects.flatMap((object) =>
    (object.preflight ?? [])
      .filter(({ reason }) => !refused.has(`${keyOf(object)} ${reason}`))
      .map((cause) => ({ object, cause })),
  );
}

export function forecastLines({ object, cause }: Foreseen, { style, namespace }: TextContext): readonly string[] {
  const { colours, marks } = style;
  const place = cause.source ? printable(`${cause.source.file}:${cause.source.line}: `) : '';
  return [
    `${colours.yellow(marks.cause)} ${place}${colours.bold(nameOf(object, namespace))}: ${colours.yellow(`${cause.note ? 'note' : 'foreseen'}: ${headingOf(cause, style)}`)}`,
    ...messageLines(cause).map((line) => `    ${line}`),
    ...(cause.advice ? [`    ${colours.cyan(marks.arrow)} ${printable(cause.advice)}`] : []),
  ];
}
