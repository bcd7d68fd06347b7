import type { Cause, ObjectReport } from '@rollout-await/core';
import { count, listText, titleOf } from '@rollout-await/core/internal';
import { printable } from './printable.js';
import { changeLines, outageText } from './recent-changes-text.js';
import { type SharedCause, sharedCausesIn } from './shared-causes.js';
import type { Style } from './style.js';
import { factLines, headingOf, messageLines, nameOf, nextStepOf } from './wording.js';

export interface TextContext {
  readonly style: Style;
  readonly namespace: string | undefined;
  /** The current time, so that times can be given as ages too. It is absent for saved objects. */
  readonly now?: number | undefined;
}

const MAX_NAMED = 20;
/** The reasons that no controller will resolve without a change by the user. */
const BROKEN_LINK = /^(NoMatchingPods|PortNotFound|MissingBackend|MissingRequest|MissingSecret)$/;

export function causeLines(cause: Cause, style: Style, heading = headingOf(cause, style)): readonly string[] {
  const { colours, marks } = style;
  const nextStep = nextStepOf(cause);
  return [
    colours.bold((cause.severity === 'slow' ? colours.yellow : colours.red)(heading)),
    ...(cause.message ? messageLines(cause) : []).map((line) => `  ${line}`),
    ...factLines(cause).map((line) => `  ${line}`),
    ...(cause.logs ?? []).map((line) => `  ${colours.dim(marks.bar)} ${printable(line)}`),
    ...(nextStep ? [`  ${colours.cyan(marks.arrow)} ${nextStep}`] : []),
  ];
}

/** The state as people read it. JSON calls a stuck or down workload `progressing`, which would mislead in text. */
export function stateWordOf({ state, reason, outage, causes }: ObjectReport): string {
  if (state !== 'progressing') return state;
  if (outage) return outage.extent === 'total' ? 'down' : 'degraded';
  return BROKEN_LINK.test(reason) || causes.some(({ severity }) => severity !== 'slow') ? 'stuck' : state;
}

export function objectLine(object: ObjectReport, stateText: string, { style, namespace, now }: TextContext): string {
  const mark =
    object.outage && object.state === 'progressing' ? style.colours.red(style.marks.cause) : style.mark(object.state);
  const outage = object.outage ? `${outageText(object.outage, now)}; ` : '';
  return `${mark} ${style.colours.bold(nameOf(object, namespace))}${stateText ? ` ${stateText}` : ''}: ${outage}${printable(object.message)}`;
}

/** Each object with its causes. A cause that several objects share is printed once, before the objects. */
export function objectBlocks(
  objects: readonly ObjectReport[],
  stateTextOf: (object: ObjectReport) => string,
  context: TextContext,
): readonly string[] {
  const { style } = context;
  const shared = sharedCausesIn(objects);
  const blocks = objects.flatMap((object) => {
    const warnings = (object.warnings ?? []).map(
      (text) => `  ${style.colours.yellow(style.marks.cause)} ${printable(text)}`,
    );
    const details = detailsOf(object, shared, context).flatMap((lines) => ['', ...lines.map((line) => `  ${line}`)]);
    return [
      objectLine(object, stateTextOf(object), context),
      ...warnings,
      ...details,
      ...(details.length > 0 ? [''] : []),
    ];
  });
  return [...[...new Set(shared.values())].flatMap((each) => [...sharedLines(each, context), '']), ...blocks];
}

export function sharedLines({ cause, objects }: SharedCause, { style, namespace }: TextContext): readonly string[] {
  const names = objects.map((object) => nameOf(object, namespace));
  const message = `${cause.message.split('\n')[0]}\nIt holds up ${listText(names, MAX_NAMED)}.`;
  const heading = printable(`${titleOf(cause.reason)} ${style.marks.dot} ${count(objects.length, 'object')}`);
  return causeLines({ ...cause, message, ...(hasRollbackHint(cause) && NO_STEP) }, style, heading);
}

const NO_STEP = { advice: undefined, hintParts: undefined };

/** A rollback hint differs for each workload, so it is printed with the workload and not with the shared cause. */
function hasRollbackHint({ hintParts }: Cause): boolean {
  return hintParts?.verb === 'rollout undo' || hintParts?.object.type === 'release';
}

/** The paragraphs below an object's line: its causes, and what changed. */
export function detailsOf(
  { causes, changes = [] }: ObjectReport,
  shared: ReadonlyMap<Cause, SharedCause>,
  { style, now, isPublic }: Pick<TextContext, 'style' | 'now'> & { readonly isPublic?: boolean },
): readonly (readonly string[])[] {
  const ofCauses = causes.map((cause) => {
    if (!shared.has(cause)) return causeLines(cause, style);
    const rest = {
      ...cause,
      message: cause.message.split('\n').slice(1).join('\n'),
      ...(!hasRollbackHint(cause) && NO_STEP),
    };
    return causeLines(rest, style, `${headingOf(cause, style)} ${style.marks.dot} as above`);
  });
  const lines = changeLines(changes, { now, isPublic }).map((line) => `  ${line}`);
  return lines.length > 0 ? [...ofCauses, [style.colours.bold('What changed'), ...lines]] : ofCauses;
}
