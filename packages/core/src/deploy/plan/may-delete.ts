// The only place that answers "may this object be deleted?", for pruning, rollback, uninstall, re-creation and hooks.
import { hookOf } from '../../model/hooks.js';
import { holdsData, keepMarkerOf } from '../../model/keep-markers.js';
import { controllerOf, isKind, POD, runsToCompletion, STATEFUL_SET } from '../../model/kinds.js';
import { belongsTo, type Membership, PART_OF_LABEL, readMembership } from '../../model/membership.js';
import { groupKindOf, type KubeObject, keyOfObject, labelOf, refOf } from '../../model/object.js';
import { accountOfToken } from '../../model/references.js';
import { count, listText } from '../../model/text.js';
import { RECORD_LABEL } from '../ownership/address.js';
import { type Adoption, adoptedEntries } from '../ownership/adoption.js';
import { foreignKeysOf } from '../ownership/earlier-values.js';
import { pathOfId } from '../ownership/field-set.js';
import { pathText, valueAtField } from '../ownership/fields.js';
import { isApplyEntry, managedFieldsOf, revertingTool } from '../ownership/managers.js';
import { hasAppliedLabel, otherOwnerOf, withoutOwnMetadata } from '../ownership/membership.js';
import { isStillShared, otherApplierOf } from '../ownership/sharing.js';
import { type Member, sharedOwnershipOf } from '../record/member.js';
import type { RemainingObjects } from './remaining-objects.js';

/** What the run's flags allow. */
export interface DeletionPolicy {
  readonly adoption: Adoption;
  readonly membership?: Membership | undefined;
  /** `--prune-data` */
  readonly deletesData?: boolean | undefined;
  /** `--adopt` */
  readonly adopts?: boolean | undefined;
  /** The revision that a rollback goes back to. */
  readonly rollbackRevision?: number | undefined;
}

/** An object to delete, and the purpose: it was dropped, it must be created again, or it is a hook that has run. */
export type DeletionCandidate = { readonly live: KubeObject } & (
  | { readonly purpose: 'prune'; readonly member: Member; readonly manifest?: KubeObject | undefined }
  | { readonly purpose: 'recreate'; readonly manifest: KubeObject }
  | { readonly purpose: 'hook'; readonly manifest: KubeObject; readonly uid: string | undefined }
);

/** What `mayDelete` must know about the objects related to a candidate. */
export interface DeletionContext {
  /** Set if these facts could not all be read. It says why. */
  readonly unknown?: string | undefined;
  /**
   * The metadata of the objects that Kubernetes would delete with the candidate: those that it owns, those in it if it
   * is a Namespace, and those of its kind if it is a CRD.
   */
  readonly dependents: readonly KubeObject[];
  /** The pods and workloads that refer to the candidate or a dependent, by the key of the object referred to. */
  readonly users: ReadonlyMap<string, readonly KubeObject[]>;
  /** The keys of the ServiceAccounts, roles and bindings that give this run its own permissions. */
  readonly ownAccess: ReadonlySet<string>;
}

export const NO_CONTEXT: DeletionContext = { dependents: [], users: new Map(), ownAccess: new Set() };

export interface KeepDecision {
  /** `withdraw`: the object stays, and the release takes its own fields out of it. */
  readonly is: 'keep' | 'withdraw';
  readonly reason: 'NotOurs' | 'KeepMarker' | 'Data' | 'InUse' | 'OwnAccess' | 'Unknown' | 'Postponed';
  readonly message: string;
  /** The object should be deleted, and a later run may be able to delete it. */
  readonly isPending?: boolean;
}

export interface DeleteDecision {
  readonly is: 'delete';
  /** The objects that Kubernetes deletes together with this one. */
  readonly cascade: readonly KubeObject[];
  /** A StatefulSet's claims. Their owner reference must be removed first, so that they survive the deletion. */
  readonly claimsToKeep: readonly KubeObject[];
}

type RuleInput = DeletionCandidate & DeletionContext & DeletionPolicy & { readonly remaining: RemainingObjects };
type KeepRule = (input: RuleInput) => KeepDecision | undefined;

/**
 * The reasons to keep an object. They check in turn that it is ours, that nothing which stays needs it, and that
 * nothing valuable would be deleted with it. The first rule that answers gives the reason.
 */
const KEEP_RULES: readonly KeepRule[] = [
  keepIfOwnedByAnother,
  keepIfReplaced,
  keepIfMarked,
  keepIfNotAdopted,
  keepIfManagedByAnotherTool,
  keepIfData,
  keepIfOwnAccess,
  keepIfUsedByManifest,
  keepIfUnknown,
  keepIfUsedInCluster,
  keepIfCascadeLosesData,
];

export function mayDelete(
  candidate: DeletionCandidate,
  deletionContext: DeletionContext,
  policy: DeletionPolicy,
  remaining: RemainingObjects,
): KeepDecision | DeleteDecision {
  const deletesData = policy.deletesData && candidate.purpose === 'prune';
  const claimsToKeep = deletesData ? [] : deletionContext.dependents.filter((each) => isOwnClaim(each, candidate.live));
  const dependents = deletionContext.dependents.filter((each) => !claimsToKeep.includes(each));
  const input = { ...candidate, ...deletionContext, ...policy, deletesData, dependents, remaining };
  for (const rule of KEEP_RULES) {
    const answer = rule(input);
    if (answer) return answer;
  }
  return { is: 'delete', cascade: dependents, claimsToKeep };
}

function keep(reason: KeepDecision['reason'], message: string): KeepDecision {
  return { is: 'keep', reason, message };
}

function nameOf(object: KubeObject): string {
  return labelOf(refOf(object));
}

function isClaimOf(claim: KubeObject, { metadata: { uid } }: KubeObject): boolean {
  const isOwned = claim.metadata.ownerReferences?.some((owner) => owner.uid === uid) ?? false;
  return isOwned && groupKindOf(claim) === 'PersistentVolumeClaim';
}

function isOwnClaim(claim: KubeObject, owner: KubeObject): boolean {
  return isKind(owner, STATEFUL_SET) && isClaimOf(claim, owner);
}

function keepIfOwnedByAnother(input: RuleInput): KeepDecision | undefined {
  const { live, membership, adopts, adoption } = input;
  const owner = otherOwnerOf(live, membership);
  if (input.purpose === 'prune') {
    if (owner) return keep('NotOurs', `it now belongs to ${owner}`);
    if (membership && readMembership(live).id !== membership.id)
      return keep('NotOurs', `it does not have the release's label ${PART_OF_LABEL}`);
    const controller = controllerOf(live);
    return controller && keep('NotOurs', `it now belongs to ${labelOf(controller)}`);
  }
  if (adopts) return undefined;
  // Without a release, marks that our own field manager applied do not make the object someone else's.
  if (owner && (membership || (readMembership(live).id && !hasAppliedLabel(live, adoption.manager))))
    return keep('NotOurs', `it belongs to ${owner}`);
  const isUnrelated = hookOf(input.manifest) && !hookOf(live) && !(membership && belongsTo(live, membership));
  return isUnrelated
    ? keep('NotOurs', 'an object of this name exists, and is neither a hook nor part of this release')
    : undefined;
}

/**
 * Keeps an object that has the right name but is not the one that we wrote. The label is no proof, since labels get
 * copied. If a killed run recorded no UID, our own field manager must have applied the label.
 */
function keepIfReplaced(input: RuleInput): KeepDecision | undefined {
  if (input.purpose === 'recreate') return undefined;
  const { live } = input;
  const uid = input.purpose === 'hook' ? input.uid : input.member.uid;
  if (uid !== undefined)
    return uid === live.metadata.uid ? undefined : keep('NotOurs', 'someone has deleted it and created it again');
  const isOurs = input.purpose === 'prune' && hasAppliedLabel(live, input.member.manager);
  return isOurs ? undefined : keep('NotOurs', 'someone else has created it, not this release');
}

function keepIfMarked(input: RuleInput): KeepDecision | undefined {
  const { live, manifest } = input;
  if (input.purpose === 'prune' && input.member.keep)
    return keep('KeepMarker', `its manifest was marked with ${input.member.keep}`);
  // A Job can only run again by being created again, so a keep marker does not prevent that.
  if (input.purpose !== 'prune' && runsToCompletion(live)) return undefined;
  // A manifest that has both a keep marker and the recreate annotation has asked for the re-creation itself.
  if (input.purpose === 'recreate' && !hookOf(input.manifest) && keepMarkerOf(input.manifest)) return undefined;
  const marker = keepMarkerOf(live) ?? (manifest && keepMarkerOf(manifest));
  return marker ? keep('KeepMarker', `it is marked with ${marker}`) : undefined;
}

/** Keeps an object that existed before the release, unless the release has fully adopted it. */
function keepIfNotAdopted(input: RuleInput): KeepDecision | undefined {
  if (input.purpose !== 'prune') return undefined;
  const { live, member, rollbackRevision = Number.POSITIVE_INFINITY } = input;
  const { ownership } = member;
  const withdraw = (why: string): KeepDecision => ({ is: 'withdraw', reason: 'NotOurs', message: why });
  const isAssumed = ownership.state === 'adopted' && ownership.isAssumed;
  if (sharedOwnershipOf(ownership) || (isAssumed && isStillShared(live, member.manager)))
    return withdraw('it was there before, and the release only added to it');
  if (ownership.state === 'adopting')
    return withdraw('it was there before the release, and no revision that includes it has succeeded');
  const applier = (ownership.state === 'adopted' || !member.uid) && otherApplierOf(live, member.manager);
  if (applier) return withdraw(`the field manager "${applier}" applies it too`);
  if (ownership.state !== 'adopted' || ownership.foundIn <= rollbackRevision) return undefined;
  return keep(
    'Postponed',
    'it was there before it joined the release, so a rollback leaves it. The next apply without it deletes it',
  );
}

function keepIfManagedByAnotherTool({ purpose, live }: RuleInput): KeepDecision | undefined {
  const tool = purpose === 'prune' && revertingTool(withoutOwnMetadata(live));
  return tool ? keep('KeepMarker', `${tool} manages it too`) : undefined;
}

/** Keeps an object that holds data, which no manifest can bring back. */
function keepIfData(input: RuleInput): KeepDecision | undefined {
  const { live, manifest, purpose, deletesData, adoption, membership } = input;
  if (groupKindOf(live) === 'Namespace' && membership?.title.startsWith(`${live.metadata.name}/`))
    return keep('Data', "it is the release's own namespace");
  if (deletesData) return undefined;
  const remedy = purpose === 'prune' ? '; --prune-data deletes it' : '';
  if (holdsData(live)) return keep('Data', `it may hold data${remedy}`);
  const manager = input.purpose === 'prune' ? input.member.manager : adoption.manager;
  // Fields that the apply would migrate to our field manager count as ours.
  const migrated = purpose === 'recreate' ? adoptedEntries(live, adoption, manifest) : [];
  const entries = managedFieldsOf(live).map((entry) =>
    migrated.includes(entry) || isApplyEntry(entry, manager) ? { ...entry, manager, operation: 'Apply' } : entry,
  );
  const keys = [...foreignKeysOf(live, manager, entries)]
    .map(pathOfId)
    .filter((path) => valueAtField(live, path) && !valueAtField(manifest, path))
    .map(pathText);
  return keys.length > 0 ? keep('Data', `something else has filled ${listText(keys, 1)}${remedy}`) : undefined;
}

function keepIfOwnAccess({ live, dependents, ownAccess }: RuleInput): KeepDecision | undefined {
  const access = [live, ...dependents].find((object) => ownAccess.has(accountOfToken(object) ?? keyOfObject(object)));
  return access && keep('OwnAccess', `this run's own access depends on ${access === live ? 'it' : nameOf(access)}`);
}

function keepIfUnknown({ unknown }: RuleInput): KeepDecision | undefined {
  return unknown ? { ...keep('Unknown', unknown), isPending: true } : undefined;
}

/** The objects whose users matter. For a re-creation there are none, because the object exists again afterwards. */
function objectsThatMayBeUsed({ purpose, live, dependents }: RuleInput): readonly KubeObject[] {
  return purpose === 'recreate' ? [] : [live, ...dependents];
}

function inUse(users: string, needed: KubeObject, { live }: RuleInput): KeepDecision {
  return keep('InUse', needed === live ? `${users} it` : `${users} ${nameOf(needed)}, which would be deleted with it`);
}

function keepIfUsedByManifest(input: RuleInput): KeepDecision | undefined {
  for (const needed of objectsThatMayBeUsed(input)) {
    const user = input.remaining.userOf(needed);
    if (user) return inUse(`${nameOf(user)} still uses`, needed, input);
  }
  return undefined;
}

function keepIfUsedInCluster(input: RuleInput): KeepDecision | undefined {
  const { live, dependents, users, remaining } = input;
  const deletedUids = new Set([live, ...dependents].map(({ metadata }) => metadata.uid));
  for (const needed of objectsThatMayBeUsed(input)) {
    const [first, ...more] = (users.get(keyOfObject(needed)) ?? []).filter((user) => {
      // We cannot tell here which pods belong to a workload that is going too, so for a dependent only workloads count.
      const isOwnedPod = isKind(user, POD) && Boolean(user.metadata.ownerReferences?.length);
      return !deletedUids.has(user.metadata.uid) && !(isOwnedPod && needed !== live) && remaining.stays(user, needed);
    });
    const who =
      first && `${nameOf(first)}${more.length > 0 ? ` and ${count(more.length, 'other')} still use` : ' still uses'}`;
    if (who) return { ...inUse(who, needed, input), isPending: true };
  }
  return undefined;
}

/** Keeps an object whose deletion would cascade to something that must stay. */
function keepIfCascadeLosesData({
  live,
  dependents,
  remaining,
  membership,
  deletesData,
  purpose,
}: RuleInput): KeepDecision | undefined {
  const wouldDelete = (object: KubeObject, why: string): KeepDecision =>
    keep('Data', `${nameOf(object)} would be deleted with it${why}`);
  for (const object of [live, ...dependents]) {
    const held = remaining.heldBy(object) ?? (object !== live && remaining.has(object) ? object : undefined);
    if (held) return wouldDelete(held, ', and must stay');
  }
  for (const object of dependents) {
    const marker = keepMarkerOf(object);
    if (marker) return wouldDelete(object, `, and is marked with ${marker}`);
    const owner = !(membership && belongsTo(object, membership)) && otherReleaseOf(object, membership);
    if (owner) return wouldDelete(object, `, and belongs to ${owner}`);
  }
  // A claim that a pod owns is an ephemeral volume. The Secrets of a ServiceAccount or a Job are created again with it.
  const isDisposable = (object: KubeObject): boolean =>
    (isKind(live, POD) && isClaimOf(object, live)) ||
    (groupKindOf(object) === 'Secret' && (runsToCompletion(live) || groupKindOf(live) === 'ServiceAccount'));
  const data =
    !deletesData &&
    dependents.find((each) => (holdsData(each) || groupKindOf(each) === 'Secret') && !isDisposable(each));
  return data ? wouldDelete(data, purpose === 'prune' ? '; --prune-data deletes both' : '') : undefined;
}

function otherReleaseOf(object: KubeObject, membership: Membership | undefined): string | undefined {
  const { labels = {} } = object.metadata;
  if (labels[RECORD_LABEL]) return `the release "${labels[RECORD_LABEL]}"`;
  // Helm labels the Secrets that store its releases in this way (helm/helm pkg/storage/driver/secrets.go).
  if (labels.owner === 'helm') return 'Helm';
  return otherOwnerOf(object, membership) ?? revertingTool(object);
}
