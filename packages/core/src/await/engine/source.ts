import type { Finding } from '../../model/finding.js';
import type { Hint } from '../../model/hint.js';
import type { ObjectRef, TypeRef } from '../../model/object.js';
import type { AppliedObject, Outcome, PreflightCause, Report } from '../../model/report.js';
import type { LogNeed, Need } from '../snapshot/need.js';
import type { SnapshotChange } from '../snapshot/snapshot.js';
import type { CommandEnd } from './command/result.js';
import type { CommandScope } from './command/scope.js';
import type { Checkpoint } from './post-hooks.js';
import type { Query, Target } from './target.js';

/** Everything that the engine can be told. Recordings store these, so their names and meanings must not change. */
export type Input =
  | SnapshotChange
  | { readonly type: 'target'; readonly target: Target }
  | { readonly type: 'query'; readonly query: Query }
  /** No more targets or queries will come. */
  | { readonly type: 'sealed' }
  /** No more targets will come until the current ones have passed. */
  | ({ readonly type: 'checkpoint' } & Checkpoint)
  | { readonly type: 'refreshed'; readonly owners: readonly string[]; readonly askedAt: number }
  /**
   * `lost` holds the error, and is absent when the connection is restored. `agoMs` is how long the loss took to detect.
   */
  | { readonly type: 'connection'; readonly lost?: string; readonly agoMs?: number }
  | { readonly type: 'warning'; readonly message: string }
  /** The keys of the objects that this run is going to write. */
  | { readonly type: 'planned'; readonly keys: readonly string[] }
  | { readonly type: 'applied'; readonly object: AppliedObject }
  | { readonly type: 'foreseen'; readonly object: ObjectRef; readonly cause: PreflightCause }
  | { readonly type: 'deleted'; readonly object: ObjectRef }
  /** What `run` must read before it starts its command. */
  | { readonly type: 'commandScope'; readonly scope: CommandScope }
  | ({ readonly type: 'commandEnded' } & CommandEnd)
  | ({ readonly type: 'failed' } & Failure)
  | { readonly type: 'stop'; readonly outcome: Outcome; readonly error?: Report['error'] };

/** A failure of something that is not a target, such as a release. The run cannot pass while there is one. */
export interface Failure {
  readonly object: ObjectRef;
  readonly cause: Pick<Finding, 'reason' | 'severity' | 'message' | 'advice'> & { readonly hint?: Hint | undefined };
}

/**
 * Everything that the engine can ask its source to do. An owner is a target's or query's key, or a scope of event
 * reads.
 */
export type Effect =
  | { readonly type: 'follow'; readonly owner: string; readonly needs: readonly Need[] }
  | { readonly type: 'refresh'; readonly owners: readonly string[]; readonly askedAt: number }
  | { readonly type: 'schema'; readonly of: TypeRef }
  | { readonly type: 'logs'; readonly need: LogNeed }
  | Notice;

/** Messages from the engine to the code that writes the targets, or that runs the command. */
export type Notice =
  /** A gate is ready and a fresh read has confirmed it, or the gate has failed or timed out. */
  | { readonly type: 'decided'; readonly key: string; readonly isReady: boolean }
  /** Every target before the checkpoint has passed. */
  | { readonly type: 'passed' }
  /** For `run`: start the command, as the scope has been read, or interrupt it, as a rollout has failed. */
  | { readonly type: 'startCommand' | 'interruptCommand' }
  /** Someone else has written to the object since this run did. */
  | { readonly type: 'rewritten'; readonly key: string };

export interface Tick {
  readonly elapsedMs: number;
  /** The server's time. */
  readonly now: number;
  readonly inputs: readonly Input[];
}

/** Where ticks come from: a cluster, or a recording of one. */
export interface TickSource {
  /** Resolves when there is input, or at the elapsed time `wakeAt` if that comes first. */
  next(wakeAt: number): Promise<Tick>;
  perform(effects: readonly Effect[]): void;
  close(): void;
}
