import type { NextStep } from './await/inspect/next-step.js';
import type { ReadModel } from './await/inspect/read-model.js';
import type { Playback } from './await/recording/playback.js';
import type { Need } from './await/snapshot/need.js';
import type { LogRequest, StampedLine } from './cluster/logs.js';
import type { ReleaseRevision } from './deploy/record/record.js';
import type { RunEvent } from './model/report.js';

export interface WatchedRelease {
  readonly name: string;
  /** Reads the release's record. The oldest revision comes first. */
  revisions(signal: AbortSignal): Promise<readonly ReleaseRevision[]>;
}

/** A run that a view can query while it goes on: live, or from a recording. */
export interface Observation {
  readonly model: ReadModel;
  /** Whether the run is a `watch`, which goes on until the user quits. */
  readonly isWatch: boolean;
  readonly context: string | undefined;
  /** `undefined` for all namespaces. */
  readonly namespace: string | undefined;
  /** Iterating drives the run. `afterStep` is called whenever the model's answers may have changed. */
  events(afterStep?: () => void): AsyncIterable<RunEvent>;
  /** The server's time. */
  now(): number;
  /** Watches these for the view, in place of the last list. A replay ignores it. */
  want(needs: readonly Need[]): void;
  /**
   * A container's log, in batches of lines, followed for as long as the container runs. A recording has only the last
   * lines of a crash, as strings without their times.
   */
  logs(request: LogRequest, signal: AbortSignal): AsyncIterable<readonly (StampedLine | string)[]>;
  /** Present if the targets are a release's objects. */
  readonly release?: WatchedRelease | undefined;
  readonly playback?: Playback;
  /** Present only if the user has allowed writes. */
  readonly act?: ((step: NextStep) => Promise<void>) | undefined;
}
