// A set that is more often a broken render, or the wrong one, than a wish.
import { InputError } from '../../model/errors.js';
import { isConfigMapOrSecret, isKind, JOB } from '../../model/kinds.js';
import { groupBy } from '../../model/multimap.js';
import { groupKindOf, groupOf, keyOf, labelOf, type ObjectRef, refOf, stubOf } from '../../model/object.js';
import { stemOf } from '../../model/references.js';
import { compareText, count } from '../../model/text.js';
import { isEstablished, type Member } from '../record/member.js';
import type { Plan } from './plan.js';

const FEW = 3;
const INSIST = 'pass --allow-mass-prune';

function isWorkload({ apiVersion }: ObjectRef): boolean {
  return ['apps', 'batch'].includes(groupOf(apiVersion));
}

/** The namespace in which a new release of these objects lives: that with the most workloads, and then objects. */
export function homeOf(refs: readonly ObjectRef[], fallback: string): string {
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

/** Whether a release that is stored outside the set's home is the set's own, and not another overlay's. */
export function isSameRelease(members: readonly Member[], refs: readonly ObjectRef[], home: string): boolean {
  const keys = new Set(refs.map(keyOf));
  return members.some((member) => member.namespace === home || keys.has(keyOf(member)));
}

/** Throws before anything is written. If the pruning is put off, it returns the members that it would have refused. */
export function refuseAccident(plan: Plan): readonly Member[] {
  const { release, manifests, postponed } = plan.desired;
  if (!release) return [];
  const deleted = [...plan.removals.values()].flatMap(({ member, withdrawal }) => (withdrawal ? [] : member));
  const own = [...plan.objects.values(), ...plan.expired].flatMap(({ hook, desired }) => (hook ? [] : refOf(desired)));
  const { emptySource, skippedPath } = manifests.find((each) => each.emptySource ?? each.skippedPath) ?? {};
  if ((emptySource || skippedPath) && plan.removals.size > 0) {
    const names = namesOf(Array.from(plan.removals.values(), ({ member }) => member));
    throw new InputError(
      emptySource
        ? `${emptySource} holds no objects, and ${names} would be pruned. Check what should have written it. If it is meant to be empty, leave it out or ${INSIST}.`
        : `${skippedPath} was not read, and ${names} would be pruned. Pass it with -f. If it is meant to be left out, ${INSIST}.`,
    );
  }
  refuseOtherOverlay(plan, own, deleted);

  // What failed revisions have left behind, and what was dropped and kept long ago, say nothing of the set's size.
  const members = release.record.members.filter((member) => !plan.forgotten.has(keyOf(member)));
  const established = members.filter(isEstablished);
  const deletedKeys = new Set([...deleted, ...plan.kept.filter(({ message }) => message === postponed)].map(keyOf));
  const ownKeys = new Set(own.map(keyOf));
  const previous = (established.length > 0 ? established : members).filter(
    (member) => !member.standing || ownKeys.has(keyOf(member)) || deletedKeys.has(keyOf(member)),
  );
  const previousKeys = new Set(previous.map(keyOf));
  const successors = groupBy(
    own.filter((ref) => !previousKeys.has(keyOf(ref))),
    generatedStemOf,
  );
  successors.delete(undefined);
  const gone = previous.filter(
    (member) => deletedKeys.has(keyOf(member)) && !successors.get(generatedStemOf(member))?.pop(),
  );
  // Those that came with the set that dropped them have been members ever since, and still do not count as survivors.
  const isMass = gone.length * 2 > previous.length || gone.filter(({ isMassDropped }) => isMassDropped).length >= FEW;
  if (gone.length < FEW || !isMass) return [];
  if (postponed) return gone;
  throw new InputError(
    `this set would delete ${gone.length} of the release's ${count(previous.length, 'object')} (${namesOf(gone)}). Check that the files are whole, and are this release's. If they are, ${INSIST}.`,
  );
}

function generatedStemOf(ref: ObjectRef): string | undefined {
  return isConfigMapOrSecret(ref) || isKind(stubOf(ref), JOB) ? stemOf(keyOf(ref)) : undefined;
}

/** It is refused even if the pruning is put off, since the two overlays would then be in one record. */
function refuseOtherOverlay({ desired, forgotten }: Plan, own: readonly ObjectRef[], deleted: readonly Member[]): void {
  const { release, dropped } = desired;
  if (!release) return;
  const namespaces = new Set(own.map(({ namespace }) => namespace));
  const known = new Set(release.record.members.map(({ namespace }) => namespace));
  const keys = new Set(release.record.members.map(keyOf));
  const nameOf = (ref: ObjectRef): string => `${groupKindOf(ref)}/${ref.name}`;
  const newcomers = own.filter((ref) => ref.namespace && !keys.has(keyOf(ref)));
  const ownByName = new Map(own.map((ref) => [nameOf(ref), ref.namespace]));
  const newByName = new Map(newcomers.map((ref) => [nameOf(ref), ref.namespace]));
  const newByKind = new Map(
    Array.from(groupBy(newcomers, groupKindOf), ([kind, refs]) => [
      kind,
      [...new Set(refs.map(({ namespace }) => namespace))],
    ]),
  );
  const isLeft = ({ namespace }: Member): boolean => !namespaces.has(namespace);
  // Overlays may share objects, so a namespace that both have may be one overlay's all the same.
  const movesTo = (member: Member): string | undefined => {
    const entered = newByKind.get(groupKindOf(member)) ?? [];
    return (
      newByName.get(nameOf(member)) ??
      (isWorkload(member) && !entered.includes(member.namespace) ? entered[0] : undefined) ??
      (isLeft(member) ? entered.find((namespace) => !known.has(namespace)) : undefined)
    );
  };
  // A record may have two overlays in it already, if the run that brought the second did not prune.
  const hasTwinIn = (member: Member): string | undefined =>
    isLeft(member) ? ownByName.get(nameOf(member)) : undefined;
  const present = dropped.filter((member) => !member.standing && !forgotten.has(keyOf(member)));
  const left = [...new Set([...present.filter(movesTo), ...deleted.filter(hasTwinIn)])];
  const [first] = left;
  if (!first) return;
  const { name, namespace } = release.address;
  const where = movesTo(first) ?? hasTwinIn(first);
  throw new InputError(
    `the release "${name}" in namespace "${namespace}" has ${namesOf(left)} in "${first.namespace}", and this set has objects in "${where}" instead. If it is another environment, give it a release name of its own. To move the release and prune those objects, ${INSIST}.`,
  );
}

function namesOf(refs: readonly ObjectRef[]): string {
  return `${refs.slice(0, FEW).map(labelOf).join(', ')}${refs.length > FEW ? ' and more' : ''}`;
}
