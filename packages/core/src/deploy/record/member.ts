import * as v from 'valibot';
import { type KubeObject, keyOf } from '../../model/object.js';
import { ManifestObjectSchema, ObjectRefSchema } from '../../model/object-schemas.js';
import { finiteNumber, type Infer, optionalBoolean, optionalString } from '../../model/validation.js';
import type { Adoption } from '../ownership/adoption.js';

const MemberFieldsSchema = v.object({
  ...ObjectRefSchema.entries,
  /** Absent until the object is known to exist. */
  uid: optionalString,
  /** The field manager that wrote it. */
  manager: v.string(),
  /** The keep marker of its last manifest. */
  keep: optionalString,
  /** `dropped` means that the present revision lacks it. `idle` is a Job that a rollback did not run. */
  standing: v.optional(v.picklist(['dropped', 'idle'])),
  /** It was dropped by a set that looked like an accident, in a run that did not prune. */
  isMassDropped: optionalBoolean,
  /** It is a Job that its TTL removes. */
  expires: optionalBoolean,
  /** For such a Job: the digest of the spec that has run, and the earliest time at which its TTL removes it. */
  lastRun: v.optional(v.object({ digest: v.string(), expiresAt: v.optional(finiteNumber) })),
});

/** An object that the release has written, or was about to. Nothing else is ever pruned. */
export interface Member extends Infer<typeof MemberFieldsSchema> {
  readonly ownership: Ownership;
}

const optionalManifest = v.optional<v.GenericSchema<KubeObject>>(ManifestObjectSchema);

const PreexistingSchema = v.object({
  /** The first revision that has it. */
  foundIn: finiteNumber,
  /** The manifest that restores it. A record that an earlier version wrote has none. */
  asFound: optionalManifest,
  /** For a shared object: other writers' values that the release has overwritten. They are restored when it stops. */
  taken: optionalManifest,
});

/** What is known of an object that existed before it joined the release. */
type Preexisting = Infer<typeof PreexistingSchema>;

/** How far an object is the release's own. `creating` and `adopting` last until a revision that has it succeeds. */
export type Ownership =
  | { readonly state: 'creating' }
  | { readonly state: 'created' }
  | ({ readonly state: 'adopting'; readonly isShared: boolean } & Preexisting)
  /**
   * The release has taken it over whole. `isAssumed` says that the record does not tell whether it is shared instead,
   * so the live object's field managers must decide that before a deletion.
   */
  | { readonly state: 'adopted'; readonly foundIn: number; readonly isAssumed?: true }
  /** It is someone else's object, in which the release has some fields. */
  | ({ readonly state: 'shared' } & Preexisting);

/** The record stores a member's ownership as separate fields. */
export const StoredMemberSchema = v.object({
  ...MemberFieldsSchema.entries,
  ...v.partial(PreexistingSchema, ['foundIn']).entries,
  /** No revision that has it has succeeded yet. */
  isOnTrial: optionalBoolean,
  isShared: optionalBoolean,
});

type StoredMember = Infer<typeof StoredMemberSchema>;

export function fromStoredMember({ foundIn, isOnTrial, isShared, asFound, taken, ...fields }: StoredMember): Member {
  const member = (ownership: Ownership): Member => ({ ...fields, ownership });
  if (foundIn === undefined) return member({ state: isOnTrial ? 'creating' : 'created' });
  if (isOnTrial) return member({ state: 'adopting', foundIn, asFound, taken, isShared: isShared ?? false });
  if (isShared) return member({ state: 'shared', foundIn, asFound, taken });
  // An earlier version did not record whether an object was shared.
  return member({ state: 'adopted', foundIn, ...(isShared === undefined && { isAssumed: true }) });
}

export function toStoredMember({ ownership, ...fields }: Member): StoredMember {
  switch (ownership.state) {
    case 'created':
      return fields;
    case 'creating':
      return { ...fields, isOnTrial: true };
    case 'adopted':
      return { ...fields, foundIn: ownership.foundIn, ...(!ownership.isAssumed && { isShared: false }) };
    default: {
      const { state, ...preexisting } = ownership;
      return { ...fields, ...preexisting, ...(state === 'shared' ? { isShared: true } : { isOnTrial: true }) };
    }
  }
}

/**
 * The ownership once a run has succeeded. Apart from a write, which makes a member `creating` or `adopting`, this is
 * its only change. A rollback that restores an object as it was found does not adopt it.
 */
export function afterSuccess(ownership: Ownership, run: 'deploy' | 'rollback'): Ownership {
  if (ownership.state === 'creating') return { state: 'created' };
  if (ownership.state !== 'adopting' || run === 'rollback') return ownership;
  const { foundIn, asFound, taken, isShared } = ownership;
  return isShared ? { state: 'shared', foundIn, asFound, taken } : { state: 'adopted', foundIn };
}

/** Whether a revision that has the member has succeeded. */
export function isEstablished({ ownership: { state } }: Member): boolean {
  return state !== 'creating' && state !== 'adopting';
}

export function asFoundOf({ ownership }: Member): KubeObject | undefined {
  return 'asFound' in ownership ? ownership.asFound : undefined;
}

/** The ownership if the object is someone else's, and otherwise `undefined`. */
export function sharedOwnershipOf(
  ownership: Ownership | undefined,
): Extract<Ownership, { state: 'shared' | 'adopting' }> | undefined {
  return ownership?.state === 'shared' || (ownership?.state === 'adopting' && ownership.isShared)
    ? ownership
    : undefined;
}

/** What the record says of the members that existed before they joined. */
export function preexistingMembers(members: readonly Member[]): Pick<Adoption, 'shared' | 'adopting'> {
  return {
    shared: new Set(members.filter(({ ownership }) => sharedOwnershipOf(ownership)).map(keyOf)),
    adopting: new Map(
      members.flatMap(({ ownership, ...ref }) =>
        ownership.state === 'adopting' && !ownership.isShared && ownership.asFound
          ? [[keyOf(ref), ownership.asFound]]
          : [],
      ),
    ),
  };
}
