import type { JsonMap } from '../../model/json.js';
import type { ObjectRef, Place, TypeRef } from '../../model/object.js';
import type { ObjectReport } from '../../model/report.js';
import type { MustReach } from '../links/cut-off.js';

/** One object to wait for. Recordings store targets, so the field names must not change. */
export interface Target {
  readonly ref: ObjectRef;
  readonly source?: Place | undefined;
  readonly written?: Written;
  /** Other writes wait until this object is ready by its own rule, so its success is confirmed at once. */
  readonly isGate?: boolean;
  /** A hook must run to completion, and is no longer watched once the wait for its phase has ended. */
  readonly isHook?: boolean;
  /**
   * The deadline to use unless the object sets its own. It is set if the write waited for an object with a later
   * deadline.
   */
  readonly timeoutMs?: number;
  /**
   * The user did not name this object, such as a Service or a claim. It is checked anyway, and shown only if it has a
   * problem.
   */
  readonly isBystander?: boolean;
  /** The object is a hook or Job that is removed after it has run, so its absence is not an error. */
  readonly mayBeGone?: boolean;
  /** For a pod that a label selector matched: that selector, which is used to find the pod's replacement. */
  readonly labels?: string;
  /** Set for a Service, Ingress or route that reached pods before this run, and must still do so. */
  readonly mustReach?: MustReach;
}

/** What `apply` wrote to the server. */
export interface Written {
  readonly change: NonNullable<ObjectReport['change']>;
  readonly uid: string;
  readonly generation?: number | undefined;
  readonly resourceVersion?: string | undefined;
  /** The pod template fields that were applied, with the values that the server stored. */
  readonly template?: JsonMap | undefined;
  /** The replica count in the manifest, if it has one. */
  readonly replicas?: number | undefined;
  /** The object is a Job or pod that had finished before the write. */
  readonly hadEnded?: boolean;
  /** A ConfigMap or Secret of the workload has changed, and Reloader has not restarted the workload yet. */
  readonly awaitsReloader?: boolean;
  /** The object's status just after the write, if the write started a new generation. */
  readonly status?: unknown;
}

/** A request for targets by kind and label selector. */
export interface Query extends TypeRef {
  /** Absent for a cluster-scoped kind, or for all namespaces. */
  readonly namespace?: string | undefined;
  readonly labels: string;
  /** The user named no target, and this is one of the kinds that make up "the namespace's workloads". */
  readonly isOverview?: boolean;
  /** The matching objects become targets with `isBystander` set. */
  readonly isForTraffic?: boolean;
}

/** Whether to leave a target out of reports and views: the user did not name it, and it has no cause or warning. */
export function isHiddenTarget({ isBystander }: Target, report: ObjectReport | undefined): boolean {
  return isBystander === true && !report?.causes.length && !report?.warnings?.length;
}
