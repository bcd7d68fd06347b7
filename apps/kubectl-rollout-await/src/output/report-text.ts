import type { ObjectReport, Problem, Report } from '@rollout-await/core';
import { count, formatDuration, TEST_WORDS } from '@rollout-await/core/internal';
import { objectBlocks, stateWordOf, type TextContext } from './object-text.js';
import { printable, printableLine } from './printable.js';
import { keptText, releaseText, rollbackText } from './release-text.js';
import { nameOf } from './wording.js';

export function problemLines(problem: Problem, { style, namespace }: TextContext): readonly string[] {
  const { source, message, advice } = problem;
  const place = source ? printable(`${source.file}:${source.line}: `) : '';
  return [
    `${style.mark('failed')} ${place}${style.colours.bold(nameOf(problem, namespace))}: ${printable(message)}`,
    ...(advice ? [`    ${style.colours.cyan(style.marks.arrow)} ${printable(advice)}`] : []),
  ];
}

export function tallyOf(objects: readonly ObjectReport[]): string {
  // For an object that apply did not judge, say why not instead of giving a state.
  const words = objects.map((object) => {
    const { state, reason, deleted } = object;
    if (reason === 'NotAwaited' || reason === 'NotWritten')
      return reason === 'NotAwaited' ? 'not awaited' : 'not written';
    return deleted && state === 'ready' ? 'deleted' : stateWordOf(object);
  });
  return [
    'ready',
    'unverified',
    'not awaited',
    'deleted',
    'suspended',
    'progressing',
    'not written',
    'stuck',
    'degraded',
    'down',
    'failed',
  ]
    .map((word) => [words.filter((each) => each === word).length, word] as const)
    .filter(([amount]) => amount > 0)
    .map(([amount, state]) => `${amount} ${state}`)
    .join(', ');
}

export const OUTCOME_WORDS = {
  ready: 'ready',
  failed: 'failed',
  timeout: 'timed out',
  pending: 'not ready',
  interrupted: 'interrupted',
  error: 'stopped',
} as const;

/** The end of a run: what is not ready and why. The worst comes last, since people read a CI log from its end. */
export function reportLines(report: Report, context: TextContext): readonly string[] {
  const { colours, marks } = context.style;
  const warnings = report.objects
    .filter(({ state }) => state === 'ready' || state === 'unverified')
    .flatMap((object) =>
      (object.warnings ?? []).map(
        (text) => `${colours.yellow(marks.cause)} ${nameOf(object, context.namespace)}: ${printable(text)}`,
      ),
    );
  const { kept = [], outcome } = report.rollback ?? report;
  // A failed run prunes nothing, so the objects that were kept only for that reason are not listed.
  const keptLines = kept
    .filter(
      ({ reason }) =>
        outcome === 'ready' ||
        (reason !== 'Postponed' && (reason !== 'InUse' || report.release?.action === 'uninstall')),
    )
    .map((object) => `${colours.yellow(marks.cause)} ${keptText(object, context.namespace)}`);
  if (!report.rollback)
    return [
      ...warnings,
      ...keptLines,
      ...outcomeLines(report, context),
      ...testLines(report, context),
      ...releaseLines(report, context),
      ...commandLines(report, context),
    ];

  const { rollback } = report;
  const isRolledBack = rollback.outcome === 'ready';
  return [
    ...warnings,
    ...outcomeLines(report, context),
    ...testLines(report, context),
    '',
    ...keptLines,
    `${context.style.mark(isRolledBack ? 'ready' : 'failed')} ${colours.bold(rollbackText(rollback))}`,
    ...(isRolledBack ? [] : outcomeLines(rollback, context)),
  ];
}

function testLines({ objects }: Report, { style, namespace }: TextContext): readonly string[] {
  const passed = objects.filter(({ test }) => test === 'passed').length;
  return [
    ...(passed > 0 ? [`${style.mark('ready')} ${count(passed, 'test')} passed`] : []),
    ...objects.flatMap((object) =>
      object.test && object.test !== 'passed'
        ? `${style.mark('failed')} the test ${nameOf(object, namespace)} ${TEST_WORDS[object.test]}`
        : [],
    ),
  ];
}

function releaseLines(report: Report, { style }: TextContext): readonly string[] {
  const text = releaseText(report);
  if (!text) return [];
  const notes = report.release?.notes?.split(/\r?\n/).map((line) => `  ${printableLine(line)}`.trimEnd());
  if (report.outcome === 'ready')
    return [...(notes ? ['', "The chart's notes:", ...notes, ''] : []), `${style.mark('ready')} ${text}`];
  const { hint } = report.release ?? {};
  const nextStep = hint ? [`  ${style.colours.cyan(style.marks.arrow)} To go back: ${printable(hint)}`] : [];
  return ['', `${style.mark('failed')} ${text}`, ...nextStep];
}

function commandLines({ run, objects }: Report, { style }: TextContext): readonly string[] {
  if (!run?.message) return [];
  const nextStep = run.advice ? [`  ${style.colours.cyan(style.marks.arrow)} ${run.advice}`] : [];
  return [
    ...(objects.some(({ causes }) => causes.length > 0) ? [''] : []),
    `${style.mark('failed')} ${run.message}`,
    ...nextStep,
  ];
}

function isUntouched({ reason, migrated, deleted }: ObjectReport): boolean {
  return reason === 'NotWritten' && !migrated && !deleted;
}

function outcomeLines(report: Report, context: TextContext): readonly string[] {
  const { outcome, objects, unknownSince } = report;
  const { colours, marks } = context.style;
  const after = `after ${formatDuration(report.durationMs)}`;
  if (outcome === 'ready' && report.run && objects.length === 0)
    return [`${context.style.mark('ready')} the workloads that changed were deleted, so there is nothing to judge`];
  // Another tool's output may have pushed the object's own line out of sight.
  if (outcome === 'ready')
    return objects.length > 1 || report.run
      ? [`${context.style.mark('ready')} ${count(objects.length, 'object')} ${after}: ${tallyOf(objects)}`]
      : [];

  // If the whole set was refused, only its problems are printed.
  if (outcome === 'error' && objects.every(isUntouched)) return [];

  const severityRank = ({ state, causes }: ObjectReport): number =>
    state === 'failed' ? 2 : Math.min(1, causes.length);
  const stateTextOf = (object: ObjectReport): string => {
    const { state, reason } = object;
    if (reason === 'NotWritten' || reason === 'WriteUnanswered') return '';
    if (object.test === 'couldNotRun') return TEST_WORDS.couldNotRun;
    if (state !== 'progressing') return state === 'failed' ? `failed ${after}` : `is still ${state} ${after}`;
    return outcome === 'timeout' ? `timed out ${after}` : `is still ${stateWordOf(object)}`;
  };
  const unready = objects
    .filter(({ state, reason }) => state !== 'ready' && state !== 'unverified' && reason !== 'NotFound')
    // An object that was never read is left out, since the error says why.
    .filter(({ reason, change }) => outcome !== 'error' || reason !== 'NotRead' || change !== undefined)
    .sort((a, b) => severityRank(a) - severityRank(b));
  const blocks = objectBlocks(unready, stateTextOf, context);
  const needsSummary =
    outcome !== 'error' &&
    !(report.run?.message && blocks.length === 0) &&
    (objects.length !== 1 || blocks.length === 0 || outcome === 'interrupted');
  const summary = `${colours.red(marks.failed)} ${OUTCOME_WORDS[outcome]} ${after}${objects.length > 0 ? `: ${tallyOf(objects)}` : ''}`;
  const lines = [
    ...(needsSummary ? [summary] : []),
    ...blocks,
    ...(unknownSince
      ? [
          `${colours.yellow(marks.cause)} The state is unknown: there has been no contact with the cluster since ${unknownSince}. Above is what was last seen.`,
        ]
      : []),
  ];
  return lines.at(-1) === '' ? lines.slice(0, -1) : lines;
}

/** Whether the object is ready just by existing, as a ConfigMap is. It is then counted, and not listed. */
export function isReadyByExistingOnly({ state, reason, warnings }: ObjectReport): boolean {
  return state === 'ready' && reason === 'Exists' && !warnings;
}

/** The objects, in the report's order. */
export function explanationLines({ objects, outcome }: Report, context: TextContext): readonly string[] {
  if (outcome === 'error') return [];
  const listed = objects.length > 1 ? objects.filter((object) => !isReadyByExistingOnly(object)) : objects;
  const lines = objectBlocks(listed, stateWordOf, context);
  const trimmed = lines.at(-1) === '' ? lines.slice(0, -1) : lines;
  return objects.length > 1
    ? [...trimmed, ...(trimmed.length > 0 ? [''] : []), `${count(objects.length, 'object')}: ${tallyOf(objects)}`]
    : trimmed;
}
