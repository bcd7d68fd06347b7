import type { Cause } from '@rollout-await/core';
import { formatDuration, hintText } from '@rollout-await/core/internal';
import { factLines, headingOf } from '../output/wording.js';
import { clip, type Line, lineWidth, paragraph } from './text.js';
import { causePaint, type Theme } from './theme.js';

export function wholeSeconds(ms: number): string {
  return formatDuration(Math.max(0, Math.floor(ms / 1000)) * 1000);
}

/** Grace can run out with no failure, as a crash loop ends the wait only while the container is down. */
export function countdownText(leftMs: number): string {
  return leftMs > 0 ? `fails in ${wholeSeconds(leftMs + 999)}` : 'grace is over';
}

/** The countdown that goes with a cause, while a grace period runs. */
export function countdownFor({ severity }: Cause, graceLeftMs: number | undefined): string {
  return graceLeftMs !== undefined && severity === 'stuck' ? countdownText(graceLeftMs) : '';
}

/** Short of room, the pod's name gives way, and never the time. */
export function causeHeading(cause: Cause, time: string, width: number, theme: Theme): Line {
  const { colours, glyphs, marks } = theme;
  const countdown: Line = time
    ? [
        [` ${marks.dot} `, colours.dim],
        [time, colours.bold],
      ]
    : [];
  const room = width - lineWidth(countdown);
  const whole = headingOf(cause, theme);
  const text = whole.length > room ? headingOf({ ...cause, pods: [] }, theme) : whole;
  return [...clip([[text, causePaint(cause, theme)]], room, glyphs.ellipsis), ...countdown];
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
