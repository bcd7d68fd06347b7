import { type KubeObject, keyOf, type ObjectRef } from '../../model/object.js';
import type { Adoption } from '../ownership/to-server.js';

/** An object that the release has written, or was about to. Nothing else is ever pruned. */
export interface Member extends ObjectRef {
  /** Absent until the object is known to exist. */
  readonly uid?: string | undefined;
  /** The field manager that wrote it. */
  readonly manager: string;
  readonly ownership: Ownership;
  /** The keep marker of its last manifest. */
  readonly keep?: string | undefined;
  /** `dropped`: the present revision lacks it. `idle`: a Job that a rollback did not run. */
  readonly standing?: 'dropped' | 'idle' | undefined;
  /** It was dropped by a set that looked like an accident, in a run that did not prune. */
  readonly isMassDropped?: boolean | undefined;
  /** Its TTL removes it. */
  readonly expires?: boolean | undefined;
  /** For such a Job: the digest of the spec that has run, and the earliest time at which its TTL removes it. */
  readonly lastRun?: { readonly digest: string; readonly expiresAt?: number | undefined } | undefined;
}

/** An object that was there before it joined. */
export interface Found {
  /** The first revision that has it. */
  readonly foundIn: number;
  /** The manifest that puts it back. A record that an earlier version wrote has none. */
  readonly asFound?: KubeObject | undefined;
  /** In a shared object, other writers' values that the release has written over. They come back when it stops. */
  readonly taken?: KubeObject | undefined;
}

/** How far an object is the release's own. `creating` and `adopting` last until a revision that has it succeeds. */
export type Ownership =
  | { readonly state: 'creating' }
  | { readonly state: 'created' }
  | ({ readonly state: 'adopting'; readonly isShared: boolean } & Found)
  /** The release has taken it over whole. An earlier version assumed that of all that it found. */
  | { readonly state: 'adopted'; readonly foundIn: number; readonly isAssumed?: true }
  /** It is someone else's object, in which the release has some fields. */
  | ({ readonly state: 'shared' } & Found);

/** The state that each leads to when a run succeeds. To put a found object back as it was is not to adopt it. */
const AFTER_SUCCESS = {
  creating: { deploy: 'created', rollback: 'created' },
  created: { deploy: 'created', rollback: 'created' },
  adopting: { deploy: 'adopted', rollback: 'adopting' },
  adopted: { deploy: 'adopted', rollback: 'adopted' },
  shared: { deploy: 'shared', rollback: 'shared' },
} as const;

/** A write makes a member `creating` or `adopting`. This is the only other change of its state. */
export function afterSuccess(ownership: Ownership, run: 'deploy' | 'rollback'): Ownership {
  const state = AFTER_SUCCESS[ownership.state][run];
  if (state === 'created') return { state };
  if (state !== 'adopted' || ownership.state !== 'adopting') return ownership;
  const { foundIn, asFound, taken, isShared } = ownership;
  return isShared ? { state: 'shared', foundIn, asFound, taken } : { state, foundIn };
}

/** A revision that has it has succeeded. */
export function isEstablished({ ownership: { state } }: Member): boolean {
  return state !== 'creating' && state !== 'adopting';
}

export function asFoundOf({ ownership }: Member): KubeObject | undefined {
  return 'asFound' in ownership ? ownership.asFound : undefined;
}

/** What is known of it, if it is someone else's object. */
export function sharingOf(
  ownership: Ownership | undefined,
): Extract<Ownership, { state: 'shared' | 'adopting' }> | undefined {
  return ownership?.state === 'shared' || (ownership?.state === 'adopting' && ownership.isShared)
    ? ownership
    : undefined;
}

/** What the record says of the members that were there before. */
export function foundAmong(members: readonly Member[]): Pick<Adoption, 'shared' | 'adopting'> {
  return {
    shared: new Set(members.filter(({ ownership }) => sharingOf(ownership)).map(keyOf)),
    adopting: new Map(
      members.flatMap(({ ownership, ...ref }) =>
        ownership.state === 'adopting' && !ownership.isShared && ownership.asFound
          ? [[keyOf(ref), ownership.asFound]]
          : [],
      ),
    ),
  };
}
