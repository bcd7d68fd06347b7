import { isMap, type Json, type JsonMap, valueAt } from './json.js';
import { groupBy } from './multimap.js';

type Equal = (applied: Json | undefined, live: Json | undefined) => boolean;

const identical: Equal = (applied, live) => (applied ?? undefined) === (live ?? undefined);

/**
 * The path of the first applied field that the live value lacks or has with another value. Fields that other writers
 * have added are ignored, and so are items that they have added to a list of maps.
 */
export function firstDifferingField(
  applied: Json | undefined,
  live: Json | undefined,
  path: string,
  equal = identical,
): string | undefined {
  if (isMap(applied)) {
    return Object.entries(applied)
      .map(([key, value]) => firstDifferingField(value, isMap(live) ? live[key] : undefined, `${path}.${key}`, equal))
      .find(Boolean);
  }
  if (!Array.isArray(applied)) return equal(applied, live) ? undefined : path;
  const items: readonly Json[] = Array.isArray(live) ? live : [];
  if (!applied.every(isMap)) {
    const isSame =
      items.length === applied.length &&
      applied.every((item, index) => !firstDifferingField(item, items[index], path, equal));
    return isSame ? undefined : path;
  }
  const withSameName = indexByName(items);
  for (const [index, item] of applied.entries()) {
    const matches = (each: Json | undefined): boolean => !firstDifferingField(item, each, path, equal);
    const sameNamed = withSameName(item);
    if (sameNamed.some(matches) || (index < items.length && matches(items[index])) || items.some(matches)) continue;
    return sameNamed[0] ? firstDifferingField(item, sameNamed[0], `${path}[name=${item.name}]`, equal) : path;
  }
  return undefined;
}

/** Finds items by their `name`. Looking among those first keeps a long list, such as `env`, from being searched once for each of its items. */
function indexByName(items: readonly Json[]): (item: JsonMap) => readonly Json[] {
  const byName = groupBy(items, (each) => valueAt(each, 'name'));
  return ({ name }) => (name === undefined ? [] : (byName.get(name) ?? []));
}

/** The applied fields, with the values that the server stored for them. */
export function withStoredValues(applied: Json | undefined, stored: Json | undefined): Json | undefined {
  // The server drops an empty map or list, and others may add to it later.
  if (stored === undefined && isMap(applied)) return withStoredValues(applied, {});
  if (stored === undefined && Array.isArray(applied) && applied.length === 0) return applied;
  if (isMap(applied) && isMap(stored))
    return Object.fromEntries(Object.keys(applied).map((key) => [key, withStoredValues(applied[key], stored[key])]));
  if (!Array.isArray(applied) || !Array.isArray(stored) || !applied.every(isMap)) return stored;
  const withSameName = indexByName(stored);
  return applied.flatMap((item, index) => {
    const atSameIndex: Json | undefined = applied.length === stored.length ? stored[index] : undefined;
    const matches = (each: Json | undefined): boolean => !firstDifferingField(item, each, '.');
    const sameNamed = withSameName(item);
    const match =
      sameNamed.find(matches) ??
      sameNamed[0] ??
      (matches(atSameIndex) ? atSameIndex : stored.find(matches)) ??
      atSameIndex;
    return match === undefined ? [] : [withStoredValues(item, match) ?? null];
  });
}
