import type { DiffReport, ObjectDiff, ObjectRef } from '@rollout-await/core';
import { count, headOf, listText, stringifyJson } from '@rollout-await/core/internal';
import type { TextContext } from './object-text.js';
import { preflightEntriesOf, preflightLines } from './preflight-text.js';
import { printable, printableLine } from './printable.js';
import { keptText } from './release-text.js';
import type { Style } from './style.js';
import { nameOf } from './wording.js';

const MAX_NAMED = 10;

function cascadeText(objects: readonly ObjectRef[], namespace: string | undefined): string {
  const names = objects.map((object) => nameOf(object, namespace));
  return `its deletion also deletes ${listText(names, MAX_NAMED)}`;
}

/** What applying means for an object, beyond its changed fields. */
export function consequencesOf(object: ObjectDiff): readonly string[] {
  const unlisted = object.conflictCount - object.conflicts.length;
  return [
    object.recreates && 'will be deleted and created again',
    object.goesAlong && cascadeText(object.goesAlong, object.namespace),
    object.restartsFor
      ? `its pods ${object.replacesPods ? 'will' : 'must'} be replaced, since they read ${object.restartsFor.join(' and ')} only at start-up`
      : object.replacesPods && 'its pods will be replaced',
    object.deletesPods &&
      `would wait on a broken pod for ever, so ${object.deletesPods.map((name) => `pod/${name}`).join(', ')} will be deleted`,
    object.migrates && 'will be migrated to server-side apply',
    object.staleAnnotation && 'its last-applied annotation is stale',
    object.unchecked && `unchecked: ${object.unchecked}`,
    ...object.conflicts.map(
      ({ path, manager, owner, live }) =>
        `conflict: "${manager}" (${owner}) set ${path} to ${headOf(stringifyJson(live), 120)}`,
    ),
    unlisted > 0 && count(unlisted, 'more conflict'),
  ].filter((note) => typeof note === 'string');
}

export function diffSummary({ objects, hooks = [], kept = [] }: DiffReport): string {
  const tally = (words: string, test: (object: ObjectDiff) => unknown): readonly string[] => {
    const amount = objects.filter(test).length;
    return amount > 0 ? [`${amount} ${words}`] : [];
  };
  const changes = [
    ...tally('to create', ({ change }) => change === 'created'),
    ...tally('to update', ({ change }) => change === 'updated'),
    ...tally('to delete', ({ change }) => change === 'deleted'),
    ...tally('unchanged', ({ change }) => change === 'unchanged'),
  ];
  const foreseen = preflightEntriesOf([...objects, ...hooks]).filter(({ cause }) => !cause.note).length;
  const asides = [
    ...tally('replacing pods', ({ replacesPods }) => replacesPods),
    ...tally('to migrate', ({ migrates }) => migrates),
    ...tally('unchecked', ({ unchecked }) => unchecked),
    ...(hooks.length > 0 ? [`${count(hooks.length, 'hook')} to run`] : []),
    ...(foreseen > 0 ? [`${count(foreseen, 'fault')} foreseen`] : []),
    ...(kept.length > 0 ? [`${kept.length} kept`] : []),
  ];
  return [count(objects.length, 'object'), [changes, asides].flatMap((parts) => parts.join(', ') || []).join('; ')]
    .filter(Boolean)
    .join(': ');
}

/** The lines that are not differences: the hooks that will run, the objects that are kept, and a rollback's target. */
export function asidesOf(
  { hooks = [], kept = [], release }: DiffReport,
  namespace: string | undefined,
): readonly string[] {
  return [
    ...hooks.map(({ events, recreates, goesAlong, ...hook }) => {
      const replacement =
        recreates && hook.kind !== 'Job' && hook.kind !== 'Pod'
          ? ', and will be deleted and created again for that'
          : '';
      const along = goesAlong ? `; ${cascadeText(goesAlong, namespace)}` : '';
      return `${nameOf(hook, namespace)}: will run (${printable(events.join(', '))})${replacement}${along}`;
    }),
    ...kept.map((object) => keptText(object, namespace)),
    ...(release?.restores ? [`this goes back to revision ${release.restores}`] : []),
  ];
}

function colouredHunks(unified: string, { colours }: Style): readonly string[] {
  const paints: Readonly<Record<string, (text: string) => string>> = {
    '+': colours.green,
    '-': colours.red,
    '@': colours.cyan,
  };
  const painted = (line: string): string => (paints[line.charAt(0)] ?? String)(printableLine(line));
  // The lines are joined at once, since millions of short strings take many times the memory of their text.
  return unified === '' ? [] : [unified.split('\n').map(painted).join('\n')];
}

export function diffLines(report: DiffReport, context: TextContext): readonly string[] {
  const { style, namespace } = context;
  const preflightLinesOf = (objects: Parameters<typeof preflightEntriesOf>[0]): readonly string[] =>
    preflightEntriesOf(objects, report.problems).flatMap((each) => preflightLines(each, context));
  const { bold, yellow } = style.colours;
  const blocks = report.objects.flatMap((object) => {
    const name = nameOf(object, namespace);
    const notes = [
      ...consequencesOf(object).map((note) => yellow(`# ${name}: ${printable(note)}`)),
      ...(object.preflight ? preflightLinesOf([object]) : []),
    ];
    const replaced = object.forerunner && `${nameOf({ ...object, name: object.forerunner }, namespace)} (replaced)`;
    if (object.change === 'unchanged') return notes;
    const header = [
      `--- ${object.change === 'created' ? (replaced ?? '/dev/null') : `${name} (live)`}`,
      `+++ ${name} (${object.change})`,
    ].map((line) => bold(line));
    return [...notes, ...header, ...colouredHunks(object.unified, style), ''];
  });
  const hookBlocks = (report.hooks ?? []).flatMap((hook) => {
    if (!hook.unified) return [];
    const name = nameOf(hook, namespace);
    const header = [
      `--- ${hook.change === 'created' ? '/dev/null' : `${name} (live)`}`,
      `+++ ${name} (${printable(hook.events.join(', '))} hook)`,
    ].map((line) => bold(line));
    return [...header, ...colouredHunks(hook.unified, style), ''];
  });
  return [
    ...blocks,
    ...hookBlocks,
    ...preflightLinesOf(report.hooks ?? []),
    ...asidesOf(report, namespace).map((note) => yellow(`# ${note}`)),
    bold(diffSummary(report)),
  ];
}
