import { isMap } from '../model/json.js';
import type { Place } from '../model/object.js';
import type { Budget } from './budget.js';
import { APOSTROPHE, BACKSLASH, LINE_FEED } from './bytes.js';
import { isHeapFull } from './heap.js';
import { parsePlainJson } from './json-stream.js';
import {
  MAX_DOCUMENT_BYTES,
  MAX_DOCUMENT_NODES,
  MAX_STRING_PIECES,
  MIB,
  tooManyBytesInDocument,
  tooManyNodes,
  tooManyNodesInDocument,
  tooManyStringPieces,
  tooMuchMemory,
} from './limits.js';
import { placeWithOrigin } from './locate.js';
import { countLineBreaks, type Document, type FieldPath, type RawDocument, type Warn } from './source.js';
import { parseYaml } from './yaml.js';

export interface ParsedDocument extends Document {
  /** The place of an entry of the top-level list, or of the top-level `items`. */
  readonly placeOfItem: (index: number) => Place;
}

interface Content {
  readonly value: unknown;
  readonly line: number;
  readonly itemLine: (index: number) => number | undefined;
}

/** The free heap that a document must find before it is parsed. This is enough for the worst shapes. */
const HEADROOM_PER_BYTE = 100;
const MAX_HEADROOM = 300 * MIB;

/** Parses a document in one call of the parser, unless it is over a limit. */
export function parseWhole(raw: RawDocument, budget: Budget, warn: Warn): ParsedDocument {
  const { file, bytes } = raw;
  const start = { file, line: raw.line };
  if (bytes.length > MAX_DOCUMENT_BYTES) throw tooManyBytesInDocument(start);
  // An input can keep to every limit and still not fit in a small heap. V8 would then end the process.
  if (isHeapFull(Math.min(HEADROOM_PER_BYTE * bytes.length, MAX_HEADROOM))) throw tooMuchMemory(start, budget.limits);
  const { value, line, itemLine } = parseAsJson(raw, budget) ?? parseAsYaml(raw, budget, warn);
  const placeAt = (at: number, path: FieldPath): Place =>
    budget.isLargeDump ? { file, line: at } : placeWithOrigin(at, { raw, path });
  const prefix = Array.isArray(value) ? [] : ['items'];
  return {
    value: budget.isLargeDump ? withSharedParts(value, budget) : value,
    place: placeAt(line, []),
    placeOfItem: (index) => placeAt(itemLine(index) ?? line, [...prefix, index]),
  };
}

function parseAsJson({ file, line, bytes, items, json }: RawDocument, budget: Budget): Content | undefined {
  if (!json) return undefined;
  if (json.nodes > MAX_DOCUMENT_NODES) throw tooManyNodesInDocument({ file, line }, MAX_DOCUMENT_NODES);
  if (json.nodes > budget.nodesLeft) throw tooManyNodes({ file, line }, budget.limits);
  const value = parsePlainJson(bytes.toString(), json);
  if (value === undefined) return undefined;
  budget.nodesLeft -= json.nodes;
  const hasRangeForEachItem = itemsOf(value)?.length === items.length;
  return { value, line, itemLine: (index) => (hasRangeForEachItem ? items[index]?.line : undefined) };
}

function parseAsYaml({ file, line: firstLine, bytes }: RawDocument, budget: Budget, warn: Warn): Content {
  if (countStringPieces(bytes) > MAX_STRING_PIECES) throw tooManyStringPieces({ file, line: firstLine });
  const text = bytes.toString();
  const separator = text.search(/[\u0085\u2028\u2029]/);
  if (separator >= 0) {
    const message = 'a Unicode line separator is kept as text, though kubectl breaks the line; escape or remove it';
    warn(message, { file, line: firstLine + countLineBreaks(text, 0, separator) });
  }
  const options = { warn, budget, maxNodes: MAX_DOCUMENT_NODES, linesOf: 'items' } as const;
  const { value, line, lines } = parseYaml({ file, line: firstLine, text }, options);
  const itemLines = lines.get(itemsOf(value) ?? []);
  // js-yaml's strings are chains of views into the text, and its lists have room to grow. A copy is far smaller.
  return { value: structuredClone(value), line, itemLine: (index) => itemLines?.get(index) };
}

function countStringPieces(bytes: Buffer): number {
  let pieces = 0;
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at];
    if (byte === LINE_FEED || byte === BACKSLASH || byte === APOSTROPHE) pieces++;
  }
  return pieces;
}

function withSharedParts(value: unknown, budget: Budget): unknown {
  const items = itemsOf(value)?.map((item) => budget.shareWithLastOfKind(item));
  if (!items) return budget.shareWithLastOfKind(value);
  return isMap(value) ? { ...value, items } : items;
}

export function itemsOf(value: unknown): readonly unknown[] | undefined {
  const items = isMap(value) ? value.items : value;
  return Array.isArray(items) ? items : undefined;
}
