// What a run makes of the objects that it finds, and of the record's members.
import { endOf } from '../../model/ending.js';
import { hasTimeToLive, hookOf } from '../../model/hooks.js';
import { type Json, sortedJson, valueAt } from '../../model/json.js';
import { holdsData, keepMarkerOf } from '../../model/keep.js';
import { isConfigMapOrSecret, isKind, JOB, runsToAnEnd, templateOf } from '../../model/kinds.js';
import { belongsTo, type Membership, marksOf } from '../../model/membership.js';
import { type KubeObject, keyOf, keyOfObject, refOf } from '../../model/object.js';
import { digestOf } from '../ownership/address.js';
import { withoutFields } from '../ownership/fields.js';
import { manifestAsFound, takenFromOthers, withValues } from '../ownership/found.js';
import { entriesOf, otherWritersAmong } from '../ownership/managers.js';
import { HELM_MARKS, helmReleaseOf } from '../ownership/membership.js';
import { staysShared } from '../ownership/sharing.js';
import type { Member, Ownership } from '../record/member.js';
import { isEstablished, sharingOf } from '../record/member.js';
import { lastGood } from '../record/revisions.js';
import type { Check, CheckedObject } from '../survey/check.js';
import { possibleKeysOf } from './hooks.js';
import type { DesiredState } from './plan.js';
import { RECREATE, recreatePolicyOf } from './recreation.js';

/** Whether this object, which exists, is not the member of its name. */
export function isJoining(live: KubeObject, member: Member | undefined, membership: Membership | undefined): boolean {
  return !member || marksOf(live).id !== membership?.id || (member.uid ?? live.metadata.uid) !== live.metadata.uid;
}

/** Whether it shows that the application is installed already. */
export function showsInstallation(live: KubeObject): boolean {
  return (
    (templateOf(live) !== undefined && !runsToAnEnd(live)) || (!holdsData(live) && helmReleaseOf(live) !== undefined)
  );
}

/** The manifest that would put it back as the check found it. */
export function asFound(check: Check, live: KubeObject, manager: string): KubeObject {
  const found = manifestAsFound({ ...check, live }, manager);
  // What the apply may create again, the way back must be allowed to.
  const recreate = check.recreates && (check.desired.metadata.annotations?.[RECREATE] ?? 'on-change');
  if (!recreate) return found;
  return {
    ...found,
    metadata: { ...found.metadata, annotations: { ...found.metadata.annotations, [RECREATE]: recreate } },
  };
}

/**
 * The last good manifests, with all that these writes take from others put back in: the revision that a rollback goes
 * to. `undefined` if they take nothing, or if going back to it would delete an application that it does not hold.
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
    live !== undefined && (hook ? !belongsTo(live, membership) : isJoining(live, members.get(key), membership));
  if (!stored && record.members.some(isEstablished)) return undefined;
  if (release.action === 'install' && !objects.every((object) => object.hook || isNew(object))) return undefined;

  // A hook is stored as it was given, perhaps without its namespace.
  const keys = new Set(objects.map(({ key }) => key));
  const keyFor = (object: KubeObject): string =>
    possibleKeysOf(object, release.address.namespace).find((key) => keys.has(key)) ?? keyOfObject(object);
  const manifests = new Map<string, KubeObject>();
  for (const [index, object] of (stored ?? []).entries()) {
    const key = hookOf(object) ? keyFor(object) : keyOfObject(object);
    // A hook may share its name with a member, which comes first, or with another hook.
    manifests.set(manifests.has(key) ? `${key} ${index}` : key, object);
  }
  const isLastWritten = lastGood(record.revisions) === record.revisions.at(-1);
  let isDifferent = false;
  for (const object of objects) {
    const { key, hook, check } = object;
    const { live } = check;
    if (!live || (hook && !isConfigMapOrSecret(live))) continue;
    const earlier = manifests.get(key);
    const taken =
      !isNew(object) && earlier && takenFromOthers({ ...check, live }, manager, isLastWritten ? earlier : undefined);
    // Going back must not bring back marks which say that Helm manages it.
    if (isNew(object)) manifests.set(key, withoutFields(asFound(check, live, manager), HELM_MARKS));
    else if (taken) manifests.set(key, withValues(earlier, taken, live));
    isDifferent ||= (isNew(object) || Boolean(taken)) && !holdsData(live);
  }
  return isDifferent ? [...manifests.values()] : undefined;
}

/** How far the object is the release's once this write has been made. `written` is the server's answer to it. */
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
    // Someone created it between the check and the write.
    const isRaced = written && otherWritersAmong(entriesOf(written), manager).length > 0;
    return isRaced ? { state: 'adopting', foundIn, isShared: true } : { state: 'creating' };
  }
  const write = { ...check, live };
  const was = before && membership && belongsTo(live, membership) ? before.ownership : undefined;
  const sharing = sharingOf(was);
  if (was && !sharing && !isJoining(live, before, membership))
    return was.state === 'adopting' && handover && staysShared(write, manager, standalone)
      ? { ...was, isShared: true }
      : was;
  const plus = (known: KubeObject | undefined, more: KubeObject | undefined): KubeObject | undefined =>
    known && more ? withValues(known, more, live) : (known ?? more);
  // What it inherits is its own, and no other writer's.
  const handedOver = {
    ...live,
    metadata: { ...live.metadata, managedFields: [...(handover?.entries ?? entriesOf(live))] },
  };
  const taken = plus(sharing?.taken, takenFromOthers({ ...write, live: handedOver }, manager));
  if (!sharing) {
    const isShared = staysShared(write, manager, standalone);
    return {
      state: 'adopting',
      foundIn,
      asFound: asFound(check, live, manager),
      taken: isShared ? taken : undefined,
      isShared,
    };
  }
  const kept = sharing.asFound && plus(sharing.asFound, takenFromOthers(write, manager));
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

/** What to remember of a Job that has run, or will without being waited for, once its TTL has removed it. */
export function lastRunOf(
  { manifest: { object }, check }: CheckedObject,
  before: Member | undefined,
  startedAt: number,
): Member['lastRun'] {
  if (!isKind(object, JOB) || !hasTimeToLive(object)) return undefined;
  const digest = specDigestOf(object);
  const isSameRun = check.live && !check.recreates;
  if (isSameRun && endOf(check.live) === 'failed') return undefined;
  const began = isSameRun ? Date.parse(check.live.metadata.creationTimestamp ?? '') : startedAt;
  const expiresAt = began + Number(valueAt(object, 'spec', 'ttlSecondsAfterFinished')) * 1000;
  return isSameRun && before?.lastRun?.digest === digest ? before.lastRun : { digest, expiresAt };
}

/** Whether this is a Job that has run as it is, and that its TTL has removed. One that went sooner was deleted by hand. */
export function hasExpired(
  { hook, manifest: { object }, check }: CheckedObject,
  member: Member | undefined,
  stored: KubeObject | undefined,
  now: number,
): boolean {
  if (hook || check.live || !member?.expires || recreatePolicyOf(object) === 'always') return false;
  // A record that an earlier version wrote says only that a good revision had it.
  const recorded =
    member.lastRun ??
    (isEstablished(member) && member.standing !== 'dropped' && stored ? { digest: specDigestOf(stored) } : undefined);
  return recorded?.digest === specDigestOf(object) && now >= (member.lastRun?.expiresAt ?? 0) - 1000;
}
