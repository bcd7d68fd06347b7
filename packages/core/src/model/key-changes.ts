import { isMap } from './json.js';
import type { KubeObject } from './object.js';

/** A key in which two ConfigMaps, or two Secrets, differ. */
export interface KeyChange {
  readonly key: string;
  readonly change: 'added' | 'removed' | 'changed';
  /** Only a ConfigMap's text is given, and not if it is very long. */
  readonly before?: string;
  readonly after?: string;
}

const MAX_VALUE_LENGTH = 16_384;

export function keyChanges(old: KubeObject, next: KubeObject): readonly KeyChange[] {
  const oldValues = valuesOf(old);
  const newValues = valuesOf(next);
  return [...new Set([...oldValues.keys(), ...newValues.keys()])].sort().flatMap((key): KeyChange | [] => {
    const before = oldValues.get(key);
    const after = newValues.get(key);
    if (before?.value === after?.value) return [];
    const change = before && after ? 'changed' : after ? 'added' : 'removed';
    const isShown = next.kind === 'ConfigMap' && [before, after].every((each) => each?.isShortText ?? true);
    if (!isShown) return { key, change };
    return { key, change, ...(before && { before: before.value }), ...(after && { after: after.value }) };
  });
}

function valuesOf(object: KubeObject): ReadonlyMap<string, { value: string; isShortText: boolean }> {
  const entries = ['data', 'binaryData'].flatMap((field) => {
    const values = object[field];
    return Object.entries(isMap(values) ? values : {}).map(([key, given]) => {
      const value = String(given ?? '');
      return [key, { value, isShortText: field === 'data' && value.length <= MAX_VALUE_LENGTH }] as const;
    });
  });
  return new Map(entries);
}
