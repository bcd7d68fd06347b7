// Record format 1. Fields are only added to it, and each is optional.
import type { KubeObject } from '../../model/object.js';
import { BOOLEAN, fields, listOf, mapOf, NUMBER, oneOf, satisfying, TEXT } from '../../model/shape.js';
import type { Member, Ownership } from './member.js';
import { ACTIONS, OUTCOMES, type ReleaseRecord } from './record.js';
import { isGood } from './revisions.js';

const COUNT = satisfying('a count', (value) => Number.isInteger(value) && Number(value) > 0 && Number(value) <= 1000);
export const STORED = fields({ 'id digest': TEXT, parts: COUNT });

const MANIFEST = fields({ 'apiVersion kind': TEXT, metadata: fields({ name: TEXT }) });
export const MANIFESTS = listOf(MANIFEST);
export const VALUES = fields({});

export const RECORD = fields({
  writer: TEXT,
  isInstalled: BOOLEAN,
  'historyLimit lastRendered?': NUMBER,
  members: listOf(
    fields({
      'apiVersion kind name namespace? uid? manager keep?': TEXT,
      'standing?': oneOf('dropped', 'idle'),
      'foundIn?': NUMBER,
      'asFound? taken?': MANIFEST,
      'lastRun?': fields({ digest: TEXT, 'expiresAt?': NUMBER }),
    }),
  ),
  revisions: listOf(
    fields({
      'revision restores?': NUMBER,
      action: oneOf(...ACTIONS),
      outcome: oneOf(...OUTCOMES),
      'startedAt user manager': TEXT,
      'cause?': fields({ 'reason message': TEXT }),
      changes: fields({ 'created updated deleted': NUMBER, objects: listOf(TEXT) }),
      images: listOf(TEXT),
      'jobs?': listOf(TEXT),
      'content? values?': STORED,
      'chart?': fields({ 'name version appVersion?': TEXT }),
      'description?': TEXT,
    }),
  ),
  'hooks?': listOf(fields({ 'apiVersion kind name namespace?': TEXT })),
  'succeededHooks?': mapOf(TEXT),
  'helmReleases?': listOf(fields({ 'name namespace': TEXT })),
});

interface StoredMember extends Omit<Member, 'ownership'> {
  /** It was there before it joined. */
  readonly foundIn?: number;
  /** No revision that has it has succeeded yet. */
  readonly isOnTrial?: boolean;
  readonly isShared?: boolean;
  readonly asFound?: KubeObject | undefined;
  readonly taken?: KubeObject | undefined;
}

type StoredRecord = Omit<ReleaseRecord, 'members'> & { readonly members: readonly StoredMember[] };

export function recordFrom(stored: StoredRecord): ReleaseRecord {
  const members = stored.members.map(({ foundIn, isOnTrial, isShared, asFound, taken, ...member }): Member => {
    const within = (ownership: Ownership): Member => ({ ...member, ownership });
    if (foundIn === undefined) return within({ state: isOnTrial ? 'creating' : 'created' });
    if (isOnTrial) return within({ state: 'adopting', foundIn, asFound, taken, isShared: isShared ?? false });
    if (isShared) return within({ state: 'shared', foundIn, asFound, taken });
    return within({ state: 'adopted', foundIn, ...(isShared === undefined && { isAssumed: true }) });
  });
  // An uninstall that was cut short may have cleared the field, though the release's objects are still there.
  const wasInstalled = stored.revisions.some((each) => each.action !== 'found' && isGood(each));
  return { ...stored, members, isInstalled: stored.isInstalled || wasInstalled };
}

export function storedFormOf(record: ReleaseRecord): StoredRecord {
  const members = record.members.map(({ ownership, ...member }): StoredMember => {
    switch (ownership.state) {
      case 'created':
        return member;
      case 'creating':
        return { ...member, isOnTrial: true };
      case 'adopted':
        return { ...member, foundIn: ownership.foundIn, ...(!ownership.isAssumed && { isShared: false }) };
      default: {
        const { state, ...found } = ownership;
        return { ...member, ...found, ...(state === 'shared' ? { isShared: true } : { isOnTrial: true }) };
      }
    }
  });
  return { ...record, members };
}
