import { isMap, type Json } from '../model/json.js';
import type { KeyChange } from '../model/key-changes.js';
import type { FieldChange } from '../model/report.js';
import { withoutPasswords } from './config-values.js';

/** How each sort of text is masked. */
export interface TextMasks {
  message(text: string): string;
  /** A probe's URL or command, and the kubelet's message that quotes it. */
  probe(text: string): string;
  change(change: FieldChange): FieldChange;
}

/**
 * Codes, times and the names of objects, which programs read and which hold no free text. A diff's `unified` and `fields`
 * are made from states that are masked already. Every other field is masked, so a new one is safe by default.
 */
const NOT_TEXT = new Set(
  `apiVersion kind namespace name pods pod container reason state severity outcome change command action result hook test
   events hint hintParts source since failingSince at startedAt unknownSince extent manager forerunner unified fields`.split(
    /\s+/,
  ),
);

/** An event, a report or a part of one with every text masked. What has nothing to hide is not copied. */
export function withMaskedText<T>(value: T, masks: TextMasks): T {
  const visit = (each: Json | undefined, sort: 'message' | 'probe'): Json | undefined => {
    if (typeof each === 'string') return masks[sort](each);
    if (Array.isArray(each)) {
      const items = each.map((item) => visit(item, sort) as Json);
      return items.some((item, index) => item !== each[index]) ? items : each;
    }
    if (!isMap(each)) return each;
    let copy: Record<string, Json | undefined> | undefined;
    for (const [key, field] of Object.entries(each)) {
      const next = fieldOf(each, key, field);
      if (next !== field) copy = Object.assign(copy ?? { ...each }, { [key]: next });
    }
    return copy ?? each;
  };
  const fieldOf = (
    parent: Readonly<Record<string, unknown>>,
    key: string,
    field: Json | undefined,
  ): Json | undefined => {
    // A recent change, unlike a diff, names its object in a field of its own.
    if (key === 'fields' && 'object' in parent && Array.isArray(field))
      return (field as unknown as FieldChange[]).map((change) => masks.change(change)) as unknown as Json;
    if (key === 'keys' && 'forerunner' in parent && Array.isArray(field))
      return (field as unknown as KeyChange[]).map((each) => ({
        ...withoutPasswords(each, masks.change),
        key: masks.message(each.key),
      }));
    if (NOT_TEXT.has(key)) return field;
    if (key === 'probe' || key === 'commandLine' || (key === 'message' && 'probe' in parent))
      return visit(field, 'probe');
    return visit(field, 'message');
  };
  return visit(value as Json, 'message') as T;
}
