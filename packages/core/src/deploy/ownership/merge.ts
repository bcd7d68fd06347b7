import { isMap, type Json, sortedJson, valueAt } from '../../model/json.js';
import { groupBy } from '../../model/multimap.js';
import type { FieldTree } from './field-set.js';
import { itemIndexesOf, recordedStep, subtreeFor } from './list-items.js';

/**
 * Merges a manifest into a live value as server-side apply does, without removing dropped fields. `shape` comes from
 * managedFields and stands in for the schema: it shows which lists have keys and which values are atomic.
 */
export function mergeManifest(live: Json | undefined, manifest: Json, shape: FieldTree | undefined): Json {
  if (Array.isArray(manifest))
    return Array.isArray(live) && shape?.children.size ? mergeList(live, manifest, shape) : manifest;
  if (!isMap(manifest) || !isMap(live) || shape?.children.size === 0) return manifest;
  const merged = Object.entries(manifest).map(([name, value = null]) => [
    name,
    mergeManifest(live[name], value, shape?.children.get(`f:${name}`)),
  ]);
  return { ...live, ...Object.fromEntries(merged) };
}

/** The items come in the manifest's order. Those that only the live list has keep their places. */
function mergeList(live: readonly Json[], manifest: readonly Json[], shape: FieldTree): readonly Json[] {
  const { matches, liveOnly } = pair(live, manifest, shape);
  const merged: Json[] = [];
  let cursor = 0;
  const keepLiveUntil = (end: number | undefined): void => {
    for (; cursor < live.length && cursor !== end; cursor++)
      if (liveOnly.has(cursor)) merged.push(live[cursor] ?? null);
  };
  // For each of the manifest's items, the live index of the first item from there on that is in the live list.
  const nextMatches = [...matches];
  for (let index = matches.length - 2; index >= 0; index--) nextMatches[index] ??= nextMatches[index + 1];
  for (const [index, wanted] of manifest.entries()) {
    keepLiveUntil(nextMatches[index]);
    const match = live[matches[index] ?? -1];
    merged.push(match === undefined ? wanted : mergeManifest(match, wanted, subtreeFor(match, shape)));
  }
  keepLiveUntil(undefined);
  return merged;
}

interface Pairing {
  /** For each of the manifest's items, its position in the live list. */
  readonly matches: readonly (number | undefined)[];
  readonly liveOnly: ReadonlySet<number>;
}

/**
 * Matches the items of the two lists. An item that managedFields do not name is matched by its `name`, or else by its
 * whole content.
 */
function pair(live: readonly Json[], manifest: readonly Json[], shape: FieldTree): Pairing {
  const identityOf = (item: Json | undefined): string => {
    const name = valueAt(item, 'name');
    return sortedJson(name === undefined ? item : { name });
  };
  const byIdentity = groupBy(manifest.keys(), (index) => identityOf(manifest[index]));
  const matches = manifest.map((): number | undefined => undefined);
  const liveOnly = new Set<number>();
  for (const [position, have] of live.entries()) {
    const step = recordedStep(have, shape);
    const wanted = step ? itemIndexesOf(step, manifest) : (byIdentity.get(identityOf(have)) ?? []);
    if (wanted.length === 0) liveOnly.add(position);
    for (const index of wanted) matches[index] ??= position;
  }
  return { matches, liveOnly };
}
