import { InputError } from '../model/errors.js';
import type { Place } from '../model/object.js';
import { heapBytes } from './heap.js';

export const MIB = 1024 * 1024;

/** What all the sources of one input may hold together. */
export interface InputLimits {
  readonly bytes: number;
  readonly objects: number;
  /** Keys and values. */
  readonly nodes: number;
  /** What to do about an input that is over a limit. */
  readonly remedy: string;
}

export const MANIFEST_LIMITS: InputLimits = {
  bytes: 64 * MIB,
  objects: 20_000,
  nodes: 5_000_000,
  remedy: 'split it over several runs',
};
export const DUMP_LIMITS: InputLimits = {
  bytes: 1024 * MIB,
  objects: 200_000,
  nodes: 100_000_000,
  remedy: 'dump fewer namespaces or kinds',
};
export const RULE_LIMITS: InputLimits = {
  bytes: 4 * MIB,
  objects: 20_000,
  nodes: 1_000_000,
  remedy: 'keep only the rules in it',
};

/** The bytes that the next source may hold, and the limits that they are left from. */
export interface Allowance {
  readonly bytesLeft: number;
  readonly limits: InputLimits;
}

// These limits are for what is parsed at once: a document, or an item of a long list.
export const MAX_DEPTH = 200;
export const MAX_DOCUMENT_BYTES = 64 * MIB;
/** An object with more keys and values is larger than the API server can store. */
export const MAX_DOCUMENT_NODES = 1_000_000;
/** js-yaml builds a string from pieces that each take memory, and starts one at every line break and escape. */
export const MAX_STRING_PIECES = 2_000_000;

/** The input is too large as a whole, so even a lenient reading stops instead of skipping one document. */
export class TooLargeError extends InputError {}

const grouped = (amount: number): string => String(amount).replace(/\B(?=(\d{3})+$)/g, ',');

export function tooManyBytes(file: string, { bytes, remedy }: InputLimits): TooLargeError {
  return new TooLargeError(`${file}: the input is larger than ${grouped(bytes / MIB)} MiB; ${remedy}`);
}

export function tooManyObjects(place: Place, { objects, remedy }: InputLimits): TooLargeError {
  return new TooLargeError(`the input holds more than ${grouped(objects)} objects; ${remedy}`, place);
}

export function tooManyNodes(place: Place, { nodes, remedy }: InputLimits): TooLargeError {
  return new TooLargeError(`the input holds more than ${grouped(nodes)} keys and values; ${remedy}`, place);
}

export function tooManyBytesInDocument(place: Place): TooLargeError {
  const message = `this document is larger than ${MAX_DOCUMENT_BYTES / MIB} MiB; split it, or lay its list out as kubectl does`;
  return new TooLargeError(message, place);
}

export function tooManyNodesInDocument(place: Place, limit: number): TooLargeError {
  return new TooLargeError(`this document holds more than ${grouped(limit)} keys and values; split it`, place);
}

export function tooManyStringPieces(place: Place): TooLargeError {
  const message = `this document holds more than ${grouped(MAX_STRING_PIECES)} line breaks, backslashes and single quotes; split it`;
  return new TooLargeError(message, place);
}

export function tooMuchMemory(place: Place | undefined, { remedy }: Pick<InputLimits, 'remedy'>): TooLargeError {
  const heap = `Node's heap of ${grouped(Math.round(heapBytes() / MIB))} MiB`;
  const message = `the input is too large for ${heap}; ${remedy}, or raise --max-old-space-size in NODE_OPTIONS`;
  return new TooLargeError(message, place);
}

export function tooDeep(place: Place): InputError {
  return new InputError(`values are nested more than ${MAX_DEPTH} levels deep; flatten them`, place);
}

export function tooManyAliases(place: Place): TooLargeError {
  return new TooLargeError('YAML aliases expand to too much data; use fewer, or nest them less', place);
}

/** The bytes that each value counts for, besides its text. */
const BYTES_PER_VALUE = 32;

export interface ExpandedSize {
  readonly bytes: number;
  /** Levels of maps and lists: 0 for a scalar. */
  readonly depth: number;
}

/** The size of a value with its aliases written out. The cache `known` makes a shared part cost only one visit. */
export function expandedSizeOf(value: unknown, known: Map<object, ExpandedSize>): ExpandedSize {
  if (typeof value !== 'object' || value === null) {
    return { bytes: BYTES_PER_VALUE + (typeof value === 'string' ? value.length : 0), depth: 0 };
  }
  const cached = known.get(value);
  if (cached) return cached;
  let bytes = BYTES_PER_VALUE;
  let depth = 0;
  if (!Array.isArray(value)) for (const key of Object.keys(value)) bytes += key.length;
  for (const child of Object.values(value)) {
    const childSize = expandedSizeOf(child, known);
    bytes += childSize.bytes;
    depth = Math.max(depth, childSize.depth);
  }
  const size = { bytes, depth: depth + 1 };
  known.set(value, size);
  return size;
}
