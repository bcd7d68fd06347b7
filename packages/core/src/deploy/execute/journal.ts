import type { KubeObject } from '../../model/object.js';
import type { AppliedObject, Problem } from '../../model/report.js';
import type { Kept } from '../plan/plan.js';
import { stepIdOf } from '../plan/steps.js';
import type { Check, CheckedObject } from '../survey/check.js';

/** What became of one change. */
export interface JournalEntry {
  /** `unknown`: a request got no answer, or one such as a 500 or 503, after which it may have been stored. */
  readonly state: 'done' | 'notDone' | 'unknown';
  /** The object as the step found it. */
  readonly before?: KubeObject | undefined;
  /** The object as a write left it. */
  readonly after?: KubeObject | undefined;
  readonly change?: AppliedObject['change'];
  /** The check that the object's first write went by, where that is newer than the plan's. */
  readonly check?: Check;
  /** The event at which a hook was written. */
  readonly event?: string | undefined;
  /** Why a deletion was called off at the last moment. */
  readonly kept?: Kept;
  /** A deleted object as it was last seen, until it has gone. */
  readonly terminating?: KubeObject | undefined;
}

const NOT_DONE: JournalEntry = { state: 'notDone' };

/** What a run has done to the cluster. It is filled in as the answers come, so it is right wherever the run stops. */
export class Journal {
  readonly problems: Problem[] = [];
  /** By an object's key: a field that another run has changed since our write. */
  readonly overwritten = new Map<string, string>();
  /** Each is a `hookRunId`. */
  readonly passedHooks = new Set<string>();
  /** A signal or the deadline came before the last step. */
  isCutShort = false;
  readonly #entries = new Map<string, JournalEntry>();

  of(id: string): JournalEntry {
    return this.#entries.get(id) ?? NOT_DONE;
  }

  note(id: string, news: Partial<JournalEntry>): void {
    this.#entries.set(id, { ...this.of(id), ...news });
  }

  isLeftDeleted(key: string): boolean {
    return this.of(stepIdOf('delete', key)).state === 'done' && this.of(stepIdOf('write', key)).state !== 'done';
  }

  mayHaveChanged(key: string): boolean {
    const { state, change = 'unchanged' } = this.of(stepIdOf('write', key));
    const others = (['migrate', 'retainClaims', 'delete'] as const).map((what) => this.of(stepIdOf(what, key)));
    return state === 'unknown' || change !== 'unchanged' || others.some((entry) => entry.state !== 'notDone');
  }

  /** The object with the check from just before its write. */
  asWritten(object: CheckedObject): CheckedObject {
    const { check } = this.of(stepIdOf('write', object.key));
    return check ? { ...object, check } : object;
  }
}
