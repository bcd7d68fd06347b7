import type { State } from '@rollout-await/core';
import type { Observation, Playback, WatchedRelease } from '@rollout-await/core/internal';
import { Box, Spacer } from 'ink';
import type { ReactElement } from 'react';
import { outcomeText } from '../../output/history-text.js';
import { wholeSeconds } from '../cause-text.js';
import { Cell, HorizontalLine, TextLine } from '../lines.js';
import { type Line, lineWidth, paragraph, type TextSpan } from '../text.js';
import { stateMark, stuckMark, type Theme } from '../theme.js';
import type { FrameContext } from './frame-context.js';
import type { RunState } from './run-state.js';

export type WatchedRevisions = Awaited<ReturnType<WatchedRelease['revisions']>>;

interface HeaderProps {
  readonly observation: Observation;
  readonly run: RunState;
  readonly releaseRevisions: WatchedRevisions;
  readonly width: number;
  readonly frameContext: FrameContext;
}

const TALLIED_STATES = [
  'failed',
  'down',
  'degraded',
  'stuck',
  'suspended',
  'progressing',
  'unverified',
  'ready',
] as const;
/** The totals drop their words if they would leave the context and the namespace less than this. */
const MIN_PLACE_WIDTH = 36;
const MAX_RELEASE_REVISIONS = 10;

/**
 * Returns one element for each line: the title, and then a release's revisions, a recording's position, lost contact
 * and the latest warning, where there are any.
 */
export function headerRows(props: HeaderProps): readonly ReactElement[] {
  const { observation, run, releaseRevisions, width, frameContext } = props;
  const { theme, frameTime } = frameContext;
  const { colours, marks } = theme;
  const { release, playback, model } = observation;
  const { outage, warnings, report } = run;
  const lines: Line[] = [];
  if (release) lines.push(releaseLine(release.name, releaseRevisions, frameContext));
  if (outage) {
    const text = `No contact for ${frameTime.age(model.contactLostAt() ?? 0)}, so this is stale: ${outage}`;
    lines.push(...paragraph([[` ${marks.cause} `, colours.red]], text, width, colours.bold).slice(0, 2));
  }
  const notice = report?.error?.message ?? warnings.at(-1);
  const earlier = warnings.length > 1 ? `(${warnings.length} warnings, listed on leaving) ` : '';
  if (notice) lines.push([[` ${marks.cause} `, colours.yellow], [earlier + notice]]);
  return [
    <Title key="title" {...props} />,
    ...(playback ? [<PlaybackBar key="playback" playback={playback} run={run} theme={theme} />] : []),
    ...lines.map((line, index) => <Cell key={index} line={line} />),
  ];
}

function Title({ observation, run, width, frameContext: { theme } }: HeaderProps): ReactElement {
  const { colours, marks } = theme;
  const { context, namespace = 'all namespaces' } = observation;
  const totals = (hasWords: boolean): Line =>
    TALLIED_STATES.flatMap((state): Line => {
      const amount = run.byStateWord.get(state)?.length ?? 0;
      const mark =
        state === 'stuck' || state === 'down' || state === 'degraded' ? stuckMark(theme) : stateMark(state, theme);
      return amount > 0 ? [mark, [`${amount}${hasWords ? ` ${state}` : ''}  `]] : [];
    });
  const hasWords = lineWidth(totals(true)) + MIN_PLACE_WIDTH <= width;
  const right: Line = [[' '], ...totals(hasWords), [' '], contactLabel(observation, run, theme)];
  const place: Line = [[context ? `${context} ${marks.dot} ` : ''], [namespace, colours.bold]];
  const brand: Line = [['rollout-await  ', (text) => colours.bold(colours.cyan(text))]];
  const hasRoomForBrand = lineWidth([...brand, ...place, ...right]) < width;
  return (
    <Box flexShrink={0} paddingLeft={1} overflowX="hidden">
      {hasRoomForBrand && <Cell line={brand} />}
      <TextLine line={place} wrap="truncate-start" />
      <Spacer />
      <Cell line={right} />
    </Box>
  );
}

function contactLabel({ playback }: Observation, { outage }: RunState, { colours, glyphs }: Theme): TextSpan {
  if (outage) return [' STALE ', (text) => colours.inverse(colours.bold(colours.red(text)))];
  return playback ? ['replay', colours.magenta] : [`${glyphs.live} live`, colours.green];
}

/** The state whose mark a revision's outcome gets. Any other outcome is a failure. */
const OUTCOME_STATES: Partial<Record<WatchedRevisions[number]['outcome'], State>> = {
  running: 'progressing',
  ready: 'ready',
  found: 'unverified',
  unawaited: 'unverified',
};

/** The release's revisions, the newest first. */
function releaseLine(name: string, revisions: WatchedRevisions, { theme, frameTime }: FrameContext): Line {
  const { colours } = theme;
  const newest = revisions.slice(-MAX_RELEASE_REVISIONS).toReversed();
  const spans = newest.flatMap(({ revision, outcome, restores, startedAt }, index): Line => {
    const state = OUTCOME_STATES[outcome] ?? 'failed';
    const action = restores ? ` (rollback to ${restores})` : '';
    const text = `revision ${revision}${action} ${outcomeText(outcome)}`;
    const age: TextSpan = [` ${frameTime.age(Date.parse(startedAt))}`, colours.dim];
    return [
      ['   '],
      stateMark(state, theme),
      index === 0 ? [text, colours.bold] : [text.replace('revision ', '')],
      age,
    ];
  });
  return [[' release '], [name, colours.bold], ...spans];
}

const ENDINGS = {
  ready: 'ended: ready',
  failed: 'ended: failed',
  timeout: 'ended: timed out',
  error: 'ended: error',
  pending: 'ended',
  interrupted: 'ended',
} as const;

interface PlaybackProps {
  readonly playback: Playback;
  readonly run: RunState;
  readonly theme: Theme;
}

function PlaybackBar({
  playback,
  run: { report },
  theme: { colours, glyphs, hasColour },
}: PlaybackProps): ReactElement {
  const { positionMs, durationMs, isPaused, speed } = playback;
  const pace = speed === 0 ? 'max' : `${speed}${glyphs.times}`;
  const label = report ? ENDINGS[report.outcome] : `${isPaused ? 'paused' : 'playing'} ${pace}`;
  const percent = report ? 100 : Math.min(100, Math.round((100 * positionMs) / Math.max(1, durationMs)));
  return (
    <Box flexShrink={0} paddingLeft={1} overflowX="hidden">
      <Cell line={[[label, colours.bold]]} minWidth={17} />
      <HorizontalLine glyph={glyphs.heavyRule} flexGrow={percent} {...(hasColour && { borderColor: 'magenta' })} />
      <HorizontalLine glyph={glyphs.rule} flexGrow={100 - percent} borderDimColor={hasColour} />
      <Cell
        line={[[`${wholeSeconds(positionMs)} / ${wholeSeconds(durationMs)}`]]}
        minWidth={15}
        paddingLeft={1}
        justifyContent="flex-end"
      />
    </Box>
  );
}
