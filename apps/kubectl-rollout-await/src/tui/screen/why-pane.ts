import type { Cause } from '@rollout-await/core';
import type { Inspection, PodSummary } from '@rollout-await/core/internal';
import { causeDetails, causeHeading } from '../cause-text.js';
import type { Size } from '../lines.js';
import { type Line, lineWidth, paragraph } from '../text.js';
import { healthMark, stateMark } from '../theme.js';
import type { Look } from './look.js';
import type { Row } from './outline.js';
import { type Pane, scrolling } from './pane.js';
import { podStatus, revisionName } from './tree.js';

/** The verdict and its causes, narrowed to the selected pod or revision, and then what runs. */
export function whyPane(row: Row, inspection: Inspection, { width, height }: Size, look: Look): Pane {
  const { theme, clock } = look;
  const { colours, marks } = theme;
  const { report, graceEndsMs } = row.watched;
  const leftMs = report.state === 'failed' ? undefined : clock.until(graceEndsMs);
  const causes = report.causes
    .filter((cause) => concerns(cause, row))
    .map((cause): readonly Line[] => {
      const heading = causeHeading(cause, leftMs, theme);
      // The countdown must not be what a long pod name pushes out.
      const fitted =
        lineWidth(heading) > width && heading.length > 1
          ? [heading.slice(0, 1), [['  '] as const, ...heading.slice(2)]]
          : [heading];
      return [...fitted, ...causeDetails(cause, width, theme)];
    });
  const verdict = [
    ...paragraph([stateMark(report.state, theme), [`${report.state}: `, colours.bold]], report.message, width),
    ...(report.warnings ?? []).flatMap((text) => paragraph([[`${marks.cause} `, colours.yellow]], text, width)),
  ];
  const pod = row.type === 'pod' ? row.pod : report.kind === 'Pod' ? inspection.pods[0] : undefined;
  const facts = pod ? podFacts(pod, width, look) : revisionFacts(row, inspection, width, look);
  const blocks = [row.type === 'pod' ? [] : verdict, ...causes, facts].filter((block) => block.length > 0);
  return scrolling(
    blocks.flatMap((block, index) => (index > 0 ? [[], ...block] : block)),
    height,
  );
}

function concerns({ pods }: Cause, row: Row): boolean {
  if (row.type === 'object') return true;
  const own = row.type === 'pod' ? [row.pod] : row.revision?.pods;
  if (!own) return true;
  return pods ? own.some(({ name }) => pods.includes(name)) : row.type !== 'pod' && row.revision?.isNew === true;
}

function podFacts(pod: PodSummary, width: number, { theme }: Look): readonly Line[] {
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
  const standing: readonly Line[] = [[healthMark(pod.health, theme), ...podStatus(pod, theme)]];
  const node = paragraph([], pod.node ? `On node ${pod.node}` : 'On no node yet', width, dim);
  return [...(containers.length > 0 ? containers : standing), ...node];
}

const MAX_REVISIONS = 5;

function revisionFacts(row: Row, { revisions }: Inspection, width: number, { theme, clock }: Look): readonly Line[] {
  const { dim } = theme.colours;
  const shown = row.type === 'revision' ? [row.revision] : revisions.slice(0, MAX_REVISIONS);
  return shown.flatMap((revision) => {
    const lead = `${revisionName(revision).padEnd(12)}${clock.age(revision.createdAt).padStart(4)}  `;
    return paragraph([[lead, dim]], revision.images.join(', '), width, revision.isNew ? undefined : dim);
  });
}
