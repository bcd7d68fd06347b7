import type { Cause } from '@rollout-await/core';
import { type Countdown, formatDuration, hintText, titleOf } from '@rollout-await/core/internal';
import { factLines, headingOf } from '../output/wording.js';
import { type Line, lineWidth, paragraph } from './text.js';
import { causePaint, type Theme } from './theme.js';

export function wholeSeconds(ms: number): string {
  return formatDuration(Math.max(0, Math.floor(ms / 1000)) * 1000);
}

/** The grace period can end without a failure, because a crash loop ends the wait only while the container is down. */
interface TimeLeft {
  readonly leftMs: number;
  /** The object's deadline comes before the end of its grace period. */
  readonly timesOut: boolean;
}

/** `until` gives the milliseconds that remain until one of the run's times. */
export function timeLeftOf(
  { graceEndsMs, deadlineMs }: Partial<Countdown>,
  until: (elapsedMs: number) => number,
): TimeLeft | undefined {
  if (graceEndsMs === undefined) return undefined;
  return { leftMs: until(deadlineMs ?? graceEndsMs), timesOut: deadlineMs !== undefined };
}

export function countdownText({ leftMs, timesOut }: TimeLeft): string {
  if (timesOut) return `times out in ${wholeSeconds(leftMs + 999)}`;
  return leftMs > 0 ? `fails in ${wholeSeconds(leftMs + 999)}` : 'grace is over';
}

/** The countdown that goes with a cause, while a grace period runs. */
export function countdownFor({ severity }: Cause, timeLeft: TimeLeft | undefined): string {
  return timeLeft && severity === 'stuck' ? countdownText(timeLeft) : '';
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
