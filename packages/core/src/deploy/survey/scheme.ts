import { DEPLOY, type Occasion } from '../../model/hooks.js';
import type { Membership } from '../../model/membership.js';

/** What kind of run a set is planned for. */
export interface Scheme {
  /** They decide which hooks run. */
  readonly occasions: readonly Occasion[];
  /** `false` is `--wait=false`. */
  readonly awaitsAll: boolean;
  /** The release that the objects belong to. Only then do hooks run each time, and heed their delete policies. */
  readonly membership?: Membership | undefined;
  /** Take objects from other releases and ApplySets. */
  readonly adopts?: boolean | undefined;
  /** The keys of objects that this run leaves out on purpose, so that nothing waits for them. */
  readonly leftOut?: ReadonlySet<string>;
}

export const PLAIN_APPLY: Scheme = { occasions: DEPLOY, awaitsAll: true };
