// Refuses to prune when the set looks like a broken render or like another environment's manifests.
import { InputError } from '../../model/errors.js';
import { isConfigMapOrSecret, isKind, JOB } from '../../model/kinds.js';
import { groupBy } from '../../model/multimap.js';
import { groupKindOf, groupOf, keyOf, labelOf, type ObjectRef, refOf, stubOf } from '../../model/object.js';
import { nameWithoutHash } from '../../model/references.js';
import { compareText, count, listText } from '../../model/text.js';
import { isEstablished, type Member } from '../record/member.js';
import type { Plan } from './plan.js';

/** Pruning fewer objects than this never counts as a mass prune. */
const MIN_MASS_PRUNE = 3;
const PASS_OVERRIDE = 'pass --allow-mass-prune';

function isWorkload({ apiVersion }: ObjectRef): boolean {
  return ['apps', 'batch'].includes(groupOf(apiVersion));
}

/** The namespace that a new release is stored in: the one with the most workloads or, in a tie, the most objects. */
export function releaseNamespaceFor(refs: readonly ObjectRef[], fallback: string): string {
  const ranked = Array.from(
    groupBy(refs, ({ namespace = fallback }) => namespace),
    ([namespace, all]) => ({
      namespace,
      workloads: all.filter(isWorkload).length,
      objects: all.length,
    }),
  ).sort((a, b) => b.workloads - a.workloads || b.objects - a.objects || compareText(a.namespace, b.namespace));
  return ranked[0]?.namespace ?? fallback;
}

/**
 * Whether a release with these members is this set's release, although it is stored outside the set's main namespace.
 * Otherwise it is another overlay's release of the same name.
 */
export function isSameRelease(members: readonly Member[], refs: readonly ObjectRef[], home: string): boolean {
  const keys = new Set(refs.map(keyOf));
  return members.some((member) => member.namespace === home || keys.has(keyOf(member)));
}

/**
 * Throws if the plan's pruning looks like an accident. If pruning is postponed, a mass prune is not refused, and the
 * members that it would have deleted are returned.
 */
export function refuseAccidentalPrune(plan: Plan): readonly Member[] {
  const { release, manifests, pruningPostponed } = plan.desired;
  if (!release) return [];
  const deleted = [...plan.removals.values()].flatMap(({ member, withdrawal }) => (withdrawal ? [] : member));
  const setRefs = [...plan.objects.values(), ...plan.expired].flatMap(({ hook, desired }) =>
    hook ? [] : refOf(desired),
  );
  const { emptySource, skippedPath } = manifests.find((each) => each.emptySource ?? each.skippedPath) ?? {};
  if ((emptySource || skippedPath) && plan.removals.size > 0) {
    const names = labelsText(Array.from(plan.removals.values(), ({ member }) => member));
    throw new InputError(
      emptySource
        ? `${emptySource} holds no objects, and ${names} would be pruned. Check the command that should have produced it. If it is meant to be empty, leave it out or ${PASS_OVERRIDE}.`
        : `${skippedPath} was not read, and ${names} would be pruned. Pass it with -f. If it is meant to be left out, ${PASS_OVERRIDE}.`,
    );
  }
  refuseOtherOverlay(plan, setRefs, deleted);

  // The release's size leaves out members that only failed revisions created, and those dropped and kept earlier.
  const members = release.record.members.filter((member) => !plan.forgotten.has(keyOf(member)));
  const established = members.filter(isEstablished);
  const deletedKeys = new Set(
    [...deleted, ...plan.kept.filter(({ message }) => message === pruningPostponed)].map(keyOf),
  );
  const setKeys = new Set(setRefs.map(keyOf));
  const previous = (established.length > 0 ? established : members).filter(
    (member) => !member.standing || setKeys.has(keyOf(member)) || deletedKeys.has(keyOf(member)),
  );
  const previousKeys = new Set(previous.map(keyOf));
  // A generated ConfigMap, Secret or Job that is replaced by one with a new suffix does not count as deleted.
  const replacements = groupBy(
    setRefs.filter((ref) => !previousKeys.has(keyOf(ref))),
    generatedStemOf,
  );
  replacements.delete(undefined);
  const lost = previous.filter(
    (member) => deletedKeys.has(keyOf(member)) && !replacements.get(generatedStemOf(member))?.pop(),
  );
  // An earlier run may have postponed this mass prune. Its new objects have been members since then, and would hide the
  // loss, so the members that it flagged are counted on their own.
  const isMass =
    lost.length * 2 > previous.length || lost.filter(({ isMassDropped }) => isMassDropped).length >= MIN_MASS_PRUNE;
  if (lost.length < MIN_MASS_PRUNE || !isMass) return [];
  if (pruningPostponed) return lost;
  throw new InputError(
    `this set would delete ${lost.length} of the release's ${count(previous.length, 'object')} (${labelsText(lost)}). Check that the files are complete and belong to this release. If they are, ${PASS_OVERRIDE}.`,
  );
}

function generatedStemOf(ref: ObjectRef): string | undefined {
  return isConfigMapOrSecret(ref) || isKind(stubOf(ref), JOB) ? nameWithoutHash(keyOf(ref)) : undefined;
}

/**
 * Throws if the set moves the release's objects to another namespace, as another environment's overlay would. That is
 * refused even if pruning is postponed, because one record would then list both overlays.
 */
function refuseOtherOverlay(
  { desired, forgotten }: Plan,
  setRefs: readonly ObjectRef[],
  deleted: readonly Member[],
): void {
  const { release, dropped } = desired;
  if (!release) return;
  const namespaces = new Set(setRefs.map(({ namespace }) => namespace));
  const known = new Set(release.record.members.map(({ namespace }) => namespace));
  const keys = new Set(release.record.members.map(keyOf));
  const nameOf = (ref: ObjectRef): string => `${groupKindOf(ref)}/${ref.name}`;
  const added = setRefs.filter((ref) => ref.namespace && !keys.has(keyOf(ref)));
  const setNamespaceByName = new Map(setRefs.map((ref) => [nameOf(ref), ref.namespace]));
  const newNamespaceByName = new Map(added.map((ref) => [nameOf(ref), ref.namespace]));
  const newNamespacesByKind = new Map(
    Array.from(groupBy(added, groupKindOf), ([kind, refs]) => [
      kind,
      [...new Set(refs.map(({ namespace }) => namespace))],
    ]),
  );
  const isInAbandonedNamespace = ({ namespace }: Member): boolean => !namespaces.has(namespace);
  // Overlays may share some objects, so a member can have moved even if the set still uses its namespace.
  const movesTo = (member: Member): string | undefined => {
    const newNamespaces = newNamespacesByKind.get(groupKindOf(member)) ?? [];
    return (
      newNamespaceByName.get(nameOf(member)) ??
      (isWorkload(member) && !newNamespaces.includes(member.namespace) ? newNamespaces[0] : undefined) ??
      (isInAbandonedNamespace(member) ? newNamespaces.find((namespace) => !known.has(namespace)) : undefined)
    );
  };
  // The record may list two overlays already, if the run that added the second one did not prune.
  const namespaceWithSameName = (member: Member): string | undefined =>
    isInAbandonedNamespace(member) ? setNamespaceByName.get(nameOf(member)) : undefined;
  const present = dropped.filter((member) => !member.standing && !forgotten.has(keyOf(member)));
  const moved = [...new Set([...present.filter(movesTo), ...deleted.filter(namespaceWithSameName)])];
  const [first] = moved;
  if (!first) return;
  const { name, namespace } = release.address;
  const where = movesTo(first) ?? namespaceWithSameName(first);
  throw new InputError(
    `the release "${name}" in namespace "${namespace}" has ${labelsText(moved)} in "${first.namespace}", and this set has objects in "${where}" instead. If it is another environment, give it a release name of its own. To move the release and prune those objects, ${PASS_OVERRIDE}.`,
  );
}

function labelsText(refs: readonly ObjectRef[]): string {
  return listText(refs.map(labelOf));
}
