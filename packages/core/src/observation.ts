import type { NextStep } from './await/inspect/next-step.js';
import type { ReadModel } from './await/inspect/read-model.js';
import type { Playback } from './await/recording/playback.js';
import type { Need } from './await/snapshot/need.js';
import type { LogRequest } from './cluster/logs.js';
import type { RunEvent } from './model/report.js';

/** A run that can be looked into while it goes on: live, or from a recording. */
export interface Observation {
  readonly model: ReadModel;
  /** It is a watch, which ends only when the user has seen enough. */
  readonly isWatch: boolean;
  readonly context: string | undefined;
  /** `undefined` for all namespaces. */
  readonly namespace: string | undefined;
  /** Iterating drives the run. `afterStep` is called whenever the model's answers may have changed. */
  events(afterStep?: () => void): AsyncIterable<RunEvent>;
  /** The server's time. */
  now(): number;
  /** Follows these for the viewer, in place of those last wanted. A recording has only what it has. */
  want(needs: readonly Need[]): void;
  /** A container's log, in batches of lines, followed for as long as it runs. Of a recording, a crash's last lines. */
  logs(request: LogRequest, signal: AbortSignal): AsyncIterable<readonly string[]>;
  readonly playback?: Playback;
  /** There only if the user has allowed writes. */
  readonly act?: ((step: NextStep) => Promise<void>) | undefined;
}
