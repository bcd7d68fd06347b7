import { type JsonMap, sortedJson } from '../../model/json.js';
import { groupBy } from '../../model/multimap.js';

export interface Keyed<Value> {
  readonly key: JsonMap;
  readonly value: Value;
}

interface Group<Value> {
  readonly names: readonly string[];
  readonly entries: readonly Keyed<Value>[];
  /** One for each choice of fields that has been asked by. */
  readonly tables: Map<string, ReadonlyMap<string, readonly Keyed<Value>[]>>;
}

/** Finds values by a key of several fields, any of which either side may leave out. */
export class KeyIndex<Value> {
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
