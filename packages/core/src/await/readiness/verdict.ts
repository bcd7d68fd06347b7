import type { Clock } from '../../model/clock.js';
import type { Finding } from '../../model/finding.js';
import type { Pod, PodTemplate } from '../../model/kinds.js';
import type { KubeObject } from '../../model/object.js';
import type { Outage, PodCounts, RecentChange, State } from '../../model/report.js';
import type { Evidence } from '../snapshot/evidence.js';

/** What a rule concludes about an object now, regardless of how long that has been so. */
export interface Verdict {
  readonly state: State;
  readonly reason: string;
  readonly message: string;
  readonly findings?: readonly Finding[];
  readonly warnings?: readonly string[];
  readonly replicas?: PodCounts;
  readonly outage?: Outage | undefined;
  readonly changes?: readonly RecentChange[];
  /** The verdict cannot change again, so it still applies after the object is deleted. */
  readonly isFinal?: boolean;
  /** The controller has not written its final condition yet, which a user's rule may be waiting for. */
  readonly isUnfinished?: boolean;
  /** The verdict is based on a read that may be out of date, so it counts only after a fresh read confirms it. */
  readonly needsFreshRead?: boolean;
  readonly hold?: Hold | undefined;
}

/**
 * A delay on a verdict, such as the check that pods stay up. If nothing changes before it ends, the verdict becomes
 * `next`.
 */
export interface Hold {
  /** The hold starts again when this changes. */
  readonly id: string;
  /** The time that is left, going by the cluster's timestamps. */
  readonly remainingMs: number;
  /** The hold also ends after this run has watched for this long, since a node's clock may be ahead. */
  readonly limitMs: number;
  /**
   * For a hold that waits for a controller, which may be one of the workloads that are still starting. `lasts`: the
   * hold does not end until those have started. `restarts`: it also begins again then.
   */
  readonly whileWorkloadsStart?: 'lasts' | 'restarts' | undefined;
  readonly next: Verdict;
}

/** A workload's pods, split by whether they run the awaited revision. */
export interface Rollout {
  readonly workload: KubeObject;
  /** Identifies the awaited revision. */
  readonly id: string;
  /** False if pods cannot be read. The lists are then empty. */
  readonly seesPods: boolean;
  readonly current: readonly Pod[];
  readonly old: readonly Pod[];
  /** The pods that a partition keeps on an earlier revision. They are also in `current`, unless only new pods count. */
  readonly heldBack?: readonly Pod[];
  /** The object that creates the current pods. Set only while it has created too few. */
  readonly creator?: KubeObject | undefined;
  /** A Deployment's ReplicaSet of the awaited revision. */
  readonly replicaSet?: KubeObject | undefined;
  /** The awaited revision's number. This and `previous` are functions, since answering may need another read. */
  readonly revision?: () => number | undefined;
  /** The template of the last revision that worked. */
  readonly previous?: () => PodTemplate | undefined;
  /** The revision number of `previous`. Set only if a plain undo would go to another revision, which never served. */
  readonly undoTo?: number | undefined;
}

export type MinReady = number | `${number}%`;

/** What a readiness rule gets besides the object. */
export interface Context {
  readonly evidence: Evidence;
  readonly clock: Clock;
  /** The object as this run first read it. */
  readonly first: KubeObject;
  /** The server's time when this run began. */
  readonly startedAt: number;
  readonly graceMs: number;
  readonly minReady?: MinReady | undefined;
  /** The object is judged only once, as by `why`, so only timestamps can show how long a state has lasted. */
  readonly judgesOnce?: boolean;
  /** The object's status just after our own write. */
  readonly statusAtWrite?: unknown;
  /** When this run made its first change. Set only if it has changed this object. */
  readonly writtenAt?: number | undefined;
}

export function ready(message: string, more?: Partial<Verdict>): Verdict {
  return { state: 'ready', reason: 'Ready', message, ...more };
}

export function progressing(reason: string, message: string, more?: Partial<Verdict>): Verdict {
  return { state: 'progressing', reason, message, ...more };
}

type FindingDetails = Omit<Finding, 'severity'>;

export function failed(details: FindingDetails, more?: Partial<Verdict>): Verdict {
  const { reason, message } = details;
  return { state: 'failed', reason, message, findings: [{ ...details, severity: 'fatal' }], ...more };
}

export function suspended(details: FindingDetails, more?: Partial<Verdict>): Verdict {
  const { reason, message } = details;
  return { state: 'suspended', reason, message, findings: [{ ...details, severity: 'stuck' }], ...more };
}

/** The verdict that this one will become when its hold ends, or itself if it has no hold. */
export function afterHold(verdict: Verdict): Verdict {
  return verdict.hold?.next ?? verdict;
}

/** Adds warnings to a verdict, and to the verdict that follows its hold. */
export function withWarnings(verdict: Verdict, more: readonly string[]): Verdict {
  const { warnings = [], hold } = verdict;
  return {
    ...verdict,
    warnings: [...warnings, ...more],
    ...(hold && { hold: { ...hold, next: withWarnings(hold.next, more) } }),
  };
}

export const NOT_OBSERVED = progressing('NotObserved', 'the controller has not seen the change');

/** Whether the controller has written a status for the object's current generation. */
export function hasObserved(
  status: { readonly observedGeneration?: number } | undefined,
  { generation = 0 }: KubeObject['metadata'],
): boolean {
  return status !== undefined && (status.observedGeneration ?? 0) >= generation;
}
