import type { ObjectRef, PreflightCause, Problem } from '@rollout-await/core';
import { keyOf } from '@rollout-await/core/internal';
import type { TextContext } from './object-text.js';
import { printable } from './printable.js';
import { headingOf, messageLines, nameOf } from './wording.js';

export interface PreflightEntry {
  readonly object: ObjectRef;
  readonly cause: PreflightCause;
}

type CheckedRef = ObjectRef & { readonly preflight?: readonly PreflightCause[] };

/** The preflight findings of the objects. One that refuses the set is left out, since it is printed as a problem. */
export function preflightEntriesOf(
  objects: readonly CheckedRef[],
  problems: readonly Problem[] = [],
): readonly PreflightEntry[] {
  const refused = new Set(problems.map((problem) => `${keyOf(problem)} ${problem.reason}`));
  return objects.flatMap((object) =>
    (object.preflight ?? [])
      .filter(({ reason }) => !refused.has(`${keyOf(object)} ${reason}`))
      .map((cause) => ({ object, cause })),
  );
}

export function preflightLines(
  { object, cause }: PreflightEntry,
  { style, namespace }: TextContext,
): readonly string[] {
  const { colours, marks } = style;
  const place = cause.source ? printable(`${cause.source.file}:${cause.source.line}: `) : '';
  return [
    `${colours.yellow(marks.cause)} ${place}${colours.bold(nameOf(object, namespace))}: ${colours.yellow(`${cause.note ? 'note' : 'foreseen'}: ${headingOf(cause, style)}`)}`,
    ...messageLines(cause).map((line) => `    ${line}`),
    ...(cause.advice ? [`    ${colours.cyan(marks.arrow)} ${printable(cause.advice)}`] : []),
  ];
}
