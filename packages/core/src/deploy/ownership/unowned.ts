import { isMap, type Json, stringifyJson, valueAt } from '../../model/json.js';
import type { KubeObject } from '../../model/object.js';
import { type FieldPath, type FieldSet, type FieldTree, idOf, operandOf, treeOf } from './field-set.js';
import { subtreeFor } from './list-items.js';

/** Maps whose keys are people's choice, so that none of them is a default. */
export const FREE_FORM = /^f:(labels|annotations|data|binaryData)$/;

/**
 * The keys and list items that stand beside owned ones and have no owner themselves.
 * The server removes a whole map or list with its last owned entry, so these need an owner to survive.
 */
export function unownedNeighbours(live: KubeObject, owned: FieldSet): FieldSet {
  const visit = (value: Json | undefined, tree: FieldTree, path: FieldPath): readonly FieldPath[] => {
    if (Array.isArray(value)) {
      return value.flatMap((item: Json) => {
        const step = stepFor(item, tree);
        const subtree = subtreeFor(item, tree);
        return !step ? [] : subtree ? visit(item, subtree, [...path, step]) : [[...path, step]];
      });
    }
    return Object.entries(isMap(value) ? value : {}).flatMap(([name, each]) => {
      const [subtree, own] = [tree.children.get(`f:${name}`), [...path, `f:${name}`]];
      return subtree ? visit(each, subtree, own) : FREE_FORM.test(path.at(-1) ?? '') ? [own] : [];
    });
  };
  return new Set(visit(live as Json, treeOf(owned), []).map(idOf));
}

/** The step that names an item, after the pattern of its owned neighbours. An atomic list has none. */
function stepFor(item: Json, { children }: FieldTree): string | undefined {
  const [pattern] = children.keys();
  if (!pattern?.startsWith('k:')) return pattern && `v:${stringifyJson(item)}`;
  const keys = Object.keys(operandOf(pattern) ?? {});
  return `k:${stringifyJson(Object.fromEntries(keys.map((key) => [key, valueAt(item, key)])))}`;
}
