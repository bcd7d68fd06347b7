import { isMap, type Json, type JsonMap, sameJson } from '../model/json.js';
import { groupKindOf, type KubeObject, type TypeRef } from '../model/object.js';

export const HIDDEN = '(hidden)';

const PUBLIC_FIELDS = new Set(['apiVersion', 'kind', 'type', 'immutable']);
/** Shorter values are replaced only where they stand alone, or they would eat the words around them. */
const DISTINCTIVE_LENGTH = 6;

export function isSecret(type: TypeRef): boolean {
  // A mistyped apiVersion does not make the values any less secret.
  return type.kind === 'Secret' && (groupKindOf(type) === 'Secret' || !type.apiVersion.includes('.'));
}

function leavesOf(value: Json | undefined): readonly string[] {
  if (typeof value !== 'object') return value === undefined ? [] : [String(value)];
  return Object.values(value ?? {}).flatMap(leavesOf);
}

/** Returns a function that removes these Secrets' values from any text, plain, quoted or in base64. */
export function scrubber(objects: readonly (KubeObject | undefined)[]): (text: string) => string {
  const values = objects.flatMap((object) =>
    object && isSecret(object)
      ? Object.entries(object).flatMap(([name, value]) =>
          PUBLIC_FIELDS.has(name) || name === 'metadata' ? [] : leavesOf(value as Json),
        )
      : [],
  );
  const plain = values.flatMap((value) => [
    value,
    Buffer.from(value, 'base64').toString(),
    Buffer.from(value).toString('base64'),
  ]);
  const forms = [...new Set(plain.flatMap((value) => [value.trim(), JSON.stringify(value).slice(1, -1)]))]
    .filter(Boolean)
    .sort((a, b) => b.length - a.length);
  return (text) => {
    let scrubbed = text;
    for (const form of forms) {
      if (form.length >= DISTINCTIVE_LENGTH) scrubbed = scrubbed.replaceAll(form, HIDDEN);
      else if (scrubbed.includes(form))
        scrubbed = scrubbed.replace(new RegExp(`(?<![\\w./-])${form.replace(/\W/g, '\\$&')}(?![\\w/-])`, 'g'), HIDDEN);
    }
    return scrubbed;
  };
}

/** Two states of a Secret with their values hidden, yet different exactly where the values differ. */
export function maskPair(before: JsonMap, after: JsonMap): readonly [JsonMap, JsonMap] {
  const scrub = scrubber(
    [before, after].map((state) => ({ ...state, apiVersion: 'v1', kind: 'Secret' }) as KubeObject),
  );
  const hide = (value: Json | undefined, other: Json | undefined, side: string): Json | undefined => {
    if (isMap(value))
      return Object.fromEntries(
        Object.entries(value).map(([key, each]) => [key, hide(each, isMap(other) ? other[key] : undefined, side)]),
      );
    if (value === undefined) return undefined;
    return other === undefined || sameJson(value, other) ? HIDDEN : `(hidden, ${side})`;
  };
  // Tools other than kubectl keep a copy of the manifest in an annotation too, with values that have since changed.
  const isCopy = (text: string): boolean => /\b(data|stringData)\\?"?\s*:/.test(text) || scrub(text) !== text;

  const mask = (state: JsonMap, other: JsonMap, side: string): JsonMap =>
    Object.fromEntries(
      Object.entries(state).map(([name, value]) => {
        if (name !== 'metadata') return [name, PUBLIC_FIELDS.has(name) ? value : hide(value, other[name], side)];
        const [own = {}, others = {}] = [state, other].map(
          (each) => (each as Partial<KubeObject>).metadata?.annotations,
        );
        const annotations = Object.entries(own).map(([key, text]) => [
          key,
          isCopy(text) ? hide(text, others[key], side) : text,
        ]);
        return [
          name,
          annotations.length > 0 ? { ...(value as JsonMap), annotations: Object.fromEntries(annotations) } : value,
        ];
      }),
    );
  return [mask(before, after, 'old'), mask(after, before, 'new')];
}
