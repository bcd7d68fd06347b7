import { count, type PodSummary, type Revision, titleOf } from '@rollout-await/core/internal';
import type { ReactElement } from 'react';
import { stateWordOf } from '../../output/object-text.js';
import { nameOf } from '../../output/wording.js';
import { countdownText, wholeSeconds } from '../cause-text.js';
import { Lines, type Size } from '../lines.js';
import { podBar } from '../pod-bar.js';
import { cell, elide, type Line, lineWidth, type Span } from '../text.js';
import { causePaint, healthMark, objectMark, type Theme } from '../theme.js';
import type { FrameContext } from './frame-context.js';
import type { Row } from './outline.js';

interface Props extends Size {
  readonly rows: readonly Row[];
  readonly selected: Row | undefined;
  /** What to say when there are no rows. */
  readonly emptyMessage: string;
  readonly isStale: boolean;
  readonly frameContext: FrameContext;
}

interface Columns {
  readonly name: number;
  readonly status: number;
  readonly pods: number;
  readonly age: number;
}

interface Cells {
  readonly mark: Span;
  readonly name: Span;
  readonly status: Line;
  readonly pods: Line;
  readonly createdAt: number;
}

export function Tree({ rows, selected, emptyMessage, isStale, frameContext, ...size }: Props): ReactElement {
  const { theme } = frameContext;
  const { dim } = theme.colours;
  const columns = columnsFor(size.width);
  const heading = joined([[['    NAME']], [['STATUS']], [['PODS / NODE']]], 'AGE', columns, theme);
  const dimmed = (line: Line): Line => line.map(([text]) => [text, dim]);
  const body = rows.map((row) => rowLine(row, row === selected, columns, frameContext));
  const lines =
    rows.length > 0
      ? [dimmed(heading), ...(isStale ? body.map(dimmed) : body)]
      : [[], [[`  ${emptyMessage}`, dim] as const]];
  return <Lines lines={lines} theme={theme} {...size} />;
}

function columnsFor(width: number): Columns {
  const [pods, age] = width < 64 ? [0, 0] : [width < 86 ? 12 : width < 110 ? 16 : 24, 4];
  const rest = width - pods - age - 4;
  const name = Math.min(64, Math.ceil(rest * 0.52));
  return { name, status: rest - name, pods, age };
}

function joined(
  [name = [], status = [], pods = []]: readonly Line[],
  age: string,
  columns: Columns,
  theme: Theme,
): Line {
  const { ellipsis } = theme.glyphs;
  const main: Line = [...cell(name, columns.name, ellipsis), [' '], ...cell(status, columns.status, ellipsis)];
  if (columns.pods === 0) return main;
  return [...main, ['  '], ...cell(pods, columns.pods, ellipsis), [age.padStart(columns.age), theme.colours.dim]];
}

function rowLine(row: Row, isSelected: boolean, columns: Columns, frameContext: FrameContext): Line {
  const { colours, glyphs } = frameContext.theme;
  const { mark, name, status, pods, createdAt } = cellsOf(row, columns, frameContext);
  const branches = row.branches.map((isLast, depth) => {
    if (depth < row.branches.length - 1) return isLast ? '  ' : glyphs.trunk;
    return isLast ? glyphs.lastBranch : glyphs.branch;
  });
  const fold = row.type === 'object' && row.fold !== 'none' && frameContext.theme.hasUnicode ? glyphs[row.fold] : ' ';
  const lead: Line = [
    isSelected ? [`${glyphs.cursor} `, colours.bold] : [`${fold} `, colours.dim],
    [branches.join(''), colours.dim],
    mark,
  ];
  const text = elide(name[0], columns.name - lineWidth(lead) - 1, glyphs.ellipsis, 0.6);
  const label: Span = [text, isSelected ? (each) => colours.inverse(colours.bold(each)) : name[1]];
  return joined([[...lead, label], status, pods], frameContext.frameTime.age(createdAt), columns, frameContext.theme);
}

function cellsOf(row: Row, columns: Columns, frameContext: FrameContext): Cells {
  const { theme } = frameContext;
  const { colours, glyphs } = theme;
  switch (row.type) {
    case 'object':
      return objectCells(row, columns, frameContext);
    case 'revision': {
      const { pods, images, createdAt, isNew } = row.revision;
      const ready = pods.filter(({ health }) => health === 'ready').length;
      return {
        mark: [row.isClosed ? `${glyphs.closed} ` : '', colours.dim],
        name: [
          `${revisionName(row.revision)} ${theme.marks.dot} ${isNew ? 'new' : 'old'}`,
          isNew ? undefined : colours.dim,
        ],
        status: [[imageText(images, columns.status, theme), isNew ? colours.cyan : colours.dim]],
        pods: [[pods.length > 0 ? `${ready}/${pods.length} ready` : 'no pods', colours.dim]],
        createdAt,
      };
    }
    case 'pod': {
      const { name, health, node = '', createdAt } = row.pod;
      return {
        mark: healthMark(health, theme),
        name: [name, health === 'leaving' ? colours.dim : undefined],
        status: podStatus(row.pod, theme),
        pods: [[elide(node, columns.pods, glyphs.ellipsis, 0.3), colours.dim]],
        createdAt,
      };
    }
    case 'more':
      return { mark: [''], name: [`${row.hidden} more`, colours.dim], status: [], pods: [], createdAt: 0 };
  }
}

function objectCells(
  { watched }: Row,
  columns: Columns,
  { theme, frameTime, namespace, isWatch }: FrameContext,
): Cells {
  const { colours, marks } = theme;
  const { report, graceEndsMs, createdAt } = watched;
  const { state, causes, replicas, outage, warnings = [] } = report;
  const [cause] = causes;
  const leftMs = state === 'failed' || isWatch ? undefined : frameTime.until(graceEndsMs);
  const title = cause ? titleOf(cause.reason) : '';
  const since = outage?.since ?? cause?.since;
  const age = isWatch && since ? frameTime.age(Date.parse(since)) : '';
  const lasted = age ? [`${outage?.extent === 'total' ? 'down' : 'for'} ${age}`, age] : [];
  const wordings = leftMs === undefined ? lasted : [countdownText(leftMs), wholeSeconds(leftMs + 999)];
  const wording = wordings.find((text) => title.length + text.length + 3 <= columns.status);
  const countdown: Line = wording ? [[` ${marks.dot} ${wording}`]] : [];
  const message: Span = outage
    ? [`${stateWordOf(report)} ${frameTime.lasted(outage.since)}`, colours.red]
    : [report.message, state === 'ready' ? colours.dim : undefined];
  const warning: Line = warnings.map((text) => [`${marks.cause} ${text} `, colours.yellow]);
  const tally = replicas ? `${replicas.available}/${replicas.desired} `.padEnd(4) : '';
  return {
    mark: objectMark(report, theme),
    name: [
      nameOf({ ...report, kind: SHORT_KINDS.get(report.kind.toLowerCase()) ?? report.kind }, namespace),
      state === 'ready' ? undefined : colours.bold,
    ],
    status: cause ? [[title, causePaint(cause, theme)], ...countdown] : warning[0] ? warning : [message],
    pods: [[tally], ...podBar(report, columns.pods - tally.length, theme)],
    createdAt,
  };
}

/** kubectl's short names, which leave the room to the object's name. */
const SHORT_KINDS = new Map([
  ['deployment', 'deploy'],
  ['statefulset', 'sts'],
  ['service', 'svc'],
  ['daemonset', 'ds'],
  ['replicaset', 'rs'],
  ['persistentvolumeclaim', 'pvc'],
  ['horizontalpodautoscaler', 'hpa'],
  ['poddisruptionbudget', 'pdb'],
  ['customresourcedefinition', 'crd'],
]);

export function revisionName({ number, hash }: Revision): string {
  return number === undefined ? (hash ?? 'revision') : `revision ${number}`;
}

export function podStatus(
  { status, health, restarts }: Pick<PodSummary, 'status' | 'health' | 'restarts'>,
  { colours }: Theme,
): Line {
  const paint = health === 'failing' ? colours.red : health === 'starting' ? undefined : colours.dim;
  return [[status, paint], ...(restarts > 0 ? [[`, ${count(restarts, 'restart')}`] as const] : [])];
}

/** Without the registry, which the detail shows, so that the tags line up. */
function imageText(images: readonly string[], width: number, { glyphs }: Theme): string {
  const short = images.map((image) => image.replace(/^.*\//, '').replace(/(@sha256:.{8}).*/, '$1'));
  const more = images.length > 1 ? ` +${images.length - 1}` : '';
  const all = short.join(', ');
  if (all.length <= width) return all;
  // The name gives way, since half a tag reads as another tag.
  const [first = '', room] = [short[0], width - more.length];
  const tag = /[:@].*/.exec(first)?.[0] ?? '';
  const name = elide(first.slice(0, first.length - tag.length), room - tag.length, glyphs.ellipsis, 1);
  return (tag.length < room ? name + tag : glyphs.ellipsis) + more;
}
