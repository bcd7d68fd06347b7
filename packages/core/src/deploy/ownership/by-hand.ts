import { isMap } from '../../model/json.js';
import type { KubeObject } from '../../model/object.js';
import { ancestorsOf, type FieldPath, idOf, pathIn } from './field-set.js';
import { valueAtField } from './fields.js';
import { fieldsOf, type ManagedEntry } from './managers.js';

const BY_HAND = /^kubectl-(set|patch|edit|label|annotate|replace)$/;

/** The fields that this entry's kubectl command added, which the manifest lacks and the apply leaves in place. */
export function fieldsAddedByHand(entry: ManagedEntry, manifest: KubeObject, after: KubeObject): readonly FieldPath[] {
  if (entry.subresource || !BY_HAND.test(entry.manager ?? '')) return [];
  const fields = fieldsOf(entry);
  const enclosing = ancestorsOf(fields);
  const added = new Map<string, FieldPath>();
  for (const id of fields) {
    const path = pathIn(id);
    const value = valueAtField(after, path);
    const isEmpty = value === undefined || (isMap(value) && Object.keys(value).length === 0);
    if (isEmpty || enclosing.has(id) || path[0] === 'f:status' || valueAtField(manifest, path) !== undefined) continue;
    // A whole list item is named once, and not by each of its fields.
    const item = path.findIndex(
      (step, depth) => !step.startsWith('f:') && valueAtField(manifest, path.slice(0, depth + 1)) === undefined,
    );
    const shown = item < 0 ? path : path.slice(0, item + 1);
    added.set(idOf(shown), shown);
  }
  return [...added.values()];
}
