import { groupKindOf, type TypeRef } from '../../model/object.js';

/** A set of objects that a rule wants read and watched. */
export interface Need extends TypeRef {
  /** Absent for a cluster-scoped kind, or for all namespaces. */
  readonly namespace?: string | undefined;
  readonly name?: string;
  readonly labels?: string;
  readonly fields?: string;
  /** Keep every field, for a user's rule. Otherwise large kinds are slimmed. */
  readonly whole?: boolean;
  /**
   * The first read may come from the server's cache, since these objects only support another object's verdict. The
   * first request for a need decides this, and queries are resolved before any target is judged.
   */
  readonly mayLag?: boolean;
  /**
   * For events: too many are wanted at once, so the shared read of warnings serves this need. The first request
   * decides.
   */
  readonly isShared?: boolean;
}

/** Up to this many needs for one kind in one namespace each get their own read. Beyond that, they share one. */
export const MAX_NARROW = 8;
export const WARNINGS_ONLY = 'type=Warning';

export function needId(need: Need): string {
  const { namespace = '', name = '', labels = '', fields = '', whole } = need;
  return `${groupKindOf(need)}|${namespace}|${name}|${labels}|${fields}|${whole ? 'whole' : ''}`;
}

/** A request for the end of the log of one run of a container. */
export interface LogNeed {
  readonly namespace: string;
  readonly pod: string;
  readonly container: string;
  readonly previous: boolean;
  /** Identifies the pod and container. The snapshot stores the lines under this ID. */
  readonly id: string;
  /** Identifies the run. The log is read again when this changes. */
  readonly run: number;
}
