import type { Cause } from '@rollout-await/core';
import { formatDuration, hintText, titleOf } from '@rollout-await/core/internal';
import { factLines, headingOf } from '../output/wording.js';
import { type Line, lineWidth, paragraph } from './text.js';
import { causePaint, type Theme } from './theme.js';

export function wholeSeconds(ms: number): string {
  return formatDuration(Math.max(0, Math.floor(ms / 1000)) * 1000);
}

/** The grace period can end without a failure, because a crash loop ends the wait only while the container is down. */
export function countdownText(leftMs: number): string {
  return leftMs > 0 ? `fails in ${wholeSeconds(leftMs + 999)}` : 'grace is over';
}

/** The countdown that goes with a cause while a grace period runs: to its end, or to the timeout if that is sooner. */
export function countdownFor(
  { severity }: Cause,
  graceLeftMs: number | undefined,
  timeoutLeftMs = Number.POSITIVE_INFINITY,
): string {
  if (graceLeftMs === undefined || severity !== 'stuck') return '';
  return timeoutLeftMs < graceLeftMs ? `times out in ${wholeSeconds(timeoutLeftMs + 999)}` : countdownText(graceLeftMs);
}

/** If the heading is too long, it drops the pod and then the container, so that the time stays visible. */
export function causeHeading(cause: Cause, time: string, width: number, theme: Theme): Line {
  const { colours, marks } = theme;
  const countdown: Line = time
    ? [
        [` ${marks.dot} `, colours.dim],
        [time, colours.bold],
      ]
    : [];
  const room = width - lineWidth(countdown);
  const headings = [cause, { ...cause, pods: [] }].map((each) => headingOf(each, theme));
  const text = headings.find(({ length }) => length <= room) ?? titleOf(cause.reason);
  return [[text, causePaint(cause, theme)], ...countdown];
}

/** What happened, the last lines of the log, and the next step. */
export function causeDetails(cause: Cause, width: number, { marks, colours }: Theme): readonly Line[] {
  const { message, logs = [], advice, hintParts } = cause;
  const arrow: Line = [[`  ${marks.arrow} `, colours.cyan]];
  const command: Line = advice ? [[' '.repeat(marks.arrow.length + 3)]] : arrow;
  return [
    ...message.split('\n').flatMap((text) => paragraph([['  ']], text, width)),
    ...factLines(cause).flatMap((text) => paragraph([['  ']], text, width)),
    ...logs.flatMap((text) => paragraph([[`  ${marks.bar} `, colours.dim]], text, width)),
    ...(advice ? paragraph(arrow, hintParts ? `${advice}:` : advice, width) : []),
    ...(hintParts ? paragraph(command, hintText(hintParts), width, colours.cyan) : []),
  ];
}
