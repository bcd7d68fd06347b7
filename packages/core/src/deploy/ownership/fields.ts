import { isMap, type Json, type JsonMap, valueAt } from '../../model/json.js';
import { type FieldSet, type FieldTree, type ManagedPath, operandOf, type PathStep, treeOf } from './field-set.js';
import { itemIndexesOf, listKeysIn, subtreeFor } from './list-items.js';

export function valueAtField(root: unknown, path: ManagedPath): Json | undefined {
  let value = root as Json | undefined;
  for (const step of path) {
    if (step.startsWith('f:')) value = valueAt(value, step.slice(2));
    else value = Array.isArray(value) ? value[itemIndexesOf(step, value)[0] ?? -1] : undefined;
  }
  return value;
}

/** The object without these fields and all that is below them. */
export function withoutFields<T>(object: T, fields: FieldSet | FieldTree): T {
  const prune = (value: Json | undefined, tree: FieldTree | undefined): Json | undefined => {
    if (!tree) return value;
    if (tree.isMember) return undefined;
    if (Array.isArray(value))
      return value.map((item) => prune(item, subtreeFor(item, tree))).filter((item) => item !== undefined);
    if (!isMap(value)) return value;
    const entries = Object.entries(value).map(
      ([name, each]) => [name, prune(each, tree.children.get(`f:${name}`))] as const,
    );
    return Object.fromEntries(entries.filter(([, each]) => each !== undefined));
  };
  return prune(object as Json, 'children' in fields ? fields : treeOf(fields)) as T;
}

/** The part of the object that these fields cover. */
export function onlyFields(object: unknown, fields: FieldSet): JsonMap {
  const pick = (value: Json, tree: FieldTree, keys: readonly string[] = []): Json => {
    if (Array.isArray(value) && tree.children.size > 0) {
      return value.flatMap((item: Json) => {
        const subtree = subtreeFor(item, tree);
        return subtree ? [pick(item, subtree, listKeysIn(tree))] : [];
      });
    }
    if (!isMap(value) || (tree.children.size === 0 && keys.length === 0)) return value;
    return Object.fromEntries(
      Object.entries(value).flatMap(([name, each]) => {
        const subtree = tree.children.get(`f:${name}`);
        if (subtree && each !== undefined) return [[name, pick(each, subtree)]];
        // If the item's protocol is not among the fields, its author left it to the default.
        return keys.includes(name) && !(name === 'protocol' && each === 'TCP') ? [[name, each]] : [];
      }),
    );
  };
  return fields.size > 0 ? (pick(object as Json, treeOf(fields)) as JsonMap) : {};
}

export function nameText(name: string): string {
  return /^[\w-]+$/.test(name) ? `.${name}` : `[${JSON.stringify(name)}]`;
}

export function keyText(item: JsonMap, keys: readonly string[]): string {
  return `[${keys.flatMap((key) => (item[key] === undefined ? [] : `${key}=${item[key]}`)).join(',')}]`;
}

/** A path as users read it, such as `spec.containers[name=app].image`. */
export function pathText(path: ManagedPath): string {
  const text = (step: PathStep): string => {
    if (step.startsWith('f:')) return nameText(step.slice(2));
    const operand = operandOf(step);
    return isMap(operand) ? keyText(operand, Object.keys(operand)) : `[${operand}]`;
  };
  return path.map(text).join('').replace(/^\./, '');
}
