import { isMap, type Json } from '../../model/json.js';

/** Every string at or below this place is recorded as it is. */
export const KEEP = 'keep';
/** The cluster's own words: recorded, except where they quote something that is hashed. */
export const MESSAGE = 'message';

/**
 * What a recording may hold of a place. A string that no allowance reaches is hashed; numbers, booleans and the names
 * of fields always stay. A list's allowance is that of each item. A function chooses by the value.
 */
export type Allowance = typeof KEEP | typeof MESSAGE | Fields | ((value: Json) => Allowance | undefined);

/** A key is a list of field names, in which `*` stands for any text. The first key that matches counts. */
export interface Fields {
  readonly [names: string]: Allowance;
}

/** Keeps a string that has this form, and nothing else. */
export function keepIf(form: RegExp): Allowance {
  return (value) => (typeof value === 'string' && form.test(value) ? KEEP : undefined);
}

/** What becomes of each string. The path has no list indexes, and is valid only during the call. */
export interface Treatment {
  kept(text: string): void;
  message(text: string): string;
  other(text: string, path: readonly string[]): string;
}

export function treated(root: unknown, allowance: Allowance, treatment: Treatment): Json | undefined {
  const path: string[] = [];
  const visit = (value: Json | undefined, given: Allowance | undefined): Json | undefined => {
    if (Array.isArray(value)) return value.map((item) => visit(item, given) ?? null);
    if (typeof value !== 'string' && !isMap(value)) return value;
    if (typeof given === 'function') return visit(value, given(value));
    if (typeof value === 'string') {
      if (given === KEEP) treatment.kept(value);
      if (given === KEEP || value === '') return value;
      return given === MESSAGE ? treatment.message(value) : treatment.other(value, path);
    }
    const entries = Object.entries(value).map(([name, each]) => {
      path.push(name);
      const result = visit(each, typeof given === 'object' ? allowanceIn(given, name) : given);
      path.pop();
      return [name, result];
    });
    return Object.fromEntries(entries);
  };
  return visit(root as Json, allowance);
}

const compiled = new WeakMap<Fields, readonly (readonly [RegExp, Allowance])[]>();

function allowanceIn(fields: Fields, name: string): Allowance | undefined {
  let entries = compiled.get(fields);
  if (!entries) {
    entries = Object.entries(fields).map(([names, allowance]) => {
      const choices = names
        .trim()
        .replace(/[^\w\s*]/g, '\\$&')
        .replaceAll('*', '.*')
        .split(/\s+/);
      return [new RegExp(`^(?:${choices.join('|')})$`, 'i'), allowance];
    });
    compiled.set(fields, entries);
  }
  return entries.find(([pattern]) => pattern.test(name))?.[1];
}
