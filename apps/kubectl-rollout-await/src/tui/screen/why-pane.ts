import type { Cause } from '@rollout-await/core';
import type { Inspection, PodSummary } from '@rollout-await/core/internal';
import { stateWordOf } from '../../output/object-text.js';
import { changeLines, outageText } from '../../output/recent-changes-text.js';
import { causeDetails, causeHeading, countdownFor, timeLeftOf } from '../cause-text.js';
import { type Line, paragraph } from '../text.js';
import { healthMark, objectMark } from '../theme.js';
import type { FrameContext } from './frame-context.js';
import type { Row } from './outline.js';
import { indented } from './pane.js';
import { podStatus, revisionName } from './tree.js';

/** The causes that apply to the selected row, then what changed, the verdict, and the revisions or containers. */
export function whyLines(row: Row, inspection: Inspection, width: number, frameContext: FrameContext): readonly Line[] {
  const { theme, frameTime, isWatch } = frameContext;
  const { colours, marks } = theme;
  const { report, countdown } = row.watched;
  const timeLeft =
    report.state === 'failed' || isWatch ? undefined : timeLeftOf(countdown ?? {}, (ms) => frameTime.until(ms));
  const causes = causesOf(row).map((cause) => [
    causeHeading(cause, isWatch ? frameTime.lasted(cause.since) : countdownFor(cause, timeLeft), width, theme),
    ...causeDetails(cause, width, theme),
  ]);
  const changed = changeLines(report.changes ?? [], {}).flatMap((line) => indented(`  ${line}`, width));
  const outage = report.outage ? `${outageText(report.outage)}; ` : '';
  const verdict = [
    ...paragraph([objectMark(report, theme)], `${stateWordOf(report)}: ${outage}${report.message}`, width),
    ...(report.warnings ?? []).flatMap((text) => paragraph([[`${marks.cause} `, colours.yellow]], text, width)),
  ];
  const pod = row.type === 'pod' ? row.pod : report.kind === 'Pod' ? inspection.pods[0] : undefined;
  const facts = pod ? podFacts(pod, width, frameContext) : revisionFacts(row, inspection, width, frameContext);
  const history: readonly Line[] = changed.length > 0 ? [[['What changed', colours.bold]], ...changed] : [];
  const blocks = [...causes, history, [...(row.type === 'pod' ? [] : verdict), ...facts]].filter(
    (block) => block.length > 0,
  );
  return blocks.flatMap((block, index) => (index > 0 ? [[], ...block] : block));
}

export function causesOf(row: Row): readonly Cause[] {
  return row.watched.report.causes.filter((cause) => appliesTo(cause, row));
}

function appliesTo({ pods }: Cause, row: Row): boolean {
  if (row.type === 'object') return true;
  const own = row.type === 'pod' ? [row.pod] : row.revision?.pods;
  if (!own) return true;
  return pods ? own.some(({ name }) => pods.includes(name)) : row.type !== 'pod' && row.revision?.isNew === true;
}

function podFacts(pod: PodSummary, width: number, { theme }: FrameContext): readonly Line[] {
  const { bold, dim } = theme.colours;
  const containers = pod.containers.flatMap((container): readonly Line[] => [
    [
      healthMark(container.health, theme),
      [container.name, bold],
      [container.isInit ? ' (init)  ' : '  ', dim],
      ...podStatus(container, theme),
    ],
    ...paragraph([['  ']], container.image, width, dim),
  ]);
  const podLine: readonly Line[] = [[healthMark(pod.health, theme), ...podStatus(pod, theme)]];
  const node = paragraph([], pod.node ? `On node ${pod.node}` : 'Not scheduled yet', width, dim);
  return [...(containers.length > 0 ? containers : podLine), ...node];
}

const MAX_REVISIONS = 5;

function revisionFacts(
  row: Row,
  { revisions }: Inspection,
  width: number,
  { theme, frameTime }: FrameContext,
): readonly Line[] {
  const { dim } = theme.colours;
  const shown = row.type === 'revision' ? [row.revision] : revisions.slice(0, MAX_REVISIONS);
  return shown.flatMap((revision) => {
    const lead = `  ${revisionName(revision).padEnd(12)}${frameTime.age(revision.createdAt).padStart(4)}  `;
    return paragraph([[lead, dim]], revision.images.join(', '), width, revision.isNew ? undefined : dim);
  });
}
