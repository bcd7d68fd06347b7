// A set that is more often a broken render, or the wrong one, than a wish.
import { InputError } from '../../model/errors.js';
import { isConfigMapOrSecret, isKind, JOB } from '../../model/kinds.js';
import { groupBy } from '../../model/multimap.js';
import { groupKindOf, groupOf, keyOf, labelOf, type ObjectRef, refOf, stubOf } from '../../model/object.js';
import { compareText, count } from '../../model/text.js';
import { stemOf } from '../preflight/start-up.js';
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
  const emptySource = manifests.find((manifest) => manifest.emptySource)?.emptySource;
  if (emptySource && plan.removals.size > 0) {
    const names = namesOf(Array.from(plan.removals.values(), ({ member }) => member));
    throw new InputError(
      `${emptySource} holds no objects, and ${names} would be pruned. Check what should have written it. If it is meant to be empty, leave it out or ${INSIST}.`,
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
  const members = release?.record.members ?? [];
  const namespaces = new Set(own.flatMap(({ namespace }) => namespace ?? []));
  const known = new Set(members.map(({ namespace }) => namespace));
  const keys = new Set(members.map(keyOf));
  const nameOf = (ref: ObjectRef): string => `${groupKindOf(ref)}/${ref.name}`;
  const names = new Set(own.map(nameOf));
  const isLeft = ({ namespace }: Member): boolean => namespace !== undefined && !namespaces.has(namespace);
  // Overlays may share objects, so a namespace that both have may be one overlay's all the same.
  const hadWorkloads = new Set(members.filter(isWorkload).map(({ namespace }) => namespace));
  const hasWorkloads = new Set(own.filter(isWorkload).map(({ namespace }) => namespace));
  const arrived = own.filter(
    (ref) => ref.namespace && (isWorkload(ref) ? !keys.has(keyOf(ref)) : !known.has(ref.namespace)),
  );
  const entered = arrived.filter((ref) => !(isWorkload(ref) ? hadWorkloads : known).has(ref.namespace));
  const moved = new Set(arrived.map(nameOf));
  const entersNamespace = entered.some(({ namespace }) => !known.has(namespace));
  const movesWorkloads = entered.some(isWorkload);
  const hasMoved = (member: Member): boolean =>
    (entersNamespace && isLeft(member)) ||
    moved.has(nameOf(member)) ||
    (movesWorkloads && isWorkload(member) && !hasWorkloads.has(member.namespace));
  const left = [
    ...new Set([
      ...dropped.filter((member) => hasMoved(member) && !member.standing && !forgotten.has(keyOf(member))),
      ...deleted.filter((member) => isLeft(member) && names.has(nameOf(member))),
    ]),
  ];
  const [first] = left;
  if (!first || !release) return;
  const { name, namespace } = release.address;
  const elsewhere = (arrived.length > 0 ? arrived : own).flatMap(({ namespace }) => namespace ?? []);
  const where = Array.from(new Set(elsewhere), (each) => `"${each}"`).join(', ');
  throw new InputError(
    `the release "${name}" in namespace "${namespace}" has ${namesOf(left)} in "${first.namespace}", and this set has objects in ${where} instead. If it is another environment, give it a release name of its own. To move the release and prune those objects, ${INSIST}.`,
  );
}

function namesOf(refs: readonly ObjectRef[]): string {
  return `${refs.slice(0, FEW).map(labelOf).join(', ')}${refs.length > FEW ? ' and more' : ''}`;
}
