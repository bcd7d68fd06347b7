// Record format 1. Fields are only added to it, and each new one is optional. A field that is not listed here is kept.
import * as v from 'valibot';
import { ObjectRefSchema } from '../../model/object-schemas.js';
import {
  finiteNumber,
  type Infer,
  listOf,
  optionalBoolean,
  optionalString,
  optionalStrings,
} from '../../model/validation.js';
import { fromStoredMember, type Member, StoredMemberSchema, toStoredMember } from './member.js';
import { isGoodRevision } from './revisions.js';

const MAX_PARTS = 1000;

export const PartsRefSchema = v.object({
  id: v.string(),
  parts: v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(MAX_PARTS)),
  /** SHA-256 of the JSON. */
  digest: v.string(),
});

/** Points to compressed JSON in the Secrets `rollout-await.part.NAME.ID.N`. */
export interface PartsRef extends Infer<typeof PartsRefSchema> {}

const RevisionChangesSchema = v.object({
  created: finiteNumber,
  updated: finiteNumber,
  deleted: finiteNumber,
  /** The first ten, such as `deployment/web`. */
  objects: listOf(v.string()),
});

export interface RevisionChanges extends Infer<typeof RevisionChangesSchema> {}

const ReleaseRevisionSchema = v.object({
  revision: finiteNumber,
  /** A `found` revision holds objects as they were before the release took them, or some of their fields, over. */
  action: v.picklist(['found', 'install', 'upgrade', 'rollback', 'uninstall']),
  /** The revision that a rollback went back to. */
  restores: v.optional(finiteNumber),
  startedAt: v.string(),
  user: v.string(),
  /** `unawaited` means that it was written with `--wait=false`. */
  outcome: v.picklist(['running', 'found', 'ready', 'unawaited', 'failed', 'timeout', 'error', 'interrupted']),
  cause: v.optional(v.object({ reason: v.string(), message: v.string() })),
  changes: RevisionChangesSchema,
  images: listOf(v.string()),
  /** The chart that its manifests were rendered from. */
  chart: v.optional(v.object({ name: v.string(), version: v.string(), appVersion: optionalString })),
  description: optionalString,
});

/** One revision, as `history` lists it. */
export interface ReleaseRevision extends Infer<typeof ReleaseRevisionSchema> {}

const RevisionEntrySchema = v.object({
  ...ReleaseRevisionSchema.entries,
  /** The field manager that wrote its objects. */
  manager: v.string(),
  /** The first ten Jobs that it ran, whose work a rollback does not undo. */
  jobs: optionalStrings,
  /** It is a rollback that was stopped while it pruned. Its objects are good, and the next rollback finishes it. */
  isUnfinished: optionalBoolean,
  /** Its manifests. An uninstall has none. */
  content: v.optional(PartsRefSchema),
  /** The values that its chart was given, if any. */
  values: v.optional(PartsRefSchema),
});

/** One revision, as it is stored. */
export interface RevisionEntry extends Infer<typeof RevisionEntrySchema> {}

export const StoredRecordSchema = v.object({
  /** The run that wrote the record last. A run that has lost the lock therefore finds the record changed. */
  writer: v.string(),
  /** An apply has succeeded, or running workloads were taken over. The next apply is then an upgrade. */
  isInstalled: v.boolean(),
  historyLimit: finiteNumber,
  members: listOf(StoredMemberSchema),
  /** The oldest comes first. */
  revisions: listOf<RevisionEntry>(RevisionEntrySchema),
  /** The hooks that the release has written, which an uninstall leaves. */
  hooks: v.optional(listOf(ObjectRefSchema)),
  /** The digest of each hook that has succeeded, by `EVENT KEY`. It is kept only until an install succeeds. */
  succeededHooks: v.optional(v.record(v.string(), v.string())),
  /** The highest `.Release.Revision` that a chart has been given. After a takeover it continues from Helm's. */
  lastRendered: v.optional(finiteNumber),
  /** Helm releases whose objects were taken over, until the user has been shown how to make Helm forget them. */
  helmReleases: v.optional(listOf(v.object({ name: v.string(), namespace: v.string() }))),
});

type StoredRecord = Infer<typeof StoredRecordSchema>;

/** All that is stored of a release, except the manifests. */
export interface ReleaseRecord extends Omit<StoredRecord, 'members'> {
  readonly members: readonly Member[];
}

export const NO_RECORD: ReleaseRecord = {
  writer: '',
  isInstalled: false,
  historyLimit: 10,
  members: [],
  revisions: [],
};

export function fromStoredRecord(stored: StoredRecord): ReleaseRecord {
  // An uninstall that was cut short may have cleared `isInstalled`, though the release's objects are still there.
  const wasInstalled = stored.revisions.some((each) => each.action !== 'found' && isGoodRevision(each));
  return { ...stored, members: stored.members.map(fromStoredMember), isInstalled: stored.isInstalled || wasInstalled };
}

export function toStoredRecord(record: ReleaseRecord): StoredRecord {
  return { ...record, members: record.members.map(toStoredMember) };
}
