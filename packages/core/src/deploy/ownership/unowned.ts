import { isMap, type Json, stringifyJson, valueAt } from '../../model/json.js';
import type { KubeObject } from '../../model/object.js';
import { type FieldSet, type FieldTree, fieldIdOf, type ManagedPath, operandOf, treeOf } from './field-set.js';
import { subtreeFor } from './list-items.js';

/** The maps whose keys users choose, so that none of the keys is a default. */
export const FREE_FORM = /^f:(labels|annotations|data|binaryData)$/;

/**
 * The unowned keys and list items in maps and lists that also have owned ones. The server removes a whole map or list
 * with its last owned entry, so these need an owner in order to survive.
 */
export function unownedNeighbours(live: KubeObject, owned: FieldSet): FieldSet {
  const visit = (value: Json | undefined, tree: FieldTree, path: ManagedPath): readonly ManagedPath[] => {
    if (Array.isArray(value)) {
      return value.flatMap((item: Json) => {
        const step = stepFor(item, tree);
        const subtree = subtreeFor(item, tree);
        return !step ? [] : subtree ? visit(item, subtree, [...path, step]) : [[...path, step]];
      });
    }
    return Object.entries(isMap(value) ? value : {}).flatMap(([name, each]) => {
      const subtree = tree.children.get(`f:${name}`);
      const own = [...path, `f:${name}`];
      return subtree ? visit(each, subtree, own) : FREE_FORM.test(path.at(-1) ?? '') ? [own] : [];
    });
  };
  return new Set(visit(live as Json, treeOf(owned), []).map(fieldIdOf));
}

/** The step that names a list item, with the same key fields as the list's owned items. An atomic list has no steps. */
function stepFor(item: Json, { children }: FieldTree): string | undefined {
  const [pattern] = children.keys();
  if (!pattern?.startsWith('k:')) return pattern && `v:${stringifyJson(item)}`;
  const keys = Object.keys(operandOf(pattern) ?? {});
  return `k:${stringifyJson(Object.fromEntries(keys.map((key) => [key, valueAt(item, key)])))}`;
}
