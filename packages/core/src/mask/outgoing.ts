import { isMap, type Json } from '../model/json.js';
import type { KeyChange } from '../model/key-changes.js';
import type { FieldChange } from '../model/report.js';
import { isCredential } from './credentials.js';
import { HIDDEN } from './secret-states.js';

/** How each sort of text is masked. */
interface TextMasks {
  message(text: string): string;
  /** A probe's URL or command, and the kubelet's message that quotes it. */
  probe(text: string): string;
  change(change: FieldChange): FieldChange;
}

/**
 * Codes, times and the names of objects, which programs read and which hold no free text. A diff's `unified` and
 * `fields` are made from states that are masked already. Every other field is masked, so a new one is safe by default.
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
      const next = maskField(each, key, field);
      if (next !== field) copy = Object.assign(copy ?? { ...each }, { [key]: next });
    }
    return copy ?? each;
  };
  const maskField = (
    parent: Readonly<Record<string, unknown>>,
    key: string,
    field: Json | undefined,
  ): Json | undefined => {
    // The `fields` of a recent change are not masked yet. Unlike a diff, a recent change has a field `object`.
    if (key === 'fields' && 'object' in parent && Array.isArray(field))
      return (field as unknown as FieldChange[]).map((change) => masks.change(change)) as unknown as Json;
    if (key === 'keys' && 'forerunner' in parent && Array.isArray(field))
      return (field as unknown as KeyChange[]).map((each) => ({
        ...maskConfigMapKey(each, masks.change),
        key: masks.message(each.key),
      }));
    if (NOT_TEXT.has(key)) return field;
    if (key === 'probe' || key === 'commandLine' || (key === 'message' && 'probe' in parent))
      return visit(field, 'probe');
    return visit(field, 'message');
  };
  return visit(value as Json, 'message') as T;
}

/** `name = value` or `name: value`, as in an ini, properties, YAML or JSON file. */
const SETTING = /^([ \t]*(?:export |- )?["']?([\w.-]+)["']?[ \t]*[:=][ \t]*)(\S.*)$/gm;
/** A YAML value that follows on the lines below. */
const BLOCK = /^[|>][+-]?\s*$/;

/** Masks a ConfigMap's value twice: as if it were a variable named after its key, and as a file of settings. */
function maskConfigMapKey(key: KeyChange, mask: (change: FieldChange) => FieldChange): KeyChange {
  const { before = null, after = null } = key;
  const masked = mask({ path: `[name=${key.key}].value`, before, after });
  const shown = (text: string, maskedText: string): string =>
    hasSecretBlock(text) ? HIDDEN : maskedText.replace(SETTING, withoutSecretValue);
  return {
    ...key,
    ...(before !== null && { before: shown(before, String(masked.before)) }),
    ...(after !== null && { after: shown(after, String(masked.after)) }),
  };
}

/** A secret that spans lines has no end that can be relied on, so the whole text is hidden. */
function hasSecretBlock(text: string): boolean {
  return (
    text.includes('PRIVATE KEY-----') ||
    [...text.matchAll(SETTING)].some(([, , name = '', value = '']) => BLOCK.test(value) && isCredential(name, value))
  );
}

function withoutSecretValue(line: string, lead: string, name: string, value: string): string {
  return isCredential(name, value) && !/^(true|false)$/i.test(value) ? `${lead}${HIDDEN}` : line;
}
