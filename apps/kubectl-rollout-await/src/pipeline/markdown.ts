import type { DiffReport, ObjectRef, Report } from '@rollout-await/core';
import { byImpact, count, formatDuration, headOf, titleOf } from '@rollout-await/core/internal';
import { asidesOf, consequencesOf, diffSummary } from '../output/diff-text.js';
import { sharedLines, stateWordOf } from '../output/object-text.js';
import { printable } from '../output/printable.js';
import { outageText } from '../output/recent-changes-text.js';
import { keptText, releaseText, rollbackText } from '../output/release-text.js';
import { isReadyByExistingOnly, OUTCOME_WORDS, tallyOf } from '../output/report-text.js';
import { sharedCausesIn } from '../output/shared-causes.js';
import { whereText } from '../output/where.js';
import { changeText, nameOf } from '../output/wording.js';
import {
  commandFailureIn,
  diagnosisOf,
  FILE_STYLE,
  type FinalDocument,
  findingsIn,
  isDiff,
  rollbackIn,
  verdictsIn,
} from './document.js';

/** A pull request comment holds 65,536 characters. */
const MAX_LENGTH = 60_000;
const MAX_BLOCK_LENGTH = 15_000;

function fenceFor(text: string, shortest: number): string {
  return '`'.repeat((text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length + 1), shortest));
}

/** Text from the user or the cluster appears only as code, where no link, mention or HTML takes effect. */
function code(untrusted: string): string {
  const text = headOf(printable(untrusted), 1000);
  const fence = fenceFor(text, 1);
  const gap = /^$|^[` ]|[` ]$/.test(text) ? ' ' : '';
  return `${fence}${gap}${text}${gap}${fence}`;
}

function block(untrusted: string, language: string): string {
  const text = headOf(untrusted, MAX_BLOCK_LENGTH).split('\n').map(printable).join('\n');
  const fence = fenceFor(text, 3);
  return `${fence}${language}\n${text}\n${fence}${untrusted.length > MAX_BLOCK_LENGTH ? '\n\n_Cut short._' : ''}`;
}

export function markdownOf(document: FinalDocument, namespace: string | undefined, withLogs: boolean): string {
  const name = (ref: ObjectRef): string => `**${code(nameOf(ref, namespace))}**`;
  const rollback = rollbackIn(document);
  const parts = isDiff(document)
    ? [
        `### Diff of ${diffSummary(document)}${whereIn(document)}`,
        ...findingParts(document, name),
        ...errorParts(document, name),
        ...deletionParts(document, name),
        ...asidesOf(document, namespace).map((note) => `- ${code(note)}`),
        ...diffParts(document, name),
      ]
    : [
        ...heading(document),
        ...findingParts(document, name),
        ...('command' in document ? [] : releaseParts(document, namespace)),
        ...errorParts(document, name),
        ...verdictParts(document, name, withLogs),
        ...(rollback
          ? ['#### The rollback', ...errorParts(rollback, name), ...verdictParts(rollback, name, withLogs)]
          : []),
      ];

  let length = 0;
  const kept = parts.filter((part) => {
    length += part.length + 2;
    return length <= MAX_LENGTH;
  });
  if (kept.length < parts.length) kept.push(`_${count(parts.length - kept.length, 'more part')} did not fit._`);
  return `${kept.join('\n\n')}\n`;
}

function findingParts(document: FinalDocument, name: (ref: ObjectRef) => string): readonly string[] {
  return findingsIn(document).map(({ object, cause: { reason, message, advice, source } }) => {
    const place = source ? ` at ${code(`${source.file}:${source.line}`)}` : '';
    return `- Foreseen for ${name(object)}${place}: ${code([`${titleOf(reason)}: ${message.replaceAll('\n', '. ')}`, advice].filter(Boolean).join('. '))}`;
  });
}

function errorParts(
  { error, problems = [], warnings = [] }: FinalDocument,
  name: (ref: ObjectRef) => string,
): readonly string[] {
  return [
    ...(error ? [`Error: ${code(error.message)}`] : []),
    ...problems.map(
      ({ source, message, advice, ...ref }) =>
        `- ${name(ref)}${source ? ` at ${code(`${source.file}:${source.line}`)}` : ''}: ${code([message, advice].filter(Boolean).join('. '))}`,
    ),
    ...warnings.map((warning) => `- Warning: ${code(warning)}`),
  ];
}

function releaseParts(report: Report, namespace: string | undefined): readonly string[] {
  const { rollback, release } = report;
  const text = releaseText(report);
  return [
    ...(text ? [code(text)] : []),
    ...(rollback
      ? [`${FILE_STYLE.marks[rollback.outcome === 'ready' ? 'ready' : 'failed']} ${code(rollbackText(rollback))}`]
      : []),
    ...(release?.hint ? [`To go back: ${code(release.hint)}`] : []),
    ...((rollback ?? report).kept ?? []).map((object) => `- ${code(keptText(object, namespace))}`),
  ];
}

function whereIn({ context, namespace }: FinalDocument): string {
  return context || namespace ? ` (${code(whereText({ context, namespace }))})` : '';
}

function heading(document: FinalDocument): readonly string[] {
  const { outcome, durationMs } = document;
  const tally = tallyOf(verdictsIn(document));
  const since = 'unknownSince' in document && document.unknownSince;
  const failure = commandFailureIn(document);
  // An error before any verdict may be that of a diff, which rolls nothing out.
  const ending = outcome === 'error' && !tally ? 'Stopped' : `Rollout ${OUTCOME_WORDS[outcome]}`;
  return [
    `### ${FILE_STYLE.marks[outcome === 'ready' ? 'ready' : 'failed']} ${ending} after ${formatDuration(durationMs)}${tally && `: ${tally}`}${whereIn(document)}`,
    ...(failure ? [code(failure)] : []),
    ...(since ? [`The state is unknown: there has been no contact with the cluster since ${code(since)}.`] : []),
  ];
}

function verdictParts(document: FinalDocument, name: (ref: ObjectRef) => string, withLogs: boolean): readonly string[] {
  const objects = verdictsIn(document).toSorted(byImpact);
  const shared = sharedCausesIn(objects);
  const context = { style: FILE_STYLE, namespace: document.namespace };
  const ofShared = [...new Set(shared.values())].map((each) => block(sharedLines(each, context).join('\n'), 'text'));
  // An object that is ready just by existing is listed only if the run wrote it.
  const ofObjects = objects
    .filter(
      (object) =>
        objects.length === 1 || !isReadyByExistingOnly(object) || (object.change ?? 'unchanged') !== 'unchanged',
    )
    .map((object) => {
      const { state, change, message, causes, warnings = [] } = object;
      if (object.deleted && state === 'ready') return `${FILE_STYLE.marks.ready} ${name(object)} deleted`;
      const line = `${FILE_STYLE.marks[state]} ${name(object)} ${change ? `${changeText(object)}, ` : ''}${stateWordOf(object)}: ${object.outage ? `${outageText(object.outage)}; ` : ''}${code(message)}`;
      return [
        line,
        ...warnings.map((warning) => `- Warning: ${code(warning)}`),
        ...(causes.length > 0 ? [block(diagnosisOf(object, withLogs, shared), 'text')] : []),
      ].join('\n\n');
    });
  return [...ofShared, ...ofObjects];
}

/** Deletions come before the diffs, since a long summary is cut short. */
function deletionParts({ objects }: DiffReport, name: (ref: ObjectRef) => string): readonly string[] {
  return objects.flatMap((object) => (object.change === 'deleted' ? `- ${name(object)} will be deleted` : []));
}

function diffParts({ objects, hooks = [] }: DiffReport, name: (ref: ObjectRef) => string): readonly string[] {
  const ofHooks = hooks.flatMap((hook) =>
    hook.unified ? `${name(hook)} ${hook.change}, as a hook\n\n${block(hook.unified, 'diff')}` : [],
  );
  const ofObjects = objects.flatMap((object) => {
    const notes = consequencesOf(object).map((note) => `- ${code(note)}`);
    if (object.change === 'unchanged' && notes.length === 0) return [];
    return [`${name(object)} ${object.change}`, notes.join('\n'), object.unified && block(object.unified, 'diff')]
      .filter(Boolean)
      .join('\n\n');
  });
  return [...ofObjects, ...ofHooks];
}
