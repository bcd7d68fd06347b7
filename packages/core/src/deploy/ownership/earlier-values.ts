// Works out which values a write overwrites in an existing object, and builds the manifests that put them back.
import { type Json, sameJson, valueAt } from '../../model/json.js';
import { isConfigMapOrSecret } from '../../model/kinds.js';
import { type KubeObject, refOf, stubOf } from '../../model/object.js';
import { asData } from './adoption.js';
import { REPLICAS } from './apply-pitfalls.js';
import { cleanManifest, withoutEmptyMetadata } from './desired.js';
import {
  ancestorsOf,
  type FieldSet,
  fieldIdOf,
  fieldPath,
  filterFields,
  leafFieldsOf,
  parentsIn,
  pathOfId,
  treeOf,
  unionOfFields,
} from './field-set.js';
import { onlyFields, valueAtField, withoutFields } from './fields.js';
import type { Handover } from './handover.js';
import {
  appliedFieldsOf,
  fieldsOf,
  isApplyEntry,
  isControlPlane,
  managedFieldsOf,
  otherWritersAmong,
} from './managers.js';
import { MARKS } from './membership.js';
import { mergeManifest } from './merge.js';

export interface PlannedWrite {
  readonly live: KubeObject;
  readonly desired: KubeObject;
  readonly after: KubeObject;
  readonly handover?: Handover | undefined;
  readonly recreates?: boolean;
}

const REPLICA_COUNT: FieldSet = new Set([fieldIdOf(REPLICAS)]);

/**
 * A ConfigMap's or Secret's keys. managedFields may not list them all: a key that was applied as `stringData` has no
 * owner.
 */
function dataFieldsOf(object: KubeObject): FieldSet {
  const maps = isConfigMapOrSecret(object) ? ['data', 'binaryData'] : [];
  return new Set(
    maps.flatMap((map) => Object.keys(valueAt(object, map) ?? {}).map((key) => fieldIdOf(fieldPath(map, key)))),
  );
}

/** The keys of a ConfigMap or Secret that neither this manager nor Kubernetes has written. */
export function foreignKeysOf(live: KubeObject, manager: string, entries = managedFieldsOf(live)): FieldSet {
  const keys = dataFieldsOf(live);
  if (keys.size === 0) return keys;
  const known = fieldsOf(...entries.filter((entry) => isApplyEntry(entry, manager) || isControlPlane(entry.manager)));
  return filterFields(keys, (id) => !known.has(id));
}

/**
 * Adds an empty `data` to a manifest if that is needed to protect unowned keys. When the last owned key is dropped, the
 * server removes the whole map, including the keys that nobody owns.
 */
export function protectingUnownedKeys(
  manifest: KubeObject,
  live: KubeObject,
  manager: string,
  entries = managedFieldsOf(live),
): KubeObject {
  if (manifest.data) return manifest;
  const owned = fieldsOf(...entries);
  const hasUnowned = [...dataFieldsOf(live)].some((id) => !owned.has(id) && pathOfId(id)[0] === 'f:data');
  const hadMap = hasUnowned && [...appliedFieldsOf(entries, manager)].some((id) => pathOfId(id)[0] === 'f:data');
  return hadMap ? { ...manifest, data: {} } : manifest;
}

/**
 * A manifest with the values that these fields have in `source`. Owning a map or a list item does not include what
 * others have put in it.
 */
function valuesOf(live: KubeObject, fields: FieldSet, source = live): KubeObject {
  const enclosing = ancestorsOf(unionOfFields(fieldsOf(...managedFieldsOf(live)), dataFieldsOf(live)));
  const whole = withoutFields(cleanManifest(source, true), MARKS);
  const picked = onlyFields(
    whole,
    filterFields(fields, (id) => !enclosing.has(id) && valueAtField(whole, pathOfId(id)) !== undefined),
  );
  const stub = stubOf(refOf(live));
  return withoutEmptyMetadata({ ...picked, ...stub, metadata: { ...(picked.metadata as object), ...stub.metadata } });
}

/**
 * The manifest that undoes a write: the live values of the fields that are ours or are about to be, whoever wrote them.
 * Other fields are left out, so that a rollback takes nothing from their owners. For a re-creation, every field is
 * included.
 */
export function manifestAsFound(
  { live, desired, after, handover, recreates }: PlannedWrite,
  manager: string,
): KubeObject {
  const entries = handover?.entries ?? managedFieldsOf(live);
  if (recreates || entries.length === 0) return withoutEmptyMetadata(withoutFields(cleanManifest(live, true), MARKS));
  const known = unionOfFields(fieldsOf(...entries, ...managedFieldsOf(after)), dataFieldsOf(live), REPLICA_COUNT);
  const written = filterFields(known, (id) => valueAtField(desired, pathOfId(id)) !== undefined);
  return valuesOf(live, unionOfFields(appliedFieldsOf(entries, manager), written));
}

/**
 * The values that a write overwrites and that no stored manifest could bring back:
 * - other writers' values;
 * - unowned keys that the write makes ours, and that would later be removed with our own;
 * - a replica count that no manager owns;
 * - if `lastWritten` is given, the keys that have been set without a release since that manifest was applied.
 */
export function overwrittenValuesOf(
  { live, desired, after }: PlannedWrite,
  manager: string,
  lastWritten?: KubeObject,
): KubeObject | undefined {
  const ours = appliedFieldsOf(managedFieldsOf(live), manager);
  const isTracked = managedFieldsOf(live).length > 0;
  const theirs = fieldsOf(...(isTracked ? otherWritersAmong(managedFieldsOf(live), manager) : managedFieldsOf(after)));
  const keys = dataFieldsOf(live);
  const stored = lastWritten && keys.size > 0 ? cleanManifest(lastWritten, false) : lastWritten;
  const taken = filterFields(leafFieldsOf(unionOfFields(asData(theirs), keys, REPLICA_COUNT)), (id) => {
    const path = pathOfId(id);
    const value = valueAtField(live, path);
    const isReplaced = value !== undefined && !sameJson(value, valueAtField(after, path));
    const isOthersToo = isTracked && theirs.has(id);
    if (!ours.has(id)) return isReplaced || (keys.has(id) && !isOthersToo && valueAtField(desired, path) !== undefined);
    const isUnstored = isReplaced && !sameJson(value, valueAtField(stored, path));
    return isUnstored && (isOthersToo || (stored !== undefined && keys.has(id)));
  });
  const values = taken.size > 0 ? valuesOf(live, taken) : undefined;
  // Nothing is left if the values were all bookkeeping, such as the last-applied annotation.
  return sameJson(values, stubOf(refOf(live))) ? undefined : values;
}

/** Merges values into a manifest. The live object's managedFields show how its lists merge. */
export function withValues(manifest: KubeObject, values: KubeObject, live: KubeObject): KubeObject {
  const base = isConfigMapOrSecret(manifest) ? cleanManifest(manifest, false) : manifest;
  return mergeManifest(base as Json, values as Json, treeOf(fieldsOf(...managedFieldsOf(live)))) as KubeObject;
}

/**
 * For an object that is shared with others: adds their values back to the manifest, in the fields that the release once
 * overwrote and no longer sets.
 */
export function withOthersValuesRestored(
  manifest: KubeObject,
  taken: KubeObject,
  live: KubeObject,
  manager: string,
): KubeObject {
  const released = filterFields(
    leafFieldsOf(appliedFieldsOf(managedFieldsOf(live), manager)),
    // The replica count is not restored, since it stays as it is when a manifest drops it.
    (id) =>
      !REPLICA_COUNT.has(id) &&
      valueAtField(manifest, pathOfId(id)) === undefined &&
      valueAtField(taken, pathOfId(id)) !== undefined,
  );
  return released.size > 0 ? withValues(valuesOf(live, released, taken), manifest, live) : manifest;
}

/** The part of an earlier manifest whose fields are still ours. Others have removed or taken over the rest. */
export function earlierValues(live: KubeObject, manager: string, earlier: KubeObject): KubeObject {
  return valuesOf(live, appliedFieldsOf(managedFieldsOf(live), manager), earlier);
}

/**
 * A manifest of our fields' live values. Applying it removes only the release's marks, and any fields that `shape`
 * lacks.
 */
export function presentValues(live: KubeObject, manager: string, shape: KubeObject = live): KubeObject {
  const ours = appliedFieldsOf(managedFieldsOf(live), manager);
  return valuesOf(
    live,
    filterFields(ours, (id) => valueAtField(shape, pathOfId(id)) !== undefined),
  );
}

/** An earlier manifest, without the values that another writer has changed or taken over since. */
export function withoutOthersChanges(manifest: KubeObject, live: KubeObject, manager: string): KubeObject {
  const theirs = fieldsOf(...managedFieldsOf(live).filter((entry) => !isApplyEntry(entry, manager)));
  // A map or list item is skipped. Its creator still owns it, even when all of its contents belong to others or are
  // gone.
  const containers = parentsIn(unionOfFields(fieldsOf(...managedFieldsOf(live)), dataFieldsOf(live)));
  const differs = (id: string): boolean => {
    const value = valueAtField(live, pathOfId(id));
    if (containers.has(id) || value === undefined || sameJson(value, {})) return false;
    return !sameJson(valueAtField(manifest, pathOfId(id)), value);
  };
  return withoutFields(manifest, filterFields(theirs, differs));
}
