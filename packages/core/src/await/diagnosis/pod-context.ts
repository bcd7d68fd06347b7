import type { Clock } from '../../model/clock.js';
import type { Pod } from '../../model/kinds.js';
import type { Rollout } from '../readiness/verdict.js';
import type { Evidence } from '../snapshot/evidence.js';

/** The pod under diagnosis, and what is known around it. */
export interface PodContext {
  readonly pod: Pod;
  readonly rollout: Rollout;
  readonly evidence: Evidence;
  readonly clock: Clock;
}
