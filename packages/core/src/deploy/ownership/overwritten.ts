import { type Json, sameJson } from '../../model/json.js';
import { groupBy } from '../../model/multimap.js';
import type { KubeObject } from '../../model/object.js';
import { type FieldSet, fieldIdOf, parentsIn, pathOfId, unionOfFields } from './field-set.js';
import { pathText, valueAtField } from './fields.js';
import { itemIndexesOf } from './list-items.js';
import { appliedFieldsOf, fieldsOf, isApplyEntry, type ManagedEntry, managedFieldsOf } from './managers.js';

/**
 * A field that another apply under our field manager has changed, added or removed since our write. Any other writer
 * takes over the fields that it changes, so its changes are not reported.
 */
export function overwrittenField(written: KubeObject, live: KubeObject, manager: string): string | undefined {
  if (written.metadata.resourceVersion === live.metadata.resourceVersion) return undefined;
  const id =
    changedField(written, live, manager) ??
    (hasAppliedAgain(written, live, manager) ? unownedChange(written, live, manager) : undefined);
  return id && pathText(pathOfId(id));
}

/**
 * The earliest time at which to apply, so that another run that has just applied can notice being overwritten. A
 * removed field or a new order shows only in the time of the manager's entry, which counts whole seconds.
 */
export function earliestApplyTime(live: KubeObject, after: KubeObject, manager: string, now: number): number {
  const nextSecond = Date.parse(ownEntry(live, manager)?.time ?? '') + 1000;
  const isHidden = nextSecond > now && !changedField(live, after, manager) && unownedChange(live, after, manager);
  return isHidden ? Math.min(nextSecond, now + 1000) : now;
}

function ownEntry(object: KubeObject, manager: string): ManagedEntry | undefined {
  return managedFieldsOf(object).find((entry) => isApplyEntry(entry, manager));
}

function ownFields(object: KubeObject, manager: string): FieldSet {
  return appliedFieldsOf(managedFieldsOf(object), manager);
}

function hasAppliedAgain(written: KubeObject, live: KubeObject, manager: string): boolean {
  const isSameObject = written.metadata.uid === live.metadata.uid;
  const entry = ownEntry(live, manager);
  if (entry) return !isSameObject || entry.time !== ownEntry(written, manager)?.time;
  // An apply with no fields removes our entry, and adds no other writer's.
  const others = managedFieldsOf(written).filter((each) => !isApplyEntry(each, manager));
  return isSameObject && sameJson(others, managedFieldsOf(live));
}

/** A field that our manager owns in `live`, and whose value differs from the written one. */
function changedField(written: KubeObject, live: KubeObject, manager: string): string | undefined {
  return firstDifferent(ownFields(live, manager), written, live);
}

/** A removed field or a reordered list. Any writer could have made such a change, since it leaves no owner behind. */
function unownedChange(written: KubeObject, live: KubeObject, manager: string): string | undefined {
  const owned = fieldsOf(...managedFieldsOf(live));
  const dropped = [...ownFields(written, manager)].filter((id) => !owned.has(id));
  return firstDifferent(dropped, written, live) ?? reorderedList(ownFields(live, manager), written, live);
}

function firstDifferent(ids: Iterable<string>, written: KubeObject, live: KubeObject): string | undefined {
  const parents = parentsIn(unionOfFields(fieldsOf(...managedFieldsOf(live)), fieldsOf(...managedFieldsOf(written))));
  return [...ids].find((id) => {
    const [before, after] = [written, live].map((object) => valueAtField(object, pathOfId(id)));
    // A map or item that we own may hold others' fields as well, so only its presence is compared.
    return parents.has(id) ? (before === undefined) !== (after === undefined) : !sameJson(before, after);
  });
}

function reorderedList(fields: FieldSet, written: KubeObject, live: KubeObject): string | undefined {
  const items = [...fields].map(pathOfId).filter((path) => !path.at(-1)?.startsWith('f:'));
  const reordered = [...groupBy(items, (path) => fieldIdOf(path.slice(0, -1)))].find(([id, paths]) => {
    const steps = paths.flatMap((path) => path.slice(-1));
    const [before, after] = [written, live].map((object) => inOrderOf(valueAtField(object, pathOfId(id)), steps));
    return !sameJson(before, after);
  });
  return reordered?.[0];
}

function inOrderOf(list: Json | undefined, steps: readonly string[]): readonly string[] {
  const placeOf = (step: string): number => (Array.isArray(list) ? (itemIndexesOf(step, list)[0] ?? -1) : -1);
  return steps.toSorted((a, b) => placeOf(a) - placeOf(b));
}
