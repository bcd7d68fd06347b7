import type { Finding } from '../../model/finding.js';

/** A finding about one pod, before the pods that share it are grouped. */
export interface PodFinding extends Finding {
  /** It tells how a run of a container ended. */
  readonly isCrash?: boolean;
  /** The pod may have got past this unseen, so it counts as `slow` unless another pod confirms it. */
  readonly isUnconfirmed?: boolean;
  /** Logs are read for one pod of each cause, so they are asked for only after grouping. */
  readonly readLogs?: () => readonly string[] | undefined;
}
