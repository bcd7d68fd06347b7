import { setTimeout as sleep } from 'node:timers/promises';
import type { Observation, Playback, ReadState } from '@rollout-await/core/internal';
import { type Key, useInput } from 'ink';
import { useCallback, useEffect, useLayoutEffect, useRef, useState } from 'react';
import type { FrameTime } from './frame-context.js';
import type { WatchedRevisions } from './header.js';
import { keysIn } from './keys.js';

const PLAYING_FRAME_MS = 250;
const IDLE_FRAME_MS = 15_000;
/** A watch opens only after this delay, so moving past a row opens none. */
const WATCH_DELAY_MS = 120;
const RELEASE_POLL_MS = 5000;

/** Passes keys to the handler of the latest frame. `useInput` alone would switch handlers only some time later. */
export function useKeys(onKeys: (keys: readonly string[]) => void): void {
  const latest = useRef(onKeys);
  useLayoutEffect(() => {
    latest.current = onKeys;
  });
  useInput(useCallback((input: string, modifiers: Key) => latest.current(keysIn(input, modifiers)), []));
}

/** Draws again when the passing of time will have changed the frame. */
export function useRedrawTimer(
  redraw: () => void,
  frameTime: FrameTime,
  playback: Playback | undefined,
  isOver: boolean,
): void {
  useEffect(() => {
    if (isOver || playback?.isPaused) return undefined;
    const liveFrameMs = frameTime.countsSeconds ? 1000 : IDLE_FRAME_MS;
    const timer = setTimeout(redraw, playback ? PLAYING_FRAME_MS : liveFrameMs);
    return () => clearTimeout(timer);
  });
}

/** Has the run watch the objects that are on screen. */
export function useWatches(observation: Observation, needs: ReadState['needs']): void {
  useEffect(() => {
    const timer = setTimeout(() => observation.want(needs), WATCH_DELAY_MS);
    return () => clearTimeout(timer);
  }, [observation, JSON.stringify(needs)]);
}

/** Polls the record of the watched release, if there is one. After a failed read, the last answer stays. */
export function useReleaseRevisions({ release }: Observation): WatchedRevisions {
  const [revisions, setRevisions] = useState<WatchedRevisions>([]);
  useEffect(() => {
    const stop = new AbortController();
    const { signal } = stop;
    async function poll(): Promise<void> {
      while (release && !signal.aborted) {
        await release.revisions(signal).then(setRevisions, () => undefined);
        await sleep(RELEASE_POLL_MS, undefined, { signal }).catch(() => undefined);
      }
    }
    void poll();
    return () => stop.abort();
  }, [release]);
  return revisions;
}
