import { isMap, type Json, type JsonMap, parseJson, stringifyJson, valueAt } from '../../model/json.js';

/** One step of a field's path, as managedFields writes it: `f:name`, `k:{"name":"app"}` or `v:"value"`. */
export type PathStep = string;
export type ManagedPath = readonly PathStep[];

/** A set of field paths, each as the ID that `fieldIdOf` gives it. */
export type FieldSet = ReadonlySet<string>;

const SEPARATOR = '\0';

/** A path as one string, for use in a `FieldSet`. `pathOfId` is the inverse. */
export function fieldIdOf(path: ManagedPath): string {
  return path.join(SEPARATOR);
}

export function pathOfId(id: string): ManagedPath {
  return id.split(SEPARATOR);
}

/** The path of nested map keys. */
export function fieldPath(...names: readonly string[]): ManagedPath {
  return names.map((name) => `f:${name}`);
}

export function isAtOrBelow(id: string, ancestor: ManagedPath): boolean {
  return (id + SEPARATOR).startsWith(fieldIdOf(ancestor) + SEPARATOR);
}

export function fromFieldsV1(fields: unknown): FieldSet {
  const set = new Set<string>();
  const visit = (node: unknown, path: ManagedPath): void => {
    const entries = isMap(node) ? Object.entries(node) : [];
    if (entries.length === 0 && path.length > 0) set.add(fieldIdOf(path));
    for (const [step, child] of entries) {
      if (step !== '.') visit(child, [...path, canonical(step)]);
      else if (path.length > 0) set.add(fieldIdOf(path));
    }
  };
  visit(fields, []);
  return set;
}

/** Normalises a step, since servers differ in how they escape the JSON of a key. */
function canonical(step: PathStep): PathStep {
  return /^[kv]:.*\\/s.test(step) ? step.slice(0, 2) + stringifyJson(operandOf(step)) : step;
}

/** A list item's key fields, or its value. */
export function operandOf(step: PathStep): Json {
  return (parseJson(`[${step.slice(2)}]`) as [Json])[0];
}

/** Whether the field is part of a list item's key, as a container's name is. */
export function isListKey(path: ManagedPath): boolean {
  const item = path.at(-2);
  return item?.startsWith('k:') === true && valueAt(operandOf(item), path.at(-1)?.slice(2) ?? '') !== undefined;
}

export interface FieldTree {
  isMember: boolean;
  readonly children: Map<PathStep, FieldTree>;
}

export function treeOf(set: FieldSet): FieldTree {
  const root: FieldTree = { isMember: false, children: new Map() };
  for (const id of [...set].sort()) {
    let node = root;
    for (const step of pathOfId(id)) {
      const child = node.children.get(step) ?? { isMember: false, children: new Map() };
      node.children.set(step, child);
      node = child;
    }
    node.isMember = true;
  }
  return root;
}

export function toFieldsV1(set: FieldSet): JsonMap {
  const write = ({ isMember, children }: FieldTree): JsonMap =>
    Object.fromEntries([
      ...(isMember && children.size > 0 ? [['.', {}]] : []),
      ...Array.from(children, ([step, child]) => [step, write(child)]),
    ]);
  return write(treeOf(set));
}

export function unionOfFields(...sets: readonly FieldSet[]): FieldSet {
  return new Set(sets.flatMap((set) => [...set]));
}

export function filterFields(set: FieldSet, keep: (id: string) => boolean): FieldSet {
  return new Set([...set].filter(keep));
}

export function sameSet(a: FieldSet, b: FieldSet): boolean {
  return a === b || (a.size === b.size && [...a].every((id) => b.has(id)));
}

/** The named fields that enclose a field of the set. List items are not among them. */
export function ancestorsOf(set: FieldSet): FieldSet {
  const ancestors = new Set<string>();
  for (const id of set) {
    const path = pathOfId(id).slice(0, -1);
    for (const [index, step] of path.entries())
      if (step.startsWith('f:')) ancestors.add(fieldIdOf(path.slice(0, index + 1)));
  }
  return ancestors;
}

/** The set with its enclosing fields, which is how the server sees it when it removes dropped fields. */
export function withEnclosing(set: FieldSet): FieldSet {
  return unionOfFields(set, ancestorsOf(set));
}

/** Everything that encloses a field of the set, including list items. */
export function parentsIn(fields: FieldSet): FieldSet {
  return new Set([...fields].flatMap((id) => pathOfId(id).map((_, depth, path) => fieldIdOf(path.slice(0, depth)))));
}

export function leafFieldsOf(fields: FieldSet): FieldSet {
  const parents = parentsIn(fields);
  return filterFields(fields, (id) => !parents.has(id));
}
