import { type Json, valueAt } from '../../model/json.js';
import { containersOf, isKind, STATEFUL_SET, templateOf } from '../../model/kinds.js';
import { groupKindOf, type KubeObject, keyOf, keyOfObject, labelOf, refOf, stubOf } from '../../model/object.js';
import type { Problem } from '../../model/report.js';
import { kubectl } from '../../model/text.js';
import { cleanManifest } from '../ownership/desired.js';
import {
  earlierValues,
  presentValues,
  protectingUnownedKeys,
  withoutOthersChanges,
} from '../ownership/earlier-values.js';
import { asFoundOf, type Member } from '../record/member.js';
import type { CheckedObject } from '../survey/check.js';
import type { DroppedObject } from '../survey/survey.js';
import { differsInContent } from './changes.js';
import { type DeletionCandidate, mayDelete, NO_CONTEXT } from './may-delete.js';
import type { DesiredState, KeptMember, Plan, Removal } from './plan.js';
import { remainingObjectsOf, staysAfterRollout } from './remaining-objects.js';
import { safeToRestore } from './safe-restore.js';
import { changedKeys } from './startup-reads.js';

type Deletions = Pick<Plan, 'removals' | 'kept' | 'remaining' | 'forgotten' | 'problems' | 'warnings'>;

/**
 * What `mayDelete` is asked about a dropped member. A restore from backup changes UIDs and managedFields, so `uninstall
 * --adopt` accepts the live UID and relies on the label and the stored manifest.
 */
export function pruneCandidateOf(
  member: Member,
  live: KubeObject,
  { release, policy }: DesiredState,
): DeletionCandidate & { readonly purpose: 'prune' } {
  if (release?.action !== 'uninstall' || !policy.adopts || member.uid === live.metadata.uid)
    return { purpose: 'prune', live, member };
  const stored = release.stored?.find((object) => keyOfObject(object) === keyOf(member));
  return {
    purpose: 'prune',
    live,
    member: { ...member, uid: live.metadata.uid },
    manifest: stored && cleanManifest(stored, false),
  };
}

/**
 * The manifest that takes the release's fields out of an object that stays. With `restoresValues`, the values from
 * before the release come back. Without it, only the marks are removed.
 */
export function withdrawalManifestOf(member: Member, live: KubeObject, restoresValues: boolean): KubeObject {
  const found = restoresValues ? asFoundOf(member) : undefined;
  const { manager, ownership } = member;
  const own = found && ownership.state === 'shared' ? earlierValues(live, manager, found) : undefined;
  // If the release has changed a workload's image, the workload is not downgraded to the image that it had before.
  if (own && hasAnotherImage(own, live)) return presentValues(live, manager, own);
  const restored = found && safeToRestore(withoutOthersChanges(own ?? found, live, manager), live).manifest;
  return protectingUnownedKeys(restored ?? presentValues(live, manager), live, manager);
}

function hasAnotherImage(manifest: KubeObject, live: KubeObject): boolean {
  const images = new Set(containersOf(templateOf(live)).map(({ image }) => image));
  return containersOf(templateOf(manifest)).some(({ image }) => image !== undefined && !images.has(image));
}

/**
 * Decides for each dropped member whether it is deleted, withdrawn from or kept. `objects` are those that the run
 * writes.
 */
export function planDeletions(
  desired: DesiredState,
  objects: readonly CheckedObject[],
  dropped: readonly DroppedObject[],
): Deletions {
  const { policy, pruningPostponed, action, scope } = desired;
  const setUids = new Set(objects.map(({ check }) => check.live?.metadata.uid));
  const kept: KeptMember[] = [];
  const forgotten = new Set<string>();
  const removals = new Map<string, Removal>();
  const problems: Problem[] = [];
  // What a hook uses must stay for its next run. After an uninstall there is no next run.
  const remaining = [
    ...objects.flatMap(({ hook, check }) => (hook && action === 'uninstall' ? [] : check.after)),
    ...(action === 'uninstall'
      ? []
      : desired.unwritten.map((object) => ({
          ...object,
          metadata: { namespace: scope.namespace, ...object.metadata },
        }))),
  ];
  let candidates: (DroppedObject & { readonly read: { readonly is: 'present' } })[] = [];
  for (const each of dropped) {
    const { member, read } = each;
    if (read.is === 'unknown') {
      kept.push({ ...member, reason: 'Unknown', message: `it cannot be read: ${read.why}`, isPending: true });
      remaining.push(stubOf(member));
    }
    // An object that has moved to another API group keeps its UID.
    else if (read.is === 'absent' || setUids.has(read.live.metadata.uid)) forgotten.add(keyOf(member));
    else candidates.push({ ...each, read });
  }

  // An object that is kept may use, or be owned by, another that was to be deleted. So the remaining candidates are
  // asked about again until a pass keeps no more.
  for (let before = 0; candidates.length !== before; ) {
    before = candidates.length;
    const toBeDeleted = candidates.flatMap(({ read, deletionContext }) => [
      read.live,
      ...(deletionContext?.dependents ?? []),
    ]);
    const afterRun = remainingObjectsOf(
      remaining,
      staysAfterRollout(
        objects.map(({ check }) => check),
        toBeDeleted,
      ),
    );
    candidates = candidates.filter(
      ({ member, read: { live, resource }, deletionContext = NO_CONTEXT, withdrawal, denial }) => {
        const key = keyOf(member);
        const candidate = pruneCandidateOf(member, live, desired);
        const answer = mayDelete(candidate, deletionContext, policy, afterRun);
        const removal = { ...candidate, resource, cascade: [] };
        removals.delete(key);
        if (answer.is === 'delete' && !pruningPostponed) {
          removals.set(key, { ...removal, cascade: answer.cascade });
          return true;
        }
        const user =
          answer.is === 'withdraw' &&
          withdrawal &&
          changedKeys(live, withdrawal.after).length > 0 &&
          afterRun.userOf(live);
        if (answer.is === 'keep') kept.push({ ...member, ...answer });
        else if (pruningPostponed) kept.push({ ...member, reason: 'Postponed', message: pruningPostponed });
        else if (user)
          kept.push({
            ...member,
            reason: 'InUse',
            message: `${labelOf(refOf(user))} still uses the values that the release set in it`,
          });
        else if (withdrawal && answer.is === 'withdraw') {
          const effect = differsInContent(live, withdrawal.after)
            ? "the release's changes are undone"
            : "only the release's label and annotation are removed";
          removals.set(key, { ...removal, withdrawal: { ...withdrawal, message: `${answer.message}, so ${effect}` } });
        } else if (denial) problems.push(denial);
        remaining.push(removals.get(key)?.withdrawal?.after ?? live);
        if (answer.is === 'keep' && answer.reason === 'NotOurs') forgotten.add(key);
        return false;
      },
    );
  }
  problems.push(...candidates.flatMap(({ denial }) => denial ?? []));
  const warnings = candidates.flatMap(({ read: { live } }) =>
    leavesClaims(live, policy.deletesData)
      ? `the claims of ${labelOf(refOf(live))} are not part of the release, and stay. Delete them with kubectl if their data is no longer needed`
      : [],
  );
  return { removals, kept, remaining, forgotten, problems, warnings };
}

function leavesClaims(live: KubeObject, deletesData: boolean | undefined): boolean {
  if (!isKind(live, STATEFUL_SET) || !live.spec?.volumeClaimTemplates?.length) return false;
  return !deletesData || live.spec.persistentVolumeClaimRetentionPolicy?.whenDeleted !== 'Delete';
}

/** The hosts, node ports and addresses that this object holds, and that no other object can have at the same time. */
function exclusiveValuesOf(object: KubeObject): readonly string[] {
  const each = (list: string, field: string): readonly Json[] => {
    const items = valueAt(object, 'spec', list);
    return Array.isArray(items) ? items.flatMap((item) => valueAt(item, field) ?? []) : [];
  };
  if (groupKindOf(object) === 'Ingress.networking.k8s.io')
    return each('rules', 'host').map((host) => `the host ${host}`);
  if (groupKindOf(object) !== 'Service') return [];
  const address = valueAt(object, 'spec', 'clusterIP');
  const ports = [...each('ports', 'nodePort'), valueAt(object, 'spec', 'healthCheckNodePort')].filter(Boolean);
  return [
    ...ports.map((port) => `the node port ${port}`),
    ...(address && address !== 'None' ? [`the address ${address}`] : []),
  ];
}

/**
 * Pruning comes after the writes, so a dropped object may still hold a port or host that a new object needs. This adds
 * advice that names the dropped object.
 */
export function withDroppedHolderAdvice(
  problem: Problem,
  { desired, check }: CheckedObject,
  removals: Plan['removals'],
  hintFlags: readonly string[] = [],
): Problem {
  const wanted = check.refusal
    ? exclusiveValuesOf(desired).filter((each) => problem.message.includes(each.split(' ').at(-1) ?? ''))
    : [];
  for (const { live } of wanted.length > 0 ? removals.values() : []) {
    const held = exclusiveValuesOf(live).find((each) => wanted.includes(each));
    if (!held) continue;
    const label = labelOf(refOf(live));
    const command = kubectl(live.metadata.namespace, 'delete', label, ...hintFlags);
    return {
      ...problem,
      advice: `${label} holds ${held}, and is pruned only after the rollout. Delete it first, and apply again: ${command}`,
    };
  }
  return problem;
}
