import { InputError } from '../model/errors.js';
import { parseJson } from '../model/json.js';
import type { Place } from '../model/object.js';
import {
  afterSpace,
  BACKSLASH,
  CLOSE_BRACE,
  CLOSE_BRACKET,
  COLON,
  COMMA,
  countOf,
  hasAt,
  LINE_FEED,
  lineAt,
  OPEN_BRACE,
  OPEN_BRACKET,
  QUOTE,
  SPACE,
} from './bytes.js';
import { type InputLimits, MAX_DEPTH, tooDeep, tooManyObjects } from './limits.js';
import type { ItemRange, JsonCounts, RawDocument } from './source.js';

/** Yields the values of a JSON stream. Returns false, having yielded nothing, if the source is to be read as YAML. */
export function* splitJson(bytes: Buffer, file: string, limits: InputLimits): Generator<RawDocument, boolean> {
  let start = afterSpace(bytes, 0);
  const opening = String.fromCharCode(bytes[start] ?? 0, bytes[afterSpace(bytes, start + 1)] ?? 0);
  if (!['{"', '{}', '[{', '[]'].includes(opening)) return false;
  let line = lineAt(bytes, start);
  for (let isFirst = true; start < bytes.length; isFirst = false) {
    if (!opens(bytes[start])) {
      const message = 'a stream of JSON objects can hold nothing else; remove this, or put "---" between all of them';
      throw new InputError(message, { file, line });
    }
    const raw = scanJson(bytes.subarray(start), { file, line }, limits);
    const next = afterSpace(bytes, start + raw.bytes.length);
    if (isFirst && next < bytes.length && !opens(bytes[next])) return false;
    yield raw;
    if (next < bytes.length) line += countOf(LINE_FEED, bytes, start, next);
    start = next;
  }
  return true;
}

function opens(byte: number | undefined): boolean {
  return byte === OPEN_BRACE || byte === OPEN_BRACKET;
}

/**
 * Matches brackets to find where the first value ends, and counts its parts. It does not check that the JSON is valid.
 */
export function scanJson(bytes: Buffer, place: Place, limits: InputLimits): RawDocument {
  const { file } = place;
  const items: ItemRange[] = [];
  let item = { start: 0, line: 0, keys: 0, nodes: 0 };
  // The depth at which the entries of the list open: 2 in a bare array, 3 under "items", and 0 elsewhere.
  let itemDepth = bytes[0] === OPEN_BRACKET ? 2 : 0;
  let { line } = place;
  let depth = 0;
  let keys = 0;
  let nodes = 1;
  let commas = 0;
  let previous = 0;
  let at = 0;
  do {
    const byte = bytes[at] ?? 0;
    if (byte === LINE_FEED) line++;
    if (byte <= SPACE) continue;
    const closes = byte === CLOSE_BRACE || byte === CLOSE_BRACKET;
    if (byte === COMMA || byte === COLON || (opens(previous) && !closes)) nodes++;
    previous = byte;
    if (byte === QUOTE) {
      if (depth === 1 && bytes[0] === OPEN_BRACE) itemDepth = hasAt(bytes, at, '"items"') ? 3 : 0;
      at = closingQuote(bytes, at);
    } else if (byte === COLON) keys++;
    else if (opens(byte)) {
      if (++depth > MAX_DEPTH) throw tooDeep({ file, line });
      if (depth === itemDepth) item = { start: at, line, keys, nodes };
    } else if (closes) {
      if (depth-- !== itemDepth || byte !== CLOSE_BRACE) continue;
      const json = { keys: keys - item.keys, nodes: nodes - item.nodes + 1 };
      items.push({ start: item.start, end: at + 1, line: item.line, json });
      if (items.length > limits.objects) throw tooManyObjects({ file, line }, limits);
    } else if (byte === COMMA && depth === itemDepth - 1 && ++commas >= limits.objects) {
      throw tooManyObjects({ file, line }, limits);
    }
  } while (++at < bytes.length && depth > 0);
  return { ...place, bytes: bytes.subarray(0, at), items, json: { keys, nodes } };
}

function closingQuote(bytes: Buffer, opening: number): number {
  let at = opening + 1;
  while (at < bytes.length && bytes[at] !== QUOTE) at += bytes[at] === BACKSLASH ? 2 : 1;
  return at;
}

/**
 * Parses JSON. Returns `undefined` if the text is not JSON or needs a warning. The caller then uses the YAML parser, as
 * kubectl does, and that parser can name the line.
 */
export function parsePlainJson(text: string, { keys }: JsonCounts): unknown {
  try {
    const value = parseJson(text);
    return countKeys(value) === keys ? value : undefined;
  } catch {
    return undefined;
  }
}

/** The count is lower than `scanJson`'s if a key was repeated, and NaN if a number is out of range. */
function countKeys(value: unknown): number {
  if (typeof value === 'bigint') return BigInt.asIntN(64, value) === value ? 0 : Number.NaN;
  if (typeof value !== 'object' || value === null) return 0;
  const children = Array.isArray(value) ? value : Object.values(value);
  let count = Array.isArray(value) ? 0 : children.length;
  for (const child of children) count += child === Infinity || child === -Infinity ? Number.NaN : countKeys(child);
  return count;
}
