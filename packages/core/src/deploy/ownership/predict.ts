import { isMap, type Json } from '../../model/json.js';
import type { KubeObject } from '../../model/object.js';
import { type FieldSet, filterFields, pathOfId, treeOf, withEnclosing } from './field-set.js';
import { valueAtField, withoutFields } from './fields.js';
import type { Handover } from './handover.js';
import { lastApplied } from './last-applied.js';
import { fieldsOf, isApplyEntry, managedFieldsOf } from './managers.js';
import { mergeManifest } from './merge.js';

/** The live object with the manifest merged in, worked out without the server. */
export function mergeLocally(live: KubeObject, desired: KubeObject, { entries }: Handover): KubeObject {
  return mergeManifest(
    live as Json,
    desired as Json,
    treeOf(fieldsOf(...managedFieldsOf(live), ...entries)),
  ) as KubeObject;
}

/**
 * Removes the fields that an apply after the handover would remove: those that only we own and that the manifest lacks.
 */
export function removeDroppedFields(
  merged: KubeObject,
  desired: KubeObject,
  handover: Handover,
  manager: string,
): KubeObject {
  return withNullsOf(
    desired as Json,
    withoutFields(merged, droppedBy(desired, handover, manager)) as Json,
  ) as KubeObject;
}

/** Where the manifest has a null, it replaces a map that has become empty. */
function withNullsOf(desired: Json | undefined, value: Json | undefined): Json | undefined {
  if (!isMap(value)) return value;
  if (desired === null && Object.keys(value).length === 0) return null;
  if (!isMap(desired)) return value;
  return Object.fromEntries(Object.entries(value).map(([name, each]) => [name, withNullsOf(desired[name], each)]));
}

/**
 * The likely result of an apply that the server refused to dry-run. Defaults stay, since the server would put them
 * back.
 */
export function estimateApply(live: KubeObject, desired: KubeObject, handover: Handover, manager: string): KubeObject {
  const applied = withEnclosing(fieldsOf(...managedFieldsOf(live).filter(({ operation }) => operation === 'Apply')));
  const previous = lastApplied(live);
  const wasWritten = (id: string): boolean => applied.has(id) || valueAtField(previous, pathOfId(id)) !== undefined;
  return withoutFields(
    mergeLocally(live, desired, handover),
    filterFields(droppedBy(desired, handover, manager), wasWritten),
  );
}

function droppedBy(desired: KubeObject, { entries }: Handover, manager: string): FieldSet {
  const ours = withEnclosing(fieldsOf(...entries.filter((entry) => isApplyEntry(entry, manager))));
  const theirs = withEnclosing(fieldsOf(...entries.filter((entry) => !isApplyEntry(entry, manager))));
  return filterFields(ours, (id) => !theirs.has(id) && valueAtField(desired, pathOfId(id)) === undefined);
}
