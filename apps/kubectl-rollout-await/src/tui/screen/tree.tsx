import { count, type PodSummary, type Revision, titleOf } from '@rollout-await/core/internal';
import { Box } from 'ink';
import type { ReactElement } from 'react';
import { stateWordOf } from '../../output/object-text.js';
import { nameOf } from '../../output/wording.js';
import { countdownText, timeLeftOf, wholeSeconds } from '../cause-text.js';
import { Cell, type Size, TextLine, TextLines } from '../lines.js';
import { podBar } from '../pod-bar.js';
import { type Line, lineWidth, type TextSpan } from '../text.js';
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

/** The columns' widths. `pods` is 0 if that column and the age are left out. */
interface Columns {
  readonly name: number;
  readonly status: number;
  readonly pods: number;
}

interface Cells {
  readonly status: Line;
  readonly pods: Line;
  readonly createdAt: number;
}

const GAP = 2;
const AGE_WIDTH = 4;
const MIN_PODS_WIDTH = 12;
const MIN_STATUS_WIDTH = 12;
/** This holds a cause's title and how long it has lasted. */
const FULL_STATUS_WIDTH = 28;

export function Tree({ rows, selected, emptyMessage, isStale, frameContext, ...size }: Props): ReactElement {
  const { theme, frameTime } = frameContext;
  const { dim, inverse, bold } = theme.colours;
  if (rows.length === 0) return <Cell line={[[emptyMessage, dim]]} paddingTop={1} paddingLeft={2} {...size} />;

  const columns = columnsFor(rows, size.width, frameContext);
  const cells = rows.map((row) => cellsOf(row, columns, frameContext));
  const dimIfStale = (line: Line): Line => (isStale ? line.map(([text]) => [text, dim]) : line);
  const column = (heading: string, lines: readonly Line[]): readonly Line[] => [
    [[heading, dim]],
    ...lines.map(dimIfStale),
  ];
  return (
    <Box flexShrink={0} columnGap={GAP} {...size}>
      <Box flexDirection="column" flexShrink={0} width={columns.name}>
        <TextLine line={[['    NAME', dim]]} />
        {rows.map((row, index) => {
          const [name, paint] = nameSpan(row, frameContext);
          const label: TextSpan = [name, row === selected ? (text) => inverse(bold(text)) : paint];
          return (
            <Box key={index}>
              <Cell line={dimIfStale(leadOf(row, row === selected, theme))} />
              <TextLine line={dimIfStale([label])} wrap="truncate-middle" />
            </Box>
          );
        })}
      </Box>
      <TextLines
        width={columns.status}
        lines={column(
          'STATUS',
          cells.map(({ status }) => status),
        )}
      />
      {columns.pods > 0 && (
        <Box flexShrink={0}>
          <TextLines
            width={columns.pods}
            wrap="truncate-middle"
            lines={column(
              'PODS / NODE',
              cells.map(({ pods }) => pods),
            )}
          />
          <TextLines
            width={AGE_WIDTH}
            alignItems="flex-end"
            lines={column(
              'AGE',
              cells.map(({ createdAt }) => [[frameTime.age(createdAt), dim]]),
            )}
          />
        </Box>
      )}
    </Box>
  );
}

/** The width at which the tree cuts no name of these rows. */
export function uncutTreeWidth(rows: readonly Row[], frameContext: FrameContext): number {
  return (
    longestName(rows, frameContext) +
    GAP +
    FULL_STATUS_WIDTH +
    GAP +
    Math.max(MIN_PODS_WIDTH, longestNode(rows)) +
    AGE_WIDTH
  );
}

function longestName(rows: readonly Row[], frameContext: FrameContext): number {
  return Math.max(
    0,
    ...rows.map((row) => lineWidth([...leadOf(row, false, frameContext.theme), nameSpan(row, frameContext)])),
  );
}

function longestNode(rows: readonly Row[]): number {
  return Math.max(0, ...rows.map((row) => (row.type === 'pod' ? (row.pod.node?.length ?? 0) : 0)));
}

/** A long name may shorten a verdict's message, but not a cause's title or a pod's status. */
function neededStatusWidth(rows: readonly Row[]): number {
  const texts = rows.map((row) =>
    row.type === 'pod' ? row.pod.status : titleOf(row.watched.report.causes[0]?.reason ?? ''),
  );
  return Math.max(MIN_STATUS_WIDTH, ...texts.map(({ length }) => length));
}

/** The room goes to the objects' names first, then to the status, and then to the nodes' names. */
function columnsFor(rows: readonly Row[], width: number, frameContext: FrameContext): Columns {
  const minPods = width < 63 ? 0 : MIN_PODS_WIDTH;
  const room = width - GAP - (minPods > 0 ? GAP + minPods + AGE_WIDTH : 0);
  // A minimum keeps the columns from moving as the user scrolls past short names.
  const wantedName = Math.max(longestName(rows, frameContext), Math.min(40, Math.floor(room * 0.45)));
  const name = Math.min(wantedName, Math.max(room - neededStatusWidth(rows), Math.ceil(room * 0.6)));
  const spare = Math.max(0, room - name - FULL_STATUS_WIDTH);
  const wantedPods = Math.max(longestNode(rows), width < 110 ? MIN_PODS_WIDTH : 24);
  const extraPods = minPods > 0 ? Math.min(spare, wantedPods - minPods) : 0;
  return { name, status: room - name - extraPods, pods: minPods + extraPods };
}

/** What comes before a row's name: the cursor or the fold mark, the tree's branches, and the state's mark. */
function leadOf(row: Row, isSelected: boolean, theme: Theme): Line {
  const { colours, glyphs } = theme;
  const branches = row.branches.map((isLast, depth) => {
    if (depth < row.branches.length - 1) return isLast ? '  ' : glyphs.trunk;
    return isLast ? glyphs.lastBranch : glyphs.branch;
  });
  const fold = row.type === 'object' && row.fold !== 'none' && theme.hasUnicode ? glyphs[row.fold] : ' ';
  const start: Line = [
    isSelected ? [`${glyphs.cursor} `, colours.bold] : [`${fold} `, colours.dim],
    [branches.join(''), colours.dim],
  ];
  if (row.type === 'object') return [...start, objectMark(row.watched.report, theme)];
  if (row.type === 'pod') return [...start, healthMark(row.pod.health, theme)];
  return row.type === 'revision' && row.isClosed ? [...start, [`${glyphs.closed} `, colours.dim]] : start;
}

function nameSpan(row: Row, { theme: { colours, marks }, namespace }: FrameContext): TextSpan {
  switch (row.type) {
    case 'object': {
      const { report } = row.watched;
      const kind = SHORT_KINDS.get(report.kind.toLowerCase()) ?? report.kind;
      return [nameOf({ ...report, kind }, namespace), report.state === 'ready' ? undefined : colours.bold];
    }
    case 'revision': {
      const { isNew } = row.revision;
      return [`${revisionName(row.revision)} ${marks.dot} ${isNew ? 'new' : 'old'}`, isNew ? undefined : colours.dim];
    }
    case 'pod':
      return [row.pod.name, row.pod.health === 'leaving' ? colours.dim : undefined];
    case 'more':
      return [`${row.hidden} more`, colours.dim];
  }
}

function cellsOf(row: Row, columns: Columns, frameContext: FrameContext): Cells {
  const { theme } = frameContext;
  const { colours } = theme;
  switch (row.type) {
    case 'object':
      return objectCells(row, columns, frameContext);
    case 'revision': {
      const { pods, images, createdAt, isNew } = row.revision;
      const ready = pods.filter(({ health }) => health === 'ready').length;
      return {
        status: [[imageText(images, columns.status, theme), isNew ? colours.cyan : colours.dim]],
        pods: [[pods.length > 0 ? `${ready}/${pods.length} ready` : 'no pods', colours.dim]],
        createdAt,
      };
    }
    case 'pod':
      return {
        status: podStatus(row.pod, theme),
        pods: [[row.pod.node ?? '', colours.dim]],
        createdAt: row.pod.createdAt,
      };
    case 'more':
      return { status: [], pods: [], createdAt: 0 };
  }
}

function objectCells({ watched }: Row, columns: Columns, frameContext: FrameContext): Cells {
  const { replicas } = watched.report;
  const tally = replicas ? `${replicas.available}/${replicas.desired} `.padEnd(4) : '';
  return {
    status: objectStatus(watched, columns.status, frameContext),
    pods: [[tally], ...podBar(watched.report, columns.pods - tally.length, frameContext.theme)],
    createdAt: watched.createdAt,
  };
}

/** The first cause with its time, or else the warnings, the outage or the verdict's message. */
function objectStatus(
  { report, countdown }: Row['watched'],
  width: number,
  { theme, frameTime, isWatch }: FrameContext,
): Line {
  const { colours, marks } = theme;
  const { state, causes, outage, warnings = [] } = report;
  const [cause] = causes;
  if (!cause) {
    if (warnings.length > 0) return warnings.map((text) => [`${marks.cause} ${text} `, colours.yellow]);
    if (outage) return [[`${stateWordOf(report)} ${frameTime.lasted(outage.since)}`, colours.red]];
    return [[report.message, state === 'ready' ? colours.dim : undefined]];
  }
  const title = titleOf(cause.reason);
  const timeLeft = state === 'failed' || isWatch ? undefined : timeLeftOf(countdown ?? {}, (ms) => frameTime.until(ms));
  const since = outage?.since ?? cause.since;
  const age = isWatch && since ? frameTime.age(Date.parse(since)) : '';
  const lasted = age ? [`${outage?.extent === 'total' ? 'down' : 'for'} ${age}`, age] : [];
  const wordings = timeLeft ? [countdownText(timeLeft), wholeSeconds(timeLeft.leftMs + 999)] : lasted;
  const time = wordings.find((text) => title.length + text.length + 3 <= width);
  return [[title, causePaint(cause, theme)], [time ? ` ${marks.dot} ${time}` : '']];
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

/** The images without their registries, which the detail shows. */
function imageText(images: readonly string[], width: number, { glyphs }: Theme): string {
  const short = images.map((image) => image.replace(/^.*\//, '').replace(/(@sha256:.{8}).*/, '$1'));
  const more = images.length > 1 ? ` +${images.length - 1}` : '';
  const all = short.join(', ');
  if (all.length <= width) return all;
  // The image's name is cut and not its tag, since half a tag looks like another tag.
  const first = short[0] ?? '';
  if (first.length + more.length <= width) return first + more;
  const tag = /[:@].*/.exec(first)?.[0] ?? '';
  const nameRoom = width - more.length - tag.length - glyphs.ellipsis.length;
  return (nameRoom >= 0 ? first.slice(0, nameRoom) + glyphs.ellipsis + tag : glyphs.ellipsis) + more;
}
