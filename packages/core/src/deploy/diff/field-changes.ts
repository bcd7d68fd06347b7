import { isMap, type Json, type JsonMap, sameJson } from '../../model/json.js';
import type { KubeObject } from '../../model/object.js';
import type { FieldChange } from '../../model/report.js';
import { BOOKKEEPING, withoutEmptyMetadata } from '../ownership/desired.js';
import type { FieldTree } from '../ownership/field-set.js';
import { keyText, nameText, withoutFields } from '../ownership/fields.js';
import { listKeysIn, subtreeFor } from '../ownership/list-items.js';

/** What a user means by an object's content: no bookkeeping, and no status where a controller writes it. */
export function contentOf(object: KubeObject, keepsStatus = false): JsonMap {
  const { status, ...content } = withoutEmptyMetadata(withoutFields(object, BOOKKEEPING));
  return (keepsStatus && status !== undefined ? { ...content, status } : content) as JsonMap;
}

/** An object's content before and after a write. */
export function contentsOf({
  live,
  desired,
  after,
}: {
  readonly live: KubeObject | undefined;
  readonly desired: KubeObject;
  readonly after: KubeObject;
}): readonly [JsonMap, JsonMap] {
  const keepsStatus = desired.status !== undefined;
  return [live ? contentOf(live, keepsStatus) : {}, contentOf(after, keepsStatus)];
}

/**
 * `shape` gives the key fields of lists. A list that it lacks is matched by `name`, if its items' names are distinct.
 */
export function fieldChanges(
  before: Json | undefined,
  after: Json | undefined,
  shape?: FieldTree,
  path = '',
): readonly FieldChange[] {
  if (sameJson(before, after)) return [];
  const whole = [{ path: path.replace(/^\./, ''), before: before ?? null, after: after ?? null }];
  const old = before === undefined ? {} : before;
  const next = after === undefined ? {} : after;
  if (isMap(old) && isMap(next)) {
    const names = [...new Set([...Object.keys(old), ...Object.keys(next)])].sort();
    const own = (map: JsonMap, name: string): Json | undefined => (Object.hasOwn(map, name) ? map[name] : undefined);
    const changes = names.flatMap((name) =>
      fieldChanges(own(old, name), own(next, name), shape?.children.get(`f:${name}`), path + nameText(name)),
    );
    return changes.length > 0 ? changes : whole;
  }

  const keyFields = listKeysIn(shape) ?? ['name'];
  const oldItems = itemsByKey(keyFields, before);
  const nextItems = itemsByKey(keyFields, after);
  if (!oldItems || !nextItems) return whole;
  const changes = [...new Set([...oldItems.keys(), ...nextItems.keys()])].flatMap((key) => {
    const a = oldItems.get(key);
    const b = nextItems.get(key);
    if (!a || !b) return { path: (path + key).replace(/^\./, ''), before: a ?? null, after: b ?? null };
    return fieldChanges(a, b, subtreeFor(a, shape), path + key);
  });
  // A new order is a change. It has a meaning in env and initContainers, and anywhere in a pod template it replaces
  // pods.
  const oldOrder = [...oldItems.keys()].filter((key) => nextItems.has(key));
  const nextOrder = [...nextItems.keys()].filter((key) => oldItems.has(key));
  return changes.length === 0 || !sameJson(oldOrder, nextOrder) ? whole : changes;
}

/** Returns `undefined` unless this is a list of maps that each have a key of their own. */
function itemsByKey(keys: readonly string[], list: Json = []): ReadonlyMap<string, JsonMap> | undefined {
  if (!Array.isArray(list) || !list.every(isMap)) return undefined;
  const items = new Map(list.map((item) => [keyText(item, keys), item]));
  return items.size === list.length && !items.has('[]') ? items : undefined;
}
