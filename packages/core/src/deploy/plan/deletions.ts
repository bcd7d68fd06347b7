import { type Json, valueAt } from '../../model/json.js';
import { containersOf, isKind, STATEFUL_SET, templateOf } from '../../model/kinds.js';
import { groupKindOf, type KubeObject, keyOf, keyOfObject, labelOf, refOf, stubOf } from '../../model/object.js';
import type { Problem } from '../../model/report.js';
import { kubectl } from '../../model/text.js';
import { desiredFrom } from '../ownership/desired.js';
import { earlierValues, presentValues, sparingUnownedKeys, withoutOthersChanges } from '../ownership/found.js';
import { asFoundOf, type Member } from '../record/member.js';
import type { CheckedObject } from '../survey/check.js';
import type { DroppedObject } from '../survey/survey.js';
import { differsInContent } from './changes.js';
import { type Candidate, mayDelete, NOTHING_AROUND } from './may-delete.js';
import type { DesiredState, Kept, Plan, Removal } from './plan.js';
import { withoutLoss } from './restoring.js';
import { changedKeys } from './start-up.js';
import { stayingOf, staysAfterRollout } from './staying.js';

type Deletions = Pick<Plan, 'removals' | 'kept' | 'staying' | 'forgotten' | 'problems' | 'warnings'>;

/** With `--adopt`, an uninstall takes the word of the label and of the stored manifest, since a restore changes the rest. */
export function candidateOf(
  member: Member,
  live: KubeObject,
  { release, policy }: DesiredState,
): Candidate & { readonly purpose: 'prune' } {
  if (release?.action !== 'uninstall' || !policy.adopts || member.uid === live.metadata.uid)
    return { purpose: 'prune', live, member };
  const stored = release.stored?.find((object) => keyOfObject(object) === keyOf(member));
  return {
    purpose: 'prune',
    live,
    member: { ...member, uid: live.metadata.uid },
    manifest: stored && desiredFrom(stored, false),
  };
}

/** The manifest that takes the release out of an object that stays. Without `restores`, only its marks come off. */
export function withdrawalOf(member: Member, live: KubeObject, restores: boolean): KubeObject {
  const found = restores ? asFoundOf(member) : undefined;
  const { manager, ownership } = member;
  const own = found && ownership.state === 'shared' ? earlierValues(live, manager, found) : undefined;
  // A workload that the release has upgraded is not sent back to the version that it had when it joined.
  if (own && hasAnotherImage(own, live)) return presentValues(live, manager, own);
  const restored = found && withoutLoss(withoutOthersChanges(own ?? found, live, manager), live).manifest;
  return sparingUnownedKeys(restored ?? presentValues(live, manager), live, manager);
}

function hasAnotherImage(manifest: KubeObject, live: KubeObject): boolean {
  const images = new Set(containersOf(templateOf(live)).map(({ image }) => image));
  return containersOf(templateOf(manifest)).some(({ image }) => image !== undefined && !images.has(image));
}

/** Decides what becomes of each dropped object. `objects` are those that the run writes. */
export function planDeletions(
  desired: DesiredState,
  objects: readonly CheckedObject[],
  dropped: readonly DroppedObject[],
): Deletions {
  const { policy, postponed, action, scope } = desired;
  const setUids = new Set(objects.map(({ check }) => check.live?.metadata.uid));
  const kept: Kept[] = [];
  const forgotten = new Set<string>();
  const removals = new Map<string, Removal>();
  const problems: Problem[] = [];
  // An uninstall's hooks need nothing afterwards. Any other run's will run again.
  const staying = [
    ...objects.flatMap(({ hook, check }) => (hook && action === 'uninstall' ? [] : check.after)),
    ...(action === 'uninstall'
      ? []
      : desired.unwritten.map((object) => ({
          ...object,
          metadata: { namespace: scope.namespace, ...object.metadata },
        }))),
  ];
  let going: (DroppedObject & { readonly read: { readonly is: 'present' } })[] = [];
  for (const each of dropped) {
    const { member, read } = each;
    if (read.is === 'unknown') {
      kept.push({ ...member, reason: 'Unknown', message: `it cannot be read: ${read.why}`, isPending: true });
      staying.push(stubOf(member));
    }
    // An object that has moved to another API group keeps its UID.
    else if (read.is === 'absent' || setUids.has(read.live.metadata.uid)) forgotten.add(keyOf(member));
    else going.push({ ...each, read });
  }

  // What is kept may need, or belong to, another that was to go. So the rest are asked about until none is kept.
  for (let before = 0; going.length !== before; ) {
    before = going.length;
    const leaving = going.flatMap(({ read, surroundings }) => [read.live, ...(surroundings?.dependants ?? [])]);
    const future = stayingOf(
      staying,
      staysAfterRollout(
        objects.map(({ check }) => check),
        leaving,
      ),
    );
    going = going.filter(({ member, read: { live, resource }, surroundings = NOTHING_AROUND, withdrawal, denial }) => {
      const key = keyOf(member);
      const candidate = candidateOf(member, live, desired);
      const answer = mayDelete(candidate, surroundings, policy, future);
      const removal = { ...candidate, resource, goesAlong: [] };
      removals.delete(key);
      if (answer.is === 'delete' && !postponed) {
        removals.set(key, { ...removal, goesAlong: answer.goesAlong });
        return true;
      }
      const user =
        answer.is === 'withdraw' && withdrawal && changedKeys(live, withdrawal.after).length > 0 && future.userOf(live);
      if (answer.is === 'keep') kept.push({ ...member, ...answer });
      else if (postponed) kept.push({ ...member, reason: 'Postponed', message: postponed });
      else if (user) kept.push({ ...member, reason: 'InUse', message: `${labelOf(refOf(user))} still uses it` });
      else if (withdrawal && answer.is === 'withdraw') {
        const taken = differsInContent(live, withdrawal.after)
          ? "the release's changes are undone"
          : "only the release's marks come off";
        removals.set(key, { ...removal, withdrawal: { ...withdrawal, message: `${answer.message}, so ${taken}` } });
      } else if (denial) problems.push(denial);
      staying.push(removals.get(key)?.withdrawal?.after ?? live);
      if (answer.is === 'keep' && answer.reason === 'NotOurs') forgotten.add(key);
      return false;
    });
  }
  problems.push(...going.flatMap(({ denial }) => denial ?? []));
  const warnings = going.flatMap(({ read: { live } }) =>
    leavesClaims(live, policy.deletesData) ? `the claims of ${labelOf(refOf(live))} are not members, and stay` : [],
  );
  return { removals, kept, staying, forgotten, problems, warnings };
}

function leavesClaims(live: KubeObject, deletesData: boolean | undefined): boolean {
  if (!isKind(live, STATEFUL_SET) || !live.spec?.volumeClaimTemplates?.length) return false;
  return !deletesData || live.spec.persistentVolumeClaimRetentionPolicy?.whenDeleted !== 'Delete';
}

/** What only one object can have at a time. */
function exclusivesOf(object: KubeObject): readonly string[] {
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

/** Pruning comes last, so a dropped object can be in the way of its successor. The refusal then says so. */
export function withPredecessorNamed(
  problem: Problem,
  { desired, check }: CheckedObject,
  removals: Plan['removals'],
  hintFlags: readonly string[] = [],
): Problem {
  const wanted = check.refusal
    ? exclusivesOf(desired).filter((each) => problem.message.includes(each.split(' ').at(-1) ?? ''))
    : [];
  for (const { live } of wanted.length > 0 ? removals.values() : []) {
    const held = exclusivesOf(live).find((each) => wanted.includes(each));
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
