import { InputError } from '../model/errors.js';
import type { Place } from '../model/object.js';

export const MAX_BYTES = 64 * 1024 * 1024;
export const MAX_OBJECTS = 20_000;
export const MAX_DEPTH = 200;

/** The input as a whole is too much, so skipping one document would not help. */
export class TooLargeError extends InputError {}

export function tooManyBytes(file: string): TooLargeError {
  return new TooLargeError(`${file}: the input is larger than 64 MiB; split it over several runs`);
}

export function tooManyObjects(place: Place): TooLargeError {
  return new TooLargeError('the input holds more than 20,000 objects; split it over several runs', place);
}

export function tooDeep(place: Place): InputError {
  return new InputError(`values are nested more than ${MAX_DEPTH} levels deep; flatten them`, place);
}

export function tooManyAliases(place: Place): TooLargeError {
  return new TooLargeError('YAML aliases expand to too much data; use fewer, or nest them less', place);
}

/** What aliases may still add, in bytes. One budget serves a whole input, so that many small bombs count as one. */
export interface AliasBudget {
  left: number;
}

export function newAliasBudget(): AliasBudget {
  return { left: MAX_BYTES };
}

/** Whether YAML shows signs of anchors or of very deep nesting. */
export function looksExplosive(text: string): boolean {
  return /&(?<![^\s[,]&)\w|\n {199}|(?:- +){100}|(?:[[{][^[\]{}]*){100}/.test(text);
}

/** The nominal size of a value, apart from its text. */
const BYTES_PER_VALUE = 32;

export interface Extent {
  readonly bytes: number;
  /** Levels of maps and lists: 0 for a scalar. */
  readonly depth: number;
}

/** The size of a value with its aliases written out. `known` keeps that linear where parts are shared. */
export function extentOf(value: unknown, known: Map<object, Extent>): Extent {
  if (typeof value !== 'object' || value === null) {
    return { bytes: BYTES_PER_VALUE + (typeof value === 'string' ? value.length : 0), depth: 0 };
  }
  const seen = known.get(value);
  if (seen) return seen;
  let bytes = BYTES_PER_VALUE;
  let depth = 0;
  if (!Array.isArray(value)) for (const key of Object.keys(value)) bytes += key.length;
  for (const child of Object.values(value)) {
    const extent = extentOf(child, known);
    bytes += extent.bytes;
    depth = Math.max(depth, extent.depth);
  }
  const extent = { bytes, depth: depth + 1 };
  known.set(value, extent);
  return extent;
}
