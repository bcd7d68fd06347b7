import type { HistoryReport } from '@rollout-await/core';
import { yamlOf } from '@rollout-await/core/internal';
import type { TextContext } from './object-text.js';
import { printable, printableLine } from './printable.js';
import { tableLines } from './table.js';

type Revision = HistoryReport['releases'][number]['revisions'][number];

const OUTCOME_WORDS: Partial<Record<Revision['outcome'], string>> = {
  timeout: 'timed out',
  unawaited: 'not awaited',
  found: 'as found',
};

const MAX_NAMED = 4;

function actionOf({ action, restores }: Revision): string {
  return action === 'found' ? 'takeover' : restores ? `${action} to ${restores}` : action;
}

export function outcomeText(outcome: Revision['outcome']): string {
  return OUTCOME_WORDS[outcome] ?? outcome;
}

function changesOf({ changes: { objects: all, ...counts }, action }: Revision): string | false {
  const objects = all.slice(0, MAX_NAMED);
  const amounts = (['created', 'updated', 'deleted'] as const).filter((word) => counts[word] > 0);
  const more = counts.created + counts.updated + counts.deleted - objects.length;
  const tally = amounts.map((word) => `${counts[word]} ${word}`).join(', ');
  return (
    action !== 'found' &&
    `changes: ${tally ? `${tally} (${objects.join(', ')}${more > 0 ? ` and ${more} more` : ''})` : 'none'}`
  );
}

function chartOf({ chart }: Revision): string {
  return chart ? `${chart.name}-${chart.version}` : '';
}

/** A row for each revision, the newest last, with its details below it. */
export function revisionLines({ releases: [release] }: HistoryReport, { style }: TextContext): readonly string[] {
  const { revisions = [], lockedBy } = release ?? {};
  const [header = '', ...rows] = tableLines([
    ['REVISION', 'STARTED', 'ACTION', 'OUTCOME', 'BY'],
    ...revisions.map((each) => [
      `${each.revision}`,
      each.startedAt,
      actionOf(each),
      outcomeText(each.outcome),
      each.user,
    ]),
  ]);
  const blocks = revisions.flatMap((each, index) => {
    const details = [
      each.description && `about:   ${each.description}`,
      each.chart && `chart:   ${chartOf(each)}`,
      each.cause && `cause:   ${each.cause.message}`,
      changesOf(each),
      each.images.length > 0 && `images:  ${each.images.join(', ')}`,
    ];
    return [style.colours.bold(rows[index] ?? ''), ...details.flatMap((line) => (line ? `  ${printable(line)}` : []))];
  });
  return [header, ...blocks, ...(lockedBy ? ['', `Locked by ${printable(lockedBy)}`] : [])];
}

export function manifestLines({ releases: [release] }: HistoryReport): readonly string[] {
  return (release?.manifests ?? []).flatMap((object) => [
    '---',
    ...yamlOf(object).split('\n').slice(0, -1).map(printableLine),
  ]);
}

/** A row for each release. If the context has no namespace, the table gets a column for it. */
export function releaseLines({ releases, error }: HistoryReport, { namespace }: TextContext): readonly string[] {
  if (releases.length === 0 && !error)
    return [`No releases in ${namespace === undefined ? 'any namespace' : `namespace "${printable(namespace)}"`}.`];
  const hasCharts = releases.some(({ revisions }) => revisions.at(-1)?.chart);
  const rowOf = (releaseNamespace: string, cells: readonly string[], chart: string): readonly string[] => [
    ...(namespace === undefined ? [releaseNamespace] : []),
    ...cells,
    ...(hasCharts && chart ? [chart] : []),
  ];
  const rows = releases.map(({ name, namespace: releaseNamespace, revisions }) => {
    const present = revisions.at(-1);
    if (!present) return rowOf(releaseNamespace, [name], '');
    const { revision, startedAt, user } = present;
    return rowOf(
      releaseNamespace,
      [name, `${revision}`, startedAt, actionOf(present), outcomeText(present.outcome), user],
      chartOf(present),
    );
  });
  return tableLines([rowOf('NAMESPACE', ['NAME', 'REVISION', 'STARTED', 'ACTION', 'OUTCOME', 'BY'], 'CHART'), ...rows]);
}
