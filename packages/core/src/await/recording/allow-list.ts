import { isMap, type Json } from '../../model/json.js';

/** Every string at or below this place is recorded as it is. */
export const KEEP = 'keep';
/** A message of the cluster's. It is recorded, except where it quotes something that is hashed. */
export const MESSAGE = 'message';

/**
 * Which strings at or below a field a recording may hold. A string that is not listed is hashed; numbers, booleans and
 * the names of fields always stay. The entry for a list applies to each item. A function chooses by the value.
 */
export type AllowList = typeof KEEP | typeof MESSAGE | AllowedFields | ((value: Json) => AllowList | undefined);

/** A key is a list of field names, in which `*` stands for any text. The first key that matches counts. */
export interface AllowedFields {
  readonly [names: string]: AllowList;
}

/** Keeps a string that has this form, and nothing else. */
export function keepIf(form: RegExp): AllowList {
  return (value) => (typeof value === 'string' && form.test(value) ? KEEP : undefined);
}

/** What to do with a kept string, a message and any other string. The path has no list indexes, and is valid only during the call. */
export interface StringHandlers {
  kept(text: string): void;
  message(text: string): string;
  other(text: string, path: readonly string[]): string;
}

/** Copies a value, passing each string to the handler that the allow-list chooses for it. */
export function mapStrings(root: unknown, allowList: AllowList, handlers: StringHandlers): Json | undefined {
  const path: string[] = [];
  const visit = (value: Json | undefined, given: AllowList | undefined): Json | undefined => {
    if (Array.isArray(value)) return value.map((item) => visit(item, given) ?? null);
    if (typeof value !== 'string' && !isMap(value)) return value;
    if (typeof given === 'function') return visit(value, given(value));
    if (typeof value === 'string') {
      if (given === KEEP) handlers.kept(value);
      if (given === KEEP || value === '') return value;
      return given === MESSAGE ? handlers.message(value) : handlers.other(value, path);
    }
    const entries = Object.entries(value).map(([name, each]) => {
      path.push(name);
      const result = visit(each, typeof given === 'object' ? entryFor(given, name) : given);
      path.pop();
      return [name, result];
    });
    return Object.fromEntries(entries);
  };
  return visit(root as Json, allowList);
}

const compiled = new WeakMap<AllowedFields, readonly (readonly [RegExp, AllowList])[]>();

function entryFor(fields: AllowedFields, name: string): AllowList | undefined {
  let entries = compiled.get(fields);
  if (!entries) {
    entries = Object.entries(fields).map(([names, allowList]) => {
      const choices = names
        .trim()
        .replace(/[^\w\s*]/g, '\\$&')
        .replaceAll('*', '.*')
        .split(/\s+/);
      return [new RegExp(`^(?:${choices.join('|')})$`, 'i'), allowList];
    });
    compiled.set(fields, entries);
  }
  return entries.find(([pattern]) => pattern.test(name))?.[1];
}
