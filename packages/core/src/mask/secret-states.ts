import { type Json, type JsonMap, sameJson, valueAt } from '../model/json.js';
import { KnownValues } from './known-values.js';
import { isPublic, type KeyPath, mapFields } from './secret-fields.js';
import { malformedKeysOf, valuesOf } from './secret-values.js';

export const HIDDEN = '(hidden)';

/** Stands for a value that differs between the two sides of a diff. */
export function hiddenAs(side: 'old' | 'new'): string {
  return `(hidden, ${side})`;
}

/** Hides the values in two states of a Secret. The masked states still differ exactly where the values do. */
export function secretStates(states: readonly [JsonMap, JsonMap]): readonly [JsonMap, JsonMap] {
  const [before, after] = states;
  const malformed = new Map(Array.from(new Set(states.flatMap(malformedKeysOf)), (key, index) => [key, index + 1]));
  const rename = (key: string): string => (malformed.has(key) ? `(hidden key ${malformed.get(key)})` : key);
  const repeatsData = repeatsDataOf(states);
  const mask = (state: JsonMap, other: JsonMap, side: 'old' | 'new'): JsonMap =>
    mapFields(
      state,
      (value, path) => {
        if (value === undefined || (isPublic(path, value) && !repeatsData(value, path))) return value;
        const counterpart = valueAt(other, ...path);
        return counterpart === undefined || sameJson(value, counterpart) ? HIDDEN : hiddenAs(side);
      },
      rename,
    );
  return [mask(before, after, 'old'), mask(after, before, 'new')];
}

/** Returns a test of whether a label or annotation holds one of these states' own values. */
function repeatsDataOf(states: readonly JsonMap[]): (value: Json, path: KeyPath) => boolean {
  let data: KnownValues | undefined;
  const indexData = (): KnownValues => {
    const known = new KnownValues();
    for (const state of states) for (const each of valuesOf(state, ([top]) => top !== 'metadata')) known.add(each);
    return known;
  };
  return (value, [, map]) => {
    if (typeof value !== 'string' || (map !== 'labels' && map !== 'annotations')) return false;
    data ??= indexData();
    return data.replaceIn(value, () => HIDDEN) !== value;
  };
}
