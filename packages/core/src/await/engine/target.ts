import type { JsonMap } from '../../model/json.js';
import type { ObjectRef, Place, TypeRef } from '../../model/object.js';
import type { ObjectReport } from '../../model/report.js';
import type { MustReach } from '../links/cut-off.js';

/** One object to wait for. */
export interface Target {
  readonly ref: ObjectRef;
  readonly source?: Place | undefined;
  readonly written?: Written;
  /** Other work is held until this one is ready by its own rule, so its success is confirmed at once. */
  readonly isGate?: boolean;
  /** It must run to its end, and is let go at the checkpoint that it passes. */
  readonly isHook?: boolean;
  /** Its deadline unless it has its own, where an object that it was written behind has put the run's off. */
  readonly timeoutMs?: number;
  /** An object, such as a Service or a claim, that a run looks at unasked, and shows only while something is wrong with it. */
  readonly isBystander?: boolean;
  /** A hook or Job that is removed once it has run, so its absence is no mistake. */
  readonly mayBeGone?: boolean;
  /** For a pod that was not named: the selector that picked it, and that will pick its successor. */
  readonly labels?: string;
  /** Set for a Service, Ingress or route that reached pods before this run. */
  readonly mustReach?: MustReach;
}

/** What `apply` left on the server. */
export interface Written {
  readonly change: NonNullable<ObjectReport['change']>;
  readonly uid: string;
  readonly generation?: number | undefined;
  readonly resourceVersion?: string | undefined;
  /** The pod template fields that were applied, with the values that the server stored. */
  readonly template?: JsonMap | undefined;
  /** The manifest's own count, where it has one. */
  readonly replicas?: number | undefined;
  /** A Job or pod that had run to its end before the write. */
  readonly hadEnded?: boolean;
  /** Its settings have changed, and Reloader has yet to restart it. */
  readonly awaitsReloader?: boolean;
  /** The status that the write left in place, if it began a new generation. */
  readonly status?: unknown;
}

/** Targets that the cluster must be asked for. */
export interface Query extends TypeRef {
  /** Absent for a cluster-scoped kind, or for all namespaces. */
  readonly namespace?: string | undefined;
  readonly labels: string;
  /** No target was named: this is one of the kinds that stand for "the namespace's workloads". */
  readonly isOverview?: boolean;
  /** What it finds are bystanders. */
  readonly isForTraffic?: boolean;
}
