import { InputError } from '../model/errors.js';
import { isMap } from '../model/json.js';
import type { Warn } from './source.js';

export interface MapKey {
  readonly name: string;
  readonly line: number;
  /** A `<<`, stored under a name of its own until the map is complete. */
  readonly isMerge: boolean;
}

/** Carries out the merges of a map in place. In kubectl a later entry wins, even a `<<` over an explicit key. */
export function applyMerges(map: Record<string, unknown>, keys: readonly MapKey[], file: string): void {
  const written = { ...map };
  for (const { name, line, isMerge } of keys) {
    const value = written[name];
    if (!isMerge) {
      define(map, name, value);
      continue;
    }
    delete map[name];
    for (const source of Array.isArray(value) ? value.toReversed() : [value]) {
      if (!isMap(source)) throw new InputError('"<<" needs a map, or a list of maps, to merge', { file, line });
      for (const key of Object.keys(source)) define(map, key, source[key]);
    }
  }
}

/** Assignment would turn a `__proto__` key into a prototype. */
function define(map: Record<string, unknown>, key: string, value: unknown): void {
  if (key !== '__proto__') map[key] = value;
  else Object.defineProperty(map, key, { value, enumerable: true, writable: true, configurable: true });
}

/** The last of two equal keys wins, as in kubectl, unless a whole object would be lost that way. */
export function reportRepeatedKeys(keys: readonly MapKey[], file: string, warn: Warn): void {
  const lines = new Map<string, number>();
  const repeated: (MapKey & { readonly earlier: number })[] = [];
  for (const key of keys) {
    const earlier = lines.get(key.name);
    if (earlier !== undefined) repeated.push({ ...key, earlier });
    lines.set(key.name, key.line);
  }
  const [first] = repeated;
  if (first && ['kind', 'metadata'].every((field) => repeated.some(({ name }) => name === field))) {
    const message = 'a second object starts here and would replace the first; put "---" before it ("- " in a list)';
    throw new InputError(message, { file, line: first.line });
  }
  for (const { line, earlier } of repeated) {
    warn(`this key repeats the one on line ${earlier}, whose value is dropped; remove one of them`, { file, line });
  }
}
