import type { Report } from '@rollout-await/core';
import type { Observation, Playback } from '@rollout-await/core/internal';
import { warn } from '../../output/notice.js';
import { printable } from '../../output/printable.js';
import { styleFor } from '../../output/style.js';
import type { Keyboard } from '../../output/terminal.js';
import type { Io } from '../../process.js';
import { openAlternateScreen } from '../terminal/alternate-screen.js';
import { sizeOf } from '../terminal/mount.js';
import { themeFor } from '../theme.js';
import type { ScreenAction } from './navigation.js';
import { EMPTY_DIGEST, runStateOf, withEvent } from './run-state.js';
import { Screen } from './screen.js';
import type { Controls } from './use-commands.js';

export { loadLayoutEngine } from '../terminal/layout-engine.js';

/** Changes in the cluster are drawn no more often than this. The effect of a key is drawn at once. */
const FRAME_MS = 200;
const SPEEDS = { least: 0.25, most: 256 };

type Observe = (signal: AbortSignal) => Observation;

/** What the view needs to switch to another namespace. */
export interface NamespaceSwitcher {
  namespaces(signal: AbortSignal): Promise<readonly string[]>;
  /** `undefined` is all of them. */
  observe(namespace: string | undefined, signal: AbortSignal): Observation;
}

interface FullScreenOptions {
  readonly observe: Observe;
  readonly switcher: NamespaceSwitcher | undefined;
  quit(): void;
  readonly leaving: AbortSignal;
}

/** Resolves to the last run that was shown, with its report if it ended before the user left. */
export async function showFullScreen(
  { observe, switcher, quit, leaving }: FullScreenOptions,
  keyboard: Keyboard,
  io: Io,
): Promise<{ readonly observation: Observation; readonly report: Report | undefined }> {
  let shown = { observe, stop: new AbortController(), serial: 0 };
  let observation = observe(AbortSignal.any([leaving, shown.stop.signal]));
  const { playback } = observation;
  const theme = themeFor(styleFor(io.stdout, io.env));
  const crashes: unknown[] = [];
  const screen = openAlternateScreen(io, keyboard, theme, (error) => {
    crashes.push(error);
    quit();
  });
  let digest = EMPTY_DIGEST;
  let last = { elapsedMs: 0, at: performance.now() };
  let timer: NodeJS.Timeout | undefined;
  /** The run of the namespace that the user has switched to, and the run to return to if that one fails. */
  const switched: { to?: Observe | undefined; from?: Observe | undefined } = {};

  const elapsedMs = (): number => playback?.positionMs ?? last.elapsedMs + performance.now() - last.at;
  const controls: Controls = {
    copy: screen.copy,
    log: (text) => void io.stderr.write(`${printable(text)}\n`),
    ...(switcher && {
      namespaces: () => switcher.namespaces(leaving),
      switchTo(namespace) {
        Object.assign(switched, {
          from: shown.observe,
          to: (signal: AbortSignal) => switcher.observe(namespace, signal),
        });
        shown.stop.abort();
      },
    }),
  };
  function onAction(action: ScreenAction): void {
    if (action === 'quit') quit();
    else if (action === 'interrupt') io.interrupt();
    else if (action === 'suspend') screen.suspend();
    else if (playback) controlPlayback(playback, action);
  }
  function draw(): void {
    const run = runStateOf(observation, digest);
    screen.draw(
      <Screen
        key={shown.serial}
        {...{ observation, run, theme, elapsedMs, onAction, controls }}
        {...sizeOf(io.stdout)}
      />,
    );
  }
  function drawSoon(): void {
    // While a replay is paused, a change comes from the step key, so it is drawn at once.
    timer ??= setTimeout(
      () => {
        timer = undefined;
        draw();
      },
      playback?.isPaused ? 0 : FRAME_MS,
    );
  }
  async function follow(): Promise<void> {
    draw();
    for await (const event of observation.events(drawSoon)) {
      if (event.kind === 'Warning') warn(io, event.message);
      if (event.kind !== 'Report') last = { elapsedMs: event.elapsedMs, at: performance.now() };
      if (!leaving.aborted) digest = withEvent(digest, event);
    }
  }

  io.stdout.on('resize', draw);
  try {
    await follow();
    while (!leaving.aborted && (switched.to ?? switched.from)) {
      // If the new namespace may not be read, the view returns to the previous one instead of exiting.
      const refusal = switched.to ? undefined : digest.report?.error?.message;
      shown = {
        observe: (switched.to ?? switched.from) as Observe,
        stop: new AbortController(),
        serial: shown.serial + 1,
      };
      Object.assign(switched, { from: switched.to && switched.from, to: undefined });
      observation = shown.observe(AbortSignal.any([leaving, shown.stop.signal]));
      digest = { warnings: refusal ? [refusal] : [] };
      await follow();
    }
    if (playback && !leaving.aborted) await new Promise((resolve) => leaving.addEventListener('abort', resolve));
    if (crashes.length > 0) throw crashes[0];
    return { observation, report: digest.report };
  } finally {
    clearTimeout(timer);
    io.stdout.off('resize', draw);
    screen.close();
  }
}

function controlPlayback(playback: Playback, action: ScreenAction): void {
  const { speed } = playback;
  if (action === 'pause') playback.isPaused = !playback.isPaused;
  if (action === 'step') playback.step();
  if (action === 'faster' && speed < SPEEDS.most) playback.speed = speed * 2;
  if (action === 'slower') playback.speed = speed === 0 ? SPEEDS.most : Math.max(SPEEDS.least, speed / 2);
}
