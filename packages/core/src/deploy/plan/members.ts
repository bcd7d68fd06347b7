// Works out what a release records about the objects that it writes, and about those that existed before it.
import { completionOf } from '../../model/completion.js';
import { hasTimeToLive, hookOf } from '../../model/hooks.js';
import { type Json, sortedJson, valueAt } from '../../model/json.js';
import { holdsData, keepMarkerOf } from '../../model/keep-markers.js';
import { isConfigMapOrSecret, isKind, JOB, runsToCompletion, templateOf } from '../../model/kinds.js';
import { belongsTo, type Membership, readMembership } from '../../model/membership.js';
import { type KubeObject, keyOf, keyOfObject, refOf } from '../../model/object.js';
import { digestOf } from '../ownership/address.js';
import { manifestAsFound, overwrittenValuesOf, withValues } from '../ownership/earlier-values.js';
import { withoutFields } from '../ownership/fields.js';
import { managedFieldsOf, otherWritersAmong } from '../ownership/managers.js';
import { HELM_MARKS, helmOwnerOf } from '../ownership/membership.js';
import { staysShared } from '../ownership/sharing.js';
import type { Member, Ownership } from '../record/member.js';
import { isEstablished, sharedOwnershipOf } from '../record/member.js';
import { lastGoodRevision } from '../record/revisions.js';
import type { ApplyCheck, CheckedObject } from '../survey/check.js';
import { possibleKeysOf } from './hooks.js';
import type { DesiredState } from './plan.js';
import { RECREATE_ANNOTATION, recreatePolicyOf } from './recreation.js';

/** Whether this existing object is new to the release: it is no member, or has lost the label, or has another UID. */
export function isNewToRelease(
  live: KubeObject,
  member: Member | undefined,
  membership: Membership | undefined,
): boolean {
  return (
    !member || readMembership(live).id !== membership?.id || (member.uid ?? live.metadata.uid) !== live.metadata.uid
  );
}

/** Whether this existing object shows that the application is installed already. */
export function showsInstallation(live: KubeObject): boolean {
  return (
    (templateOf(live) !== undefined && !runsToCompletion(live)) || (!holdsData(live) && helmOwnerOf(live) !== undefined)
  );
}

/** The manifest that would put the object back as the check found it. */
export function manifestBeforeWrite(check: ApplyCheck, live: KubeObject, manager: string): KubeObject {
  const found = manifestAsFound({ ...check, live }, manager);
  // If the apply may delete and create the object again, the rollback must be allowed to do the same.
  const recreate = check.recreates && (check.desired.metadata.annotations?.[RECREATE_ANNOTATION] ?? 'on-change');
  if (!recreate) return found;
  return {
    ...found,
    metadata: { ...found.metadata, annotations: { ...found.metadata.annotations, [RECREATE_ANNOTATION]: recreate } },
  };
}

/**
 * The manifests of a `found` revision, which lets a rollback restore what this run overwrites. They are the last good
 * manifests plus the live values that the run takes from other writers.
 *
 * Returns `undefined` if the run takes nothing, or if a rollback to that revision would delete an application that the
 * revision does not contain.
 */
export function foundRevisionOf(
  objects: readonly CheckedObject[],
  { release, membership, policy }: DesiredState,
): readonly KubeObject[] | undefined {
  if (!release || !membership || (release.action !== 'install' && release.action !== 'upgrade')) return undefined;
  const { record, stored } = release;
  const { manager } = policy.adoption;
  const members = new Map(record.members.map((member) => [keyOf(member), member]));
  const isNew = ({ key, hook, check: { live } }: CheckedObject): boolean =>
    live !== undefined && (hook ? !belongsTo(live, membership) : isNewToRelease(live, members.get(key), membership));
  if (!stored && record.members.some(isEstablished)) return undefined;
  if (release.action === 'install' && !objects.every((object) => object.hook || isNew(object))) return undefined;

  // A hook is stored as it was given, perhaps without its namespace.
  const keys = new Set(objects.map(({ key }) => key));
  const keyFor = (object: KubeObject): string =>
    possibleKeysOf(object, release.address.namespace).find((key) => keys.has(key)) ?? keyOfObject(object);
  const manifests = new Map<string, KubeObject>();
  for (const [index, object] of (stored ?? []).entries()) {
    const key = hookOf(object) ? keyFor(object) : keyOfObject(object);
    // A hook may share its name with a member, which is stored first, or with another hook.
    manifests.set(manifests.has(key) ? `${key} ${index}` : key, object);
  }
  const isLastWritten = lastGoodRevision(record.revisions) === record.revisions.at(-1);
  let isDifferent = false;
  for (const object of objects) {
    const { key, hook, check } = object;
    const { live } = check;
    if (!live || (hook && !isConfigMapOrSecret(live))) continue;
    const earlier = manifests.get(key);
    const taken =
      !isNew(object) &&
      earlier &&
      overwrittenValuesOf({ ...check, live }, manager, isLastWritten ? earlier : undefined);
    // A rollback must not bring back the annotations which say that Helm manages the object.
    if (isNew(object)) manifests.set(key, withoutFields(manifestBeforeWrite(check, live, manager), HELM_MARKS));
    else if (taken) manifests.set(key, withValues(earlier, taken, live));
    isDifferent ||= (isNew(object) || Boolean(taken)) && !holdsData(live);
  }
  return isDifferent ? [...manifests.values()] : undefined;
}

/** How far the release owns the object after this write. `written` is the server's answer to the write. */
export function ownershipAfterWrite(
  { check, standalone }: CheckedObject,
  written: KubeObject | undefined,
  before: Member | undefined,
  { membership, policy }: DesiredState,
  foundIn: number,
): Ownership {
  const { live, handover } = check;
  const { manager } = policy.adoption;
  if (!live) {
    // Someone else may have created the object between the check and the write.
    const isRaced = written && otherWritersAmong(managedFieldsOf(written), manager).length > 0;
    return isRaced ? { state: 'adopting', foundIn, isShared: true } : { state: 'creating' };
  }
  const write = { ...check, live };
  const was = before && membership && belongsTo(live, membership) ? before.ownership : undefined;
  const sharing = sharedOwnershipOf(was);
  if (was && !sharing && !isNewToRelease(live, before, membership))
    return was.state === 'adopting' && handover && staysShared(write, manager, standalone)
      ? { ...was, isShared: true }
      : was;
  const combined = (known: KubeObject | undefined, more: KubeObject | undefined): KubeObject | undefined =>
    known && more ? withValues(known, more, live) : (known ?? more);
  // The fields that the handover gives us count as ours, and not as taken from another writer.
  const handedOver = {
    ...live,
    metadata: { ...live.metadata, managedFields: [...(handover?.entries ?? managedFieldsOf(live))] },
  };
  const taken = combined(sharing?.taken, overwrittenValuesOf({ ...write, live: handedOver }, manager));
  if (!sharing) {
    const isShared = staysShared(write, manager, standalone);
    return {
      state: 'adopting',
      foundIn,
      asFound: manifestBeforeWrite(check, live, manager),
      taken: isShared ? taken : undefined,
      isShared,
    };
  }
  const kept = sharing.asFound && combined(sharing.asFound, overwrittenValuesOf(write, manager));
  if (handover?.from.length && !staysShared(write, manager, standalone))
    return { state: 'adopting', foundIn: sharing.foundIn, asFound: kept, isShared: false };
  return { ...sharing, asFound: kept, taken };
}

export function memberOf({ desired }: CheckedObject, manager: string): Omit<Member, 'ownership'> {
  return { ...refOf(desired), manager, keep: keepMarkerOf(desired), expires: hasTimeToLive(desired) || undefined };
}

function specDigestOf({ spec }: KubeObject): string {
  return digestOf(sortedJson(spec as Json));
}

/**
 * What the record remembers of a Job with a TTL, so that it is not run again once the TTL has removed it. The Job has
 * either succeeded, or was started with `--wait=false`.
 */
export function lastRunOf(
  { manifest: { object }, check }: CheckedObject,
  before: Member | undefined,
  startedAt: number,
): Member['lastRun'] {
  if (!isKind(object, JOB) || !hasTimeToLive(object)) return undefined;
  const digest = specDigestOf(object);
  const isSameRun = check.live && !check.recreates;
  if (isSameRun && completionOf(check.live) === 'failed') return undefined;
  const began = isSameRun ? Date.parse(check.live.metadata.creationTimestamp ?? '') : startedAt;
  const expiresAt = began + Number(valueAt(object, 'spec', 'ttlSecondsAfterFinished')) * 1000;
  return isSameRun && before?.lastRun?.digest === digest ? before.lastRun : { digest, expiresAt };
}

/**
 * Whether this Job has already run with this spec and was then removed by its TTL. A Job that is gone before its TTL
 * could have expired was deleted by hand, and runs again.
 */
export function hasExpired(
  { hook, manifest: { object }, check }: CheckedObject,
  member: Member | undefined,
  stored: KubeObject | undefined,
  now: number,
): boolean {
  if (hook || check.live || !member?.expires || recreatePolicyOf(object) === 'always') return false;
  // Without `lastRun`, as in older records, the Job counts as run if the last good revision contained it. That needs
  // the revision's manifests, which are not read when the record is loaded.
  const recorded =
    member.lastRun ??
    (isEstablished(member) && member.standing !== 'dropped' && stored ? { digest: specDigestOf(stored) } : undefined);
  return recorded?.digest === specDigestOf(object) && now >= (member.lastRun?.expiresAt ?? 0) - 1000;
}
