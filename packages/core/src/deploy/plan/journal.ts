import type { KubeObject } from '../../model/object.js';
import type { AppliedObject, KeptObject, Problem } from '../../model/report.js';
import { idOf } from './steps.js';

/** What became of a write or a deletion. */
export interface JournalEntry {
  /** `unknown`: a request got no answer, or one such as a 500 or 503, after which it may have been stored. */
  readonly state: 'done' | 'notDone' | 'unknown';
  /** The object as the step found it. */
  readonly before?: KubeObject | undefined;
  /** The object as a write left it. */
  readonly after?: KubeObject | undefined;
  readonly change?: AppliedObject['change'];
  /** Its ownership has moved, which comes before the write itself. */
  readonly migrated?: boolean;
  /** The event at which a hook was written. */
  readonly event?: string | undefined;
  /** Why a removal was called off at the last moment. */
  readonly kept?: KeptObject;
  /** A deleted object as it was last seen, until it has gone. */
  readonly lingering?: KubeObject | undefined;
}

const NOT_DONE: JournalEntry = { state: 'notDone' };

/** What a run has done to the cluster. It is filled in as the answers come, so it is right wherever the run stops. */
export class Journal {
  readonly problems: Problem[] = [];
  /** By an object's key: a field that another run has changed since our write. */
  readonly overwritten = new Map<string, string>();
  /** A signal or the deadline came before the last step. */
  isCutShort = false;
  readonly #entries = new Map<string, JournalEntry>();

  of(stepId: string): JournalEntry {
    return this.#entries.get(stepId) ?? NOT_DONE;
  }

  isLeftDeleted(key: string): boolean {
    return this.of(idOf('delete', key)).state === 'done' && this.of(idOf('write', key)).state !== 'done';
  }

  note(stepId: string, news: Partial<JournalEntry>): void {
    this.#entries.set(stepId, { ...this.of(stepId), ...news });
  }
}
