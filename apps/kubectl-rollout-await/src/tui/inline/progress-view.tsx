import { byImpactAndTrouble, count } from '@rollout-await/core/internal';
import type { ReactElement } from 'react';
import { stateWordOf } from '../../output/object-text.js';
import { tallyOf } from '../../output/report-text.js';
import { changeText, nameOf } from '../../output/wording.js';
import { causeDetails, causeHeading, countdownFor, wholeSeconds } from '../cause-text.js';
import { Lines, type Size } from '../lines.js';
import { podBar } from '../pod-bar.js';
import { cell, elide, type Line, lineWidth, paragraph, spread, widthOf } from '../text.js';
import { objectMark, stateMark, type Theme } from '../theme.js';
import { isFinished, type Progress, type ProgressRow } from './progress.js';

interface Props extends Size {
  readonly progress: Progress;
  readonly elapsedMs: number;
  readonly namespace: string | undefined;
  readonly theme: Theme;
}

const BAR_WIDTH = 12;
const MAX_MESSAGE_LINES = 3;

/** A row for each object, with its causes below it. `height` is the most that it may take. */
export function ProgressView(props: Props): ReactElement {
  const { width, height, theme } = props;
  const foot = footLines(props);
  const lines = [...bodyLines(props, height - foot.length), ...foot];
  return <Lines lines={lines} width={width} height={Math.min(height, lines.length)} theme={theme} />;
}

/** Short of room, finished rows fold into a count, then causes lose their details, then the least urgent rows go. */
function bodyLines(props: Props, room: number): readonly Line[] {
  const { progress, theme } = props;
  const rows = [...progress.rows.values()];
  if (rows.length <= room) {
    const everything = blocksOf(rows, rows.length, props).flat();
    if (everything.length <= room) return everything;
  }
  const open = rows.filter(({ object }) => !isFinished(object)).sort((a, b) => byImpactAndTrouble(a.object, b.object));
  const finished = rows.length - open.length;
  const folded: Line[] =
    finished > 0 ? [[stateMark('ready', theme), [`${count(finished, 'object')} finished`, theme.colours.dim]]] : [];
  const candidates = open.slice(0, Math.max(0, room));
  for (const detailed of [room, 1, 0]) {
    const lines = [...folded, ...blocksOf(candidates, detailed, props).flat()];
    if (lines.length <= room && candidates.length === open.length) return lines;
  }
  const lines = [...folded];
  let shown = 0;
  for (const block of blocksOf(candidates, 0, props)) {
    if (lines.length + block.length >= room) break;
    lines.push(...block);
    shown++;
  }
  return [...lines, [[`  and ${open.length - shown} more`, theme.colours.dim]]];
}

/** The first `detailed` rows show their causes in full. */
function blocksOf(rows: readonly ProgressRow[], detailed: number, props: Props): readonly (readonly Line[])[] {
  const { width, elapsedMs, namespace, theme } = props;
  const { colours, glyphs } = theme;
  const longest = Math.max(0, ...rows.map(({ object }) => widthOf(nameOf(object, namespace))));
  const nameWidth = Math.min(longest, Math.floor(width * 0.4));
  const barWidth = Math.max(0, ...rows.map(({ object }) => lineWidth(podBar(object, BAR_WIDTH, theme))));

  return rows.map(({ object, graceEndsMs, endedMs }, index) => {
    const name = elide(nameOf(object, namespace), nameWidth, glyphs.ellipsis);
    const message =
      object.change && object.reason === 'Exists'
        ? changeText(object)
        : `${object.outage ? `${stateWordOf(object)}: ` : ''}${object.message}`;
    const lead: Line = [
      objectMark(object, theme),
      ...cell([[name, isFinished(object) ? undefined : colours.bold]], nameWidth + 2, glyphs.ellipsis),
      ...(barWidth > 0 ? cell(podBar(object, BAR_WIDTH, theme), barWidth + 2, glyphs.ellipsis) : []),
    ];
    const time = wholeSeconds(endedMs ?? elapsedMs).padStart(4);
    const [row = [], ...overflow] =
      index < detailed && !isFinished(object)
        ? paragraph(lead, message, width - time.length - 1).slice(0, MAX_MESSAGE_LINES)
        : [[...lead, [message, isFinished(object) ? colours.dim : undefined] as const]];
    const graceLeftMs = graceEndsMs === undefined || endedMs !== undefined ? undefined : graceEndsMs - elapsedMs;
    const causes = object.causes.flatMap((cause) => [
      causeHeading(cause, countdownFor(cause, graceLeftMs), width - 2, theme),
      ...(index < detailed ? causeDetails(cause, width - 2, theme) : []),
    ]);
    return [
      spread(row, [[time, colours.dim]], width, glyphs.ellipsis),
      ...overflow,
      ...causes.map((line): Line => [['  '], ...line]),
    ];
  });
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
