// Compares a live object with the estimate for a refused apply. The estimate has the manifest's values as they were
// written. The server leaves out most zero values, rewrites quantities and fills in defaults, so some of the
// differences are not real changes.

import { isMap, type Json, type JsonMap, sameJson, sortedJson, valueAt } from '../../model/json.js';
import { groupBy } from '../../model/multimap.js';
import type { KubeObject } from '../../model/object.js';
import type { ManifestPath } from '../../model/preflight-finding.js';
import { quantityOf } from '../../model/quantity.js';
import { type FieldTree, treeOf } from './field-set.js';
import { lastApplied } from './last-applied.js';
import { subtreeFor } from './list-items.js';
import { fieldsOf, managedFieldsOf } from './managers.js';

/**
 * A value that an estimate sets, adds or removes. The removal of a list's item is always a change, and is not listed.
 */
export interface Difference {
  /** The value's path in the estimate. */
  readonly path: ManifestPath;
  /** The value's path in the live object. For a new item of a list, it is the list's path. */
  readonly livePath: ManifestPath;
  readonly isNewItem?: boolean;
  readonly before: Json | undefined;
  readonly after: Json | undefined;
  /** A manager has applied this field, whether or not the server stored it. */
  readonly isOwned: boolean;
}

/** The differences in the order of the object's fields, so that the fields of one map are adjacent. */
export function differencesOf(live: KubeObject, estimate: KubeObject): readonly Difference[] {
  const applied = managedFieldsOf(live).filter(({ operation }) => operation === 'Apply');
  return compare(live as Json, estimate as Json, [], [], treeOf(fieldsOf(...applied)));
}

function compare(
  before: Json | undefined,
  after: Json | undefined,
  livePath: ManifestPath,
  path: ManifestPath,
  owned: FieldTree | undefined,
): readonly Difference[] {
  if (sameJson(before, after)) return [];
  if (isMap(before) && isMap(after))
    return Object.keys({ ...before, ...after }).flatMap((name) =>
      compare(
        valueAt(before, name),
        valueAt(after, name),
        [...livePath, name],
        [...path, name],
        owned?.children.get(`f:${name}`),
      ),
    );
  if (!isListOfMaps(before) || !isListOfMaps(after))
    return [{ path, livePath, before, after, isOwned: Boolean(owned) }];
  const matches = matchItems(before, after);
  return after.flatMap((item, index) => {
    const match = matches[index];
    if (match === undefined)
      return { path: [...path, index], livePath, isNewItem: true, before: undefined, after: item, isOwned: false };
    return compare(
      before[match],
      item,
      [...livePath, match],
      [...path, index],
      subtreeFor(before[match] ?? null, owned),
    );
  });
}

function isListOfMaps(value: Json | undefined): value is readonly JsonMap[] {
  return Array.isArray(value) && value.length > 0 && value.every(isMap);
}

/**
 * For each item of `after`, the index of its match in `before`: an equal item, or else the next with the same name.
 * Items without a name match each other.
 */
function matchItems(before: readonly JsonMap[], after: readonly JsonMap[]): readonly (number | undefined)[] {
  const nameOf = (item: Json | undefined): string => String(valueAt(item, 'name') ?? valueAt(item, 'metadata', 'name'));
  const matches = after.map((): number | undefined => undefined);
  for (const identityOf of [sortedJson, nameOf]) {
    const taken = new Set(matches);
    const free = [...before.keys()].filter((index) => !taken.has(index)).reverse();
    const byIdentity = groupBy(free, (index) => identityOf(before[index]));
    for (const [index, item] of after.entries()) matches[index] ??= byIdentity.get(identityOf(item))?.pop();
  }
  return matches;
}

/** Whether the server might store another value than the estimate has. */
export function mayBeNormalised({ before, after }: Difference): boolean {
  return !after || typeof after === 'object' || quantityOf(before) === quantityOf(after);
}

/** The live object with only these differences applied, and the path that each of them has in the result. */
export function withDifferences(
  live: KubeObject,
  differences: readonly Difference[],
): { readonly object: KubeObject; readonly places: ReadonlyMap<Difference, ManifestPath> } {
  const places = new Map<Difference, ManifestPath>();
  let object = live;
  for (const difference of differences) {
    const { livePath, isNewItem, after } = difference;
    const place = isNewItem ? [...livePath, (valueAtPath(object, livePath) as readonly Json[]).length] : livePath;
    places.set(difference, place);
    object = withValue(object, place, after);
  }
  return { object, places };
}

export function valueAtPath(root: unknown, path: ManifestPath): Json | undefined {
  let value = root as Json | undefined;
  for (const step of path)
    value = typeof step === 'string' ? valueAt(value, step) : Array.isArray(value) ? value[step] : undefined;
  return value;
}

/** A copy with the value at this path replaced. `undefined` removes the field. */
export function withValue<T>(root: T, [step, ...rest]: ManifestPath, value: Json | undefined): T {
  if (step === undefined) return value as T;
  const inner = withValue(valueAtPath(root, [step]), rest, value);
  if (typeof step === 'number') return (root as readonly unknown[]).toSpliced(step, 1, inner) as T;
  const { [step]: _, ...others } = root as JsonMap;
  return (inner === undefined ? others : { ...root, [step]: inner }) as T;
}

/**
 * The server's defaults inside atomic lists and maps, which an apply replaces whole. Each matches the end of a path.
 */
const DEFAULTS: readonly (readonly [path: RegExp, value: Json])[] = [
  [/\.ports\.\d+\.protocol$/, 'TCP'],
  [/\.fieldRef\.apiVersion$/, 'v1'],
  [/\.resourceFieldRef\.divisor$/, '0'],
  [/^(roleRef|subjects\.\d+)\.apiGroup$/, 'rbac.authorization.k8s.io'],
  [/^webhooks\.\d+\.rules\.\d+\.scope$/, '*'],
  [/\.volumeClaimTemplates\.\d+\.apiVersion$/, 'v1'],
  [/\.volumeClaimTemplates\.\d+\.kind$/, 'PersistentVolumeClaim'],
  [/\.volumeClaimTemplates\.\d+\.spec\.volumeMode$/, 'Filesystem'],
  [/\.volumeClaimTemplates\.\d+\.status$/, { phase: 'Pending' }],
  [/\.volumeClaimTemplates\.\d+\.metadata\.creationTimestamp$/, null],
];
const QUANTITY = /\.(requests|limits|hard|capacity|overhead)\.|\.(sizeLimit|divisor)$/;

/** The differences that are clearly not real changes, judged without asking the server. */
export function evidentlyUnchanged(live: KubeObject, differences: readonly Difference[]): readonly Difference[] {
  const previous = lastApplied(live);
  return differences.filter(({ livePath, isNewItem, before, after, isOwned }) => {
    const place = livePath.join('.');
    if (after === undefined) return DEFAULTS.some(([path, value]) => path.test(place) && sameJson(before, value));
    if (before !== undefined) return QUANTITY.test(place) && quantityOf(before) === quantityOf(after);
    // A zero value that was applied before, and that the server did not store.
    return !isNewItem && isZero(after) && (isOwned || sameJson(valueAtPath(previous, livePath), after));
  });
}

function isZero(value: Json): boolean {
  return !value || (typeof value === 'object' && Object.keys(value).length === 0);
}
