// What a write takes from an object that exists, and the manifests that give it back.
import { type Json, sameJson, valueAt } from '../../model/json.js';
import { isConfigMapOrSecret } from '../../model/kinds.js';
import { type KubeObject, refOf, stubOf } from '../../model/object.js';
import { desiredFrom, withoutEmptyMetadata } from './desired.js';
import {
  ancestorsOf,
  type FieldSet,
  fieldPath,
  filter,
  idOf,
  leavesOf,
  parentsIn,
  pathIn,
  treeOf,
  union,
} from './field-set.js';
import { onlyFields, valueAtField, withoutFields } from './fields.js';
import type { Handover } from './handover.js';
import { appliedFieldsOf, entriesOf, fieldsOf, isApplyEntry, isControlPlane, otherWritersAmong } from './managers.js';
import { MARKS } from './membership.js';
import { merge } from './merge.js';
import { asData } from './to-server.js';
import { REPLICAS } from './traps.js';

export interface Write {
  readonly live: KubeObject;
  readonly desired: KubeObject;
  readonly after: KubeObject;
  readonly handover?: Handover | undefined;
  readonly recreates?: boolean;
}

const REPLICA_COUNT: FieldSet = new Set([idOf(REPLICAS)]);

/** A ConfigMap's or Secret's keys. Ownership may not list them: a key that was applied as `stringData` has no owner. */
function dataFieldsOf(object: KubeObject): FieldSet {
  const maps = isConfigMapOrSecret(object) ? ['data', 'binaryData'] : [];
  return new Set(
    maps.flatMap((map) => Object.keys(valueAt(object, map) ?? {}).map((key) => idOf(fieldPath(map, key)))),
  );
}

/** The keys of a ConfigMap or Secret that neither this manager nor Kubernetes has written. */
export function foreignKeysOf(live: KubeObject, manager: string, entries = entriesOf(live)): FieldSet {
  const keys = dataFieldsOf(live);
  if (keys.size === 0) return keys;
  const known = fieldsOf(...entries.filter((entry) => isApplyEntry(entry, manager) || isControlPlane(entry.manager)));
  return filter(keys, (id) => !known.has(id));
}

/**
 * The server removes a whole map with its last owned key, and those that nobody owns with it. A manifest that has the
 * map, even empty, prevents that.
 */
export function sparingUnownedKeys(
  manifest: KubeObject,
  live: KubeObject,
  manager: string,
  entries = entriesOf(live),
): KubeObject {
  if (manifest.data) return manifest;
  const owned = fieldsOf(...entries);
  const hasUnowned = [...dataFieldsOf(live)].some((id) => !owned.has(id) && pathIn(id)[0] === 'f:data');
  const hadMap = hasUnowned && [...appliedFieldsOf(entries, manager)].some((id) => pathIn(id)[0] === 'f:data');
  return hadMap ? { ...manifest, data: {} } : manifest;
}

/** The manifest of these fields' values. To own a map or an item is not to own what others have put in it. */
function valuesOf(live: KubeObject, fields: FieldSet, source = live): KubeObject {
  const enclosing = ancestorsOf(union(fieldsOf(...entriesOf(live)), dataFieldsOf(live)));
  const whole = withoutFields(desiredFrom(source, true), MARKS);
  const picked = onlyFields(
    whole,
    filter(fields, (id) => !enclosing.has(id) && valueAtField(whole, pathIn(id)) !== undefined),
  );
  const stub = stubOf(refOf(live));
  return withoutEmptyMetadata({ ...picked, ...stub, metadata: { ...(picked.metadata as object), ...stub.metadata } });
}

/**
 * The manifest that undoes a write: the live values of the fields that are ours or are about to be, whoever wrote them.
 * Other fields stay out of it, so that going back takes nothing from their owners. A re-creation takes them all.
 */
export function manifestAsFound({ live, desired, after, handover, recreates }: Write, manager: string): KubeObject {
  const entries = handover?.entries ?? entriesOf(live);
  if (recreates || entries.length === 0) return withoutEmptyMetadata(withoutFields(desiredFrom(live, true), MARKS));
  const known = union(fieldsOf(...entries, ...entriesOf(after)), dataFieldsOf(live), REPLICA_COUNT);
  const written = filter(known, (id) => valueAtField(desired, pathIn(id)) !== undefined);
  return valuesOf(live, union(appliedFieldsOf(entries, manager), written));
}

/**
 * The values that a write replaces and that no stored manifest has: other writers', those that would go with our own
 * once it has made them ours, and a count of replicas that nobody chose. With the manifest that was `lastWritten`, also
 * the keys that have been set since without a release.
 */
export function takenFromOthers(
  { live, desired, after }: Write,
  manager: string,
  lastWritten?: KubeObject,
): KubeObject | undefined {
  const ours = appliedFieldsOf(entriesOf(live), manager);
  const isTracked = entriesOf(live).length > 0;
  const theirs = fieldsOf(...(isTracked ? otherWritersAmong(entriesOf(live), manager) : entriesOf(after)));
  const keys = dataFieldsOf(live);
  const stored = lastWritten && keys.size > 0 ? desiredFrom(lastWritten, false) : lastWritten;
  const taken = filter(leavesOf(union(asData(theirs), keys, REPLICA_COUNT)), (id) => {
    const path = pathIn(id);
    const value = valueAtField(live, path);
    const isReplaced = value !== undefined && !sameJson(value, valueAtField(after, path));
    const isOthersToo = isTracked && theirs.has(id);
    if (!ours.has(id)) return isReplaced || (keys.has(id) && !isOthersToo && valueAtField(desired, path) !== undefined);
    const isUnstored = isReplaced && !sameJson(value, valueAtField(stored, path));
    return isUnstored && (isOthersToo || (stored !== undefined && keys.has(id)));
  });
  const values = taken.size > 0 ? valuesOf(live, taken) : undefined;
  // They may all be bookkeeping, as the last-applied annotation is.
  return sameJson(values, stubOf(refOf(live))) ? undefined : values;
}

/** A manifest with some more values. The live object's ownership shows how its lists merge. */
export function withValues(manifest: KubeObject, values: KubeObject, live: KubeObject): KubeObject {
  const base = isConfigMapOrSecret(manifest) ? desiredFrom(manifest, false) : manifest;
  return merge(base as Json, values as Json, treeOf(fieldsOf(...entriesOf(live)))) as KubeObject;
}

/** A manifest for someone else's object, with their values in the fields that it once took and no longer sets. */
export function givingBack(manifest: KubeObject, taken: KubeObject, live: KubeObject, manager: string): KubeObject {
  const released = filter(
    leavesOf(appliedFieldsOf(entriesOf(live), manager)),
    // The count of replicas stays as it is when a manifest drops it.
    (id) =>
      !REPLICA_COUNT.has(id) &&
      valueAtField(manifest, pathIn(id)) === undefined &&
      valueAtField(taken, pathIn(id)) !== undefined,
  );
  return released.size > 0 ? withValues(valuesOf(live, released, taken), manifest, live) : manifest;
}

/** The part of an earlier manifest whose fields are still ours. Others have removed the rest, or made it theirs. */
export function earlierValues(live: KubeObject, manager: string, earlier: KubeObject): KubeObject {
  return valuesOf(live, appliedFieldsOf(entriesOf(live), manager), earlier);
}

/** The manifest that changes nothing but to take the release's marks off, and any fields that `shape` lacks. */
export function presentValues(live: KubeObject, manager: string, shape: KubeObject = live): KubeObject {
  const ours = appliedFieldsOf(entriesOf(live), manager);
  return valuesOf(
    live,
    filter(ours, (id) => valueAtField(shape, pathIn(id)) !== undefined),
  );
}

/** A manifest from before, without the values that another writer has changed or taken since. */
export function withoutOthersChanges(manifest: KubeObject, live: KubeObject, manager: string): KubeObject {
  const theirs = fieldsOf(...entriesOf(live).filter((entry) => !isApplyEntry(entry, manager)));
  // Whoever made a map or an item still owns it, even when all that is in it has passed to others or gone.
  const containers = parentsIn(union(fieldsOf(...entriesOf(live)), dataFieldsOf(live)));
  const differs = (id: string): boolean => {
    const value = valueAtField(live, pathIn(id));
    if (containers.has(id) || value === undefined || sameJson(value, {})) return false;
    return !sameJson(valueAtField(manifest, pathIn(id)), value);
  };
  return withoutFields(manifest, filter(theirs, differs));
}
