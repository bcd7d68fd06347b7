import type { Finding } from '../../model/finding.js';
import type { Hint } from '../../model/hint.js';
import type { ObjectRef, TypeRef } from '../../model/object.js';
import type { AppliedObject, Forecast, Outcome, Report } from '../../model/report.js';
import type { LogNeed, Need } from '../snapshot/need.js';
import type { SnapshotChange } from '../snapshot/snapshot.js';
import type { CommandEnd } from './command/result.js';
import type { CommandScope } from './command/scope.js';
import type { Checkpoint } from './post-hooks.js';
import type { Query, Target } from './target.js';

/** All that the engine ever learns. */
export type Input =
  | SnapshotChange
  | { readonly type: 'target'; readonly target: Target }
  | { readonly type: 'query'; readonly query: Query }
  /** No more targets or queries will come. */
  | { readonly type: 'sealed' }
  /** No more will come until the targets so far have passed. */
  | ({ readonly type: 'checkpoint' } & Checkpoint)
  | { readonly type: 'refreshed'; readonly owners: readonly string[]; readonly askedAt: number }
  /** `agoMs` is how long the loss took to notice. */
  | { readonly type: 'connection'; readonly lost?: string; readonly agoMs?: number }
  | { readonly type: 'warning'; readonly message: string }
  /** The keys of the objects that this run is going to write. */
  | { readonly type: 'planned'; readonly keys: readonly string[] }
  | { readonly type: 'applied'; readonly object: AppliedObject }
  | { readonly type: 'foreseen'; readonly object: ObjectRef; readonly cause: Forecast }
  | { readonly type: 'deleted'; readonly object: ObjectRef }
  /** What `run` must have read before its command starts. */
  | { readonly type: 'commandScope'; readonly scope: CommandScope }
  | ({ readonly type: 'commandEnded' } & CommandEnd)
  | ({ readonly type: 'failed' } & Failure)
  | { readonly type: 'stop'; readonly outcome: Outcome; readonly error?: Report['error'] };

/** What is known to have failed without being a target, as a release is. The run cannot pass while there is one. */
export interface Failure {
  readonly object: ObjectRef;
  readonly cause: Pick<Finding, 'reason' | 'severity' | 'message' | 'advice'> & { readonly hint?: Hint | undefined };
}

/** All that the engine ever asks for. An owner is a target's or a query's key, or a scope of event reads. */
export type Effect =
  | { readonly type: 'follow'; readonly owner: string; readonly needs: readonly Need[] }
  | { readonly type: 'refresh'; readonly owners: readonly string[]; readonly askedAt: number }
  | { readonly type: 'schema'; readonly of: TypeRef }
  | { readonly type: 'logs'; readonly need: LogNeed }
  | Notice;

/** What the engine tells whoever writes the targets. */
export type Notice =
  /** A gate is ready, as a fresh read confirms, or will not be. */
  | { readonly type: 'decided'; readonly key: string; readonly isReady: boolean }
  /** Every target passes, as the end of a run would have it. */
  | { readonly type: 'passed' }
  /** For `run`: the scope has been read, or a rollout has failed. */
  | { readonly type: 'startCommand' | 'interruptCommand' }
  /** Someone has written to the object since we did. */
  | { readonly type: 'rewritten'; readonly key: string };

export interface Tick {
  readonly elapsedMs: number;
  /** The server's time. */
  readonly now: number;
  readonly inputs: readonly Input[];
}

/** Where ticks come from: a cluster, or a recording of one. */
export interface Source {
  /** Resolves when there is input, and at `wakeAt` at the latest. */
  next(wakeAt: number): Promise<Tick>;
  perform(effects: readonly Effect[]): void;
  close(): void;
}
