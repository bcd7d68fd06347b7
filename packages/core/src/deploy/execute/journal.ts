import type { KubeObject } from '../../model/object.js';
import type { AppliedObject, Problem } from '../../model/report.js';
import type { KeptMember } from '../plan/plan.js';
import { stepIdOf } from '../plan/steps.js';
import type { ApplyCheck, CheckedObject } from '../survey/check.js';

/** The outcome of one step. */
interface JournalEntry {
  /** `unknown`: the request got no answer, or an error such as a 500 or 503, so the change may have been stored. */
  readonly state: 'done' | 'notDone' | 'unknown';
  /** The object as the step found it. */
  readonly before?: KubeObject | undefined;
  /** The object as a write left it. */
  readonly after?: KubeObject | undefined;
  readonly change?: AppliedObject['change'];
  /** The check that the object's first write was based on, if it is newer than the plan's. */
  readonly check?: ApplyCheck;
  /** The event at which a hook was written. */
  readonly event?: string | undefined;
  /** Why a deletion was called off at the last moment. */
  readonly kept?: KeptMember;
  /** A deleted object as it was last seen. It is cleared once the object is gone. */
  readonly terminating?: KubeObject | undefined;
}

const NOT_DONE: JournalEntry = { state: 'notDone' };

/** What a run has done to the cluster. It is updated with each answer, so it is correct wherever the run stops. */
export class Journal {
  readonly problems: Problem[] = [];
  /** For each object that another run has overwritten since our write, one of the changed fields. */
  readonly overwritten = new Map<string, string>();
  /** The `hookRunId` of each hook run that has succeeded. */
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

  /** Whether the object was deleted in order to be created again, and has not been created yet. */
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
