import type { KubeObject } from '../../model/object.js';
import type { ReleaseSummary } from '../../model/report.js';
import type { Plan } from '../plan/plan.js';
import type { Address } from '../record/address.js';
import type { Packed } from '../record/packing.js';
import type { ReleaseRecord, RevisionEntry } from '../record/record.js';
import type { Store } from '../record/store.js';
import type { Run } from '../survey/access.js';

/** Manifests that are to be stored. */
export interface Content extends Packed {
  readonly objects: readonly KubeObject[];
}

/** A plan for a release, with what it will put in the record. */
export interface Draft {
  readonly plan: Plan;
  readonly action: ReleaseSummary['action'];
  /** The record that it starts from, without the members that are gone or no longer ours. */
  readonly record: ReleaseRecord;
  readonly manager: string;
  /** Absent for an uninstall. */
  readonly content?: Content;
  /** All its hooks, whatever their events. */
  readonly hooks: readonly KubeObject[];
  readonly restores?: RevisionEntry;
  /** The objects that join as they are now, and the revision that is recorded for them. */
  readonly found?: { readonly keys: ReadonlySet<string>; readonly content: Content | undefined };
}

/** Plans one kind of run on a release. It only reads and dry-runs. */
export type Drafter = (store: Store, run: Run) => Promise<Draft>;

export function summaryOf({ action, restores }: Draft, address: Address): ReleaseSummary {
  return { ...address, action, restores: restores?.revision };
}
