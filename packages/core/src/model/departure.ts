import { isMap, type Json } from './json.js';

type Equal = (applied: Json | undefined, live: Json | undefined) => boolean;

const identical: Equal = (applied, live) => (applied ?? undefined) === (live ?? undefined);

/** The first applied field that the live value lacks. Others may have added fields, and items to lists of maps. */
export function firstDeparture(
  applied: Json | undefined,
  live: Json | undefined,
  path: string,
  equal = identical,
): string | undefined {
  if (isMap(applied)) {
    return Object.entries(applied)
      .map(([key, value]) => firstDeparture(value, isMap(live) ? live[key] : undefined, `${path}.${key}`, equal))
      .find(Boolean);
  }
  if (!Array.isArray(applied)) return equal(applied, live) ? undefined : path;
  const items: readonly Json[] = Array.isArray(live) ? live : [];
  if (!applied.every(isMap)) {
    const isSame =
      items.length === applied.length &&
      applied.every((item, index) => !firstDeparture(item, items[index], path, equal));
    return isSame ? undefined : path;
  }
  return applied
    .map((item) => {
      if (items.some((each) => !firstDeparture(item, each, path, equal))) return undefined;
      const namesake = items.find((each) => isMap(each) && item.name !== undefined && each.name === item.name);
      return namesake ? firstDeparture(item, namesake, `${path}[name=${item.name}]`, equal) : path;
    })
    .find(Boolean);
}

/** The applied fields, with the values that the server stored for them. */
export function asStored(applied: Json | undefined, stored: Json | undefined): Json | undefined {
  if (isMap(applied) && isMap(stored))
    return Object.fromEntries(Object.keys(applied).map((key) => [key, asStored(applied[key], stored[key])]));
  if (!Array.isArray(applied) || !Array.isArray(stored) || !applied.every(isMap)) return stored;
  return applied.flatMap((item, index) => {
    const byPlace = applied.length === stored.length ? stored[index] : undefined;
    const twin =
      stored.find((each) => !firstDeparture(item, each, '.')) ??
      stored.find((each) => item.name !== undefined && each?.name === item.name) ??
      byPlace;
    return twin === undefined ? [] : [asStored(item, twin) ?? null];
  });
}
