import { groupKindOf, type TypeRef } from '../../model/object.js';

/** A slice of the cluster that some rule wants to see. */
export interface Need extends TypeRef {
  /** Absent for a cluster-scoped kind, or for all namespaces. */
  readonly namespace?: string | undefined;
  readonly name?: string;
  readonly labels?: string;
  readonly fields?: string;
  /** Every field, for a rule of the user's. Otherwise the bulky kinds are slimmed. */
  readonly whole?: boolean;
  /**
   * It only supports a verdict on something else, so its first read may be a little old. Whoever asks first decides,
   * and queries are resolved before any target is judged.
   */
  readonly mayLag?: boolean;
  /** For events: too many are wanted at once, so the read of warnings answers it. Whoever asks first decides. */
  readonly isShared?: boolean;
}

/** Up to so many needs for one kind in one namespace are read one by one. More share one read. */
export const MAX_NARROW = 8;
export const WARNINGS_ONLY = 'type=Warning';

export function needId(need: Need): string {
  const { namespace = '', name = '', labels = '', fields = '', whole } = need;
  return `${groupKindOf(need)}|${namespace}|${name}|${labels}|${fields}|${whole ? 'whole' : ''}`;
}

/** The end of one crashed run's log. */
export interface LogNeed {
  readonly namespace: string;
  readonly pod: string;
  readonly container: string;
  readonly previous: boolean;
  /** The container in its pod, under which the lines are kept. */
  readonly id: string;
  /** Which crash: a later one is read again. */
  readonly run: number;
}
