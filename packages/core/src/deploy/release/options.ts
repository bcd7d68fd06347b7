import type { AwaitOptions } from '../../await/live/session.js';
import type { PreviewOptions } from '../options.js';
import type { ReleaseDiff } from '../preview.js';

export interface PruneOptions {
  /** `false` leaves the objects that the set no longer has to a later run. */
  readonly prune?: boolean;
  /** Delete Namespaces, CRDs, claims and volumes too. */
  readonly pruneData?: boolean;
}

export interface ReleaseOptions extends PreviewOptions, PruneOptions {
  /** Take objects from other releases and ApplySets. */
  readonly adopt?: boolean;
  readonly allowMassPrune?: boolean;
  /** `false` runs no hooks. */
  readonly hooks?: boolean;
}

/** What every run that writes a release takes. */
export interface ReleaseRunOptions extends ReleaseOptions, AwaitOptions {
  /** `false` returns once everything is written and the hooks have run. Nothing is pruned then. */
  readonly wait?: boolean;
  /** How many revisions to keep, from now on. Default: 10. */
  readonly history?: number;
  /** Asked once the check has passed, if anything would be done. `false` ends the run as `interrupted`. */
  readonly confirm?: (diff: ReleaseDiff) => Promise<boolean>;
}
