import { isMap, type Json, type JsonMap, sameJson, sortedJson } from '../../model/json.js';
import { groupBy } from '../../model/multimap.js';
import { type FieldTree, operandOf, type PathStep } from './field-set.js';

/** Whether a list item is the one that a step names. */
export function isItem(item: Json, step: PathStep): boolean {
  const operand = operandOf(step);
  if (step.startsWith('v:')) return sameJson(item, operand);
  // A manifest may leave a key field to its default.
  const mayBeDefault = (name: string, value: Json | undefined): boolean => name !== 'protocol' || value === 'TCP';
  return (
    isMap(item) &&
    isMap(operand) &&
    Object.keys(operand).some((name) => item[name] !== undefined) &&
    Object.entries(operand).every(([name, value]) =>
      item[name] === undefined ? mayBeDefault(name, value) : sameJson(item[name], value),
    )
  );
}

/** In a list of plain values, an item is its own key. This stands in for the name of the key field. */
const WHOLE = '\0';

function keyIn(step: PathStep): JsonMap {
  if (step.startsWith('v:')) return { [WHOLE]: operandOf(step) };
  const operand = step.startsWith('k:') ? operandOf(step) : undefined;
  return isMap(operand) ? operand : {};
}

function keyOf(item: Json, names: readonly string[]): JsonMap {
  const fields = names.map((name) => [name, name === WHOLE ? item : isMap(item) ? item[name] : undefined] as const);
  return Object.fromEntries(fields.filter(([, value]) => value !== undefined));
}

// Callers ask about each item of a list in turn, so the lists are indexed. Searching them would take quadratic time.
const itemIndexes = new WeakMap<readonly Json[], Map<string, KeyIndex<number>>>();
const stepIndexes = new WeakMap<FieldTree, StepIndex>();

/** The indexes of the items that a step names, in order. There are several only if the list has duplicate keys. */
export function itemIndexesOf(step: PathStep, list: readonly Json[]): readonly number[] {
  const key = keyIn(step);
  const names = Object.keys(key);
  const indexes = itemIndexes.get(list) ?? new Map<string, KeyIndex<number>>();
  const index =
    indexes.get(names.join()) ?? new KeyIndex(list.map((item, value) => ({ key: keyOf(item, names), value })));
  itemIndexes.set(list, indexes.set(names.join(), index));
  return index
    .agreeingWith(key)
    .filter((position) => isItem(list[position] ?? null, step))
    .sort((a, b) => a - b);
}

interface StepIndex {
  readonly names: readonly string[];
  readonly steps: KeyIndex<PathStep>;
}

function stepIndexOf(tree: FieldTree): StepIndex {
  const known = stepIndexes.get(tree);
  if (known) return known;
  const entries = Array.from(tree.children.keys(), (step) => ({ key: keyIn(step), value: step }));
  const index = { names: [...new Set(entries.flatMap(({ key }) => Object.keys(key)))], steps: new KeyIndex(entries) };
  stepIndexes.set(tree, index);
  return index;
}

/** The step by which managedFields name this list item. */
export function recordedStep(item: Json, tree: FieldTree): PathStep | undefined {
  const { names, steps } = stepIndexOf(tree);
  return steps
    .agreeingWith(keyOf(item, names))
    .sort()
    .find((step) => isItem(item, step));
}

export function subtreeFor(item: Json, tree: FieldTree | undefined): FieldTree | undefined {
  return tree?.children.get(recordedStep(item, tree) ?? '');
}

/** The names of a list's key fields, if managedFields show them. */
export function listKeysIn(tree: FieldTree | undefined): readonly string[] | undefined {
  const names = tree ? stepIndexOf(tree).names.filter((name) => name !== WHOLE) : [];
  return names.length > 0 ? names : undefined;
}

interface Keyed<Value> {
  readonly key: JsonMap;
  readonly value: Value;
}

interface Group<Value> {
  readonly names: readonly string[];
  readonly entries: readonly Keyed<Value>[];
  /** A lookup table for each combination of key fields that has been asked for. */
  readonly tables: Map<string, ReadonlyMap<string, readonly Keyed<Value>[]>>;
}

/** Finds values by a key of several fields, any of which either side may leave out. */
class KeyIndex<Value> {
  readonly #groups: readonly Group<Value>[];

  constructor(entries: readonly Keyed<Value>[]) {
    const byNames = groupBy(entries, ({ key }) => JSON.stringify(Object.keys(key)));
    this.#groups = Array.from(byNames.values(), (same) => ({
      names: Object.keys(same[0].key),
      entries: same,
      tables: new Map(),
    }));
  }

  /** The values whose keys share a field with this one, and agree with it in all that they share. */
  agreeingWith(key: JsonMap): Value[] {
    return this.#groups.flatMap(({ names, entries, tables }) => {
      const shared = names.filter((name) => key[name] !== undefined);
      if (shared.length === 0) return [];
      const textOf = (each: JsonMap): string => sortedJson(shared.map((name) => each[name] ?? null));
      const choice = JSON.stringify(shared);
      const table = tables.get(choice) ?? groupBy(entries, (entry) => textOf(entry.key));
      tables.set(choice, table);
      return (table.get(textOf(key)) ?? []).map(({ value }) => value);
    });
  }
}
