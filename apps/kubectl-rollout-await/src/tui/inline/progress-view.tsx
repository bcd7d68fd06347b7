import type { ObjectReport } from '@rollout-await/core';
import { byImpactAndTrouble, count } from '@rollout-await/core/internal';
import { Box } from 'ink';
import { Fragment, type ReactElement } from 'react';
import { stateWordOf } from '../../output/object-text.js';
import { tallyOf } from '../../output/report-text.js';
import { changeText, nameOf } from '../../output/wording.js';
import { causeDetails, causeHeading, countdownFor, timeLeftOf, wholeSeconds } from '../cause-text.js';
import { Cell, type Size, TextLine } from '../lines.js';
import { podBar } from '../pod-bar.js';
import { type Line, lineWidth, paragraph, widthOf, wrap } from '../text.js';
import { objectMark, stateMark, type Theme } from '../theme.js';
import { isFinished, type Progress, type ProgressRow } from './progress.js';

interface Props extends Size {
  readonly progress: Progress;
  readonly elapsedMs: number;
  readonly namespace: string | undefined;
  readonly theme: Theme;
}

const MARK_WIDTH = 2;
const GAP = 2;
const BAR_WIDTH = 12;
const TIME_WIDTH = 5;
/** A long name may take the room of the messages, down to this. */
const MIN_MESSAGE_WIDTH = 24;
const MAX_MESSAGE_LINES = 3;

/** A row for each object, with its causes below it. `height` is the most that the view may take. */
export function ProgressView(props: Props): ReactElement {
  const foot = footLines(props).map(textRow);
  const body = bodyRows(props, Math.max(1, props.height - foot.length));
  const rows = [...body, ...foot].slice(0, Math.max(0, props.height));
  return (
    <Box flexDirection="column" width={props.width}>
      {rows.map((row, index) => (
        <Fragment key={index}>{row}</Fragment>
      ))}
    </Box>
  );
}

function textRow(line: Line): ReactElement {
  return <TextLine line={line} />;
}

/**
 * Returns one element for each line. To fit the room, it first replaces the finished objects with their count, then
 * drops the causes' details, and then drops the least urgent objects. The most urgent one is always named.
 */
function bodyRows(props: Props, room: number): readonly ReactElement[] {
  const { progress, theme } = props;
  const all = [...progress.rows.values()];
  if (all.length <= room) {
    const everything = blocksOf(all, all.length, props).flat();
    if (everything.length <= room) return everything;
  }
  const unfinished = all
    .filter(({ object }) => !isFinished(object))
    .sort((a, b) => byImpactAndTrouble(a.object, b.object));
  const finished = all.length - unfinished.length;
  const finishedCount =
    finished > 0
      ? [textRow([stateMark('ready', theme), [`${count(finished, 'object')} finished`, theme.colours.dim]])]
      : [];
  const candidates = unfinished.slice(0, room);
  for (const detailed of [room, 1, 0]) {
    const rows = [...finishedCount, ...blocksOf(candidates, detailed, props).flat()];
    if (rows.length <= room && candidates.length === unfinished.length) return rows;
  }
  const rows = [...finishedCount];
  let shown = 0;
  const blocks = blocksOf(candidates, 0, props);
  for (const block of blocks) {
    if (rows.length + block.length >= room) break;
    rows.push(...block);
    shown++;
  }
  if (shown === 0) return blocks.flat().slice(0, room);
  return [...rows, textRow([[`  and ${unfinished.length - shown} more`, theme.colours.dim]])];
}

/** The lines of each object. The first `detailed` objects show their messages and causes in full. */
function blocksOf(rows: readonly ProgressRow[], detailed: number, props: Props): readonly (readonly ReactElement[])[] {
  const { width, elapsedMs, namespace, theme } = props;
  const { colours } = theme;
  const longest = (widthOfRow: (object: ObjectReport) => number): number =>
    Math.max(0, ...rows.map(({ object }) => widthOfRow(object)));
  const longestBar = longest((object) => lineWidth(podBar(object, BAR_WIDTH, theme)));
  const barWidth = longestBar > 0 ? longestBar + GAP : 0;
  const messageNeeds = Math.min(
    MIN_MESSAGE_WIDTH,
    longest((object) => widthOf(messageOf(object))),
  );
  const nameRoom = Math.max(Math.floor(width * 0.4), width - MARK_WIDTH - GAP - barWidth - messageNeeds - TIME_WIDTH);
  const nameWidth = Math.min(
    nameRoom,
    longest((object) => widthOf(nameOf(object, namespace))),
  );
  const messageStart = MARK_WIDTH + nameWidth + GAP + barWidth;

  return rows.map(({ object, countdown = {}, endedMs }, index) => {
    const isDone = isFinished(object);
    const time = ` ${wholeSeconds(endedMs ?? elapsedMs)}`.padStart(TIME_WIDTH);
    const [message = '', ...moreMessage] =
      index < detailed && !isDone
        ? wrap(messageOf(object), width - messageStart - time.length).slice(0, MAX_MESSAGE_LINES)
        : [messageOf(object)];
    const timeLeft = endedMs === undefined ? timeLeftOf(countdown, (ms) => ms - elapsedMs) : undefined;
    const causes = object.causes.flatMap((cause) => [
      causeHeading(cause, countdownFor(cause, timeLeft), width - MARK_WIDTH, theme),
      ...(index < detailed ? causeDetails(cause, width - MARK_WIDTH, theme) : []),
    ]);
    const name: Line = [[nameOf(object, namespace), isDone ? undefined : colours.bold]];
    const row = (
      <Box overflowX="hidden">
        <Cell line={[objectMark(object, theme)]} />
        <Cell line={name} wrap="truncate-middle" width={nameWidth} marginRight={GAP} />
        {barWidth > 0 && <Cell line={podBar(object, BAR_WIDTH, theme)} width={barWidth} />}
        <Cell line={[[message, isDone ? colours.dim : undefined]]} flexGrow={1} flexBasis={0} />
        <Cell line={[[time, colours.dim]]} />
      </Box>
    );
    return [
      row,
      ...moreMessage.map((text) => indentedRow([[text]], messageStart)),
      ...causes.map((line) => indentedRow(line, MARK_WIDTH)),
    ];
  });
}

function indentedRow(line: Line, indent: number): ReactElement {
  return <Cell line={line} paddingLeft={indent} />;
}

function messageOf(object: ObjectReport): string {
  if (object.change && object.reason === 'Exists') return changeText(object);
  return object.outage ? `${stateWordOf(object)}: ${object.message}` : object.message;
}

function footLines({ progress: { rows, outage, rollback }, width, theme: { colours, marks } }: Props): readonly Line[] {
  const tally: Line = [[`  ${tallyOf(Array.from(rows.values(), ({ object }) => object))}`, colours.dim]];
  const notice = `No contact, so this is stale and the grace clock is stopped: ${outage}`;
  return [
    ...(rows.size > 1 ? [tally] : []),
    ...(rollback ? paragraph([[`${marks.failed} `, colours.red]], `The rollout has failed: ${rollback}`, width) : []),
    ...(outage ? paragraph([[`${marks.cause} `, colours.yellow]], notice, width).slice(0, 3) : []),
  ];
}
