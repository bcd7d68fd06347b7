import { isMap, type Json, sameJson } from '../model/json.js';
import type { FieldTree } from './field-set.js';
import { isItem } from './fields.js';

/**
 * Merges a manifest into a live value as server-side apply does, before it prunes.
 * Ownership records stand in for the schema: they show which lists have keys and which values are atomic.
 */
export function merge(live: Json | undefined, manifest: Json, shape: FieldTree | undefined): Json {
  if (Array.isArray(manifest))
    return Array.isArray(live) && shape?.children.size ? mergeList(live, manifest, shape) : manifest;
  if (!isMap(manifest) || !isMap(live) || shape?.children.size === 0) return manifest;
  const merged = Object.entries(manifest).map(([name, value = null]) => [
    name,
    merge(live[name], value, shape?.children.get(`f:${name}`)),
  ]);
  return { ...live, ...Object.fromEntries(merged) };
}

/** The manifest's order, with the items that only the live list has left where they are. */
function mergeList(live: readonly Json[], manifest: readonly Json[], shape: FieldTree): readonly Json[] {
  const stepOf = (item: Json): string | undefined =>
    [...shape.children.keys()].find((step) => !step.startsWith('f:') && isItem(item, step));
  const isTwin = (have: Json, wanted: Json): boolean => {
    const step = stepOf(have);
    if (step) return isItem(wanted, step);
    return isMap(have) && isMap(wanted) && have.name !== undefined ? have.name === wanted.name : sameJson(have, wanted);
  };
  const twins = manifest.map((wanted) => live.findIndex((have) => isTwin(have, wanted)));
  const merged: Json[] = [];
  let cursor = 0;
  for (const [index, wanted] of manifest.entries()) {
    const nextShared = twins.slice(index).find((twin) => twin >= 0);
    for (; cursor < live.length && cursor !== nextShared; cursor++) {
      const have = live[cursor] ?? null;
      if (!manifest.some((each) => isTwin(have, each))) merged.push(have);
    }
    const twin = live[twins[index] ?? -1];
    merged.push(twin === undefined ? wanted : merge(twin, wanted, shape.children.get(stepOf(twin) ?? '')));
  }
  return [...merged, ...live.slice(cursor).filter((have) => !manifest.some((each) => isTwin(have, each)))];
}
