import { isMap } from '../model/json.js';
import { parsePlainJson } from './json-stream.js';
import type { AliasBudget } from './limits.js';
import { rememberOrigin } from './locate.js';
import { type Chunk, countLineBreaks, type Document, type Warn } from './source.js';
import { parseYaml } from './yaml.js';

export interface ParsedChunk extends Document {
  readonly chunk: Chunk;
  /** The line of an entry of the top-level list, or of the top-level `items`. */
  readonly itemLine: (index: number) => number | undefined;
}

export function parseChunk(chunk: Chunk, budget: AliasBudget, warn: Warn): ParsedChunk {
  const { value, line, itemLine } = asJson(chunk) ?? asYaml(chunk, budget, warn);
  const place = { file: chunk.file, line };
  rememberOrigin(place, { chunk, path: [] });
  return { value, place, chunk, itemLine };
}

type Content = Pick<ParsedChunk, 'value' | 'itemLine'> & { readonly line: number };

function asJson({ text, json, line }: Chunk): Content | undefined {
  const value = json && parsePlainJson(text, json);
  if (!json || value === undefined) return undefined;
  const items = itemsOf(value);
  const isAligned = items?.length === json.itemLines.length;
  return { value, line, itemLine: (index) => (isAligned ? json.itemLines[index] : undefined) };
}

function asYaml(chunk: Chunk, budget: AliasBudget, warn: Warn): Content {
  const odd = chunk.text.search(/[\u0085\u2028\u2029]/);
  if (odd >= 0) {
    const message = 'a Unicode line separator is kept as text, though kubectl breaks the line; escape or remove it';
    warn(message, { file: chunk.file, line: chunk.line + countLineBreaks(chunk.text, 0, odd) });
  }
  // Two levels reach the items, and a third does when the whole document is in braces.
  const { value, line, lines } = parseYaml(chunk, { warn, budget, lineDepth: 3 });
  return { value, line, itemLine: (index) => lines.get(itemsOf(value) ?? [])?.get(index) };
}

function itemsOf(value: unknown): readonly unknown[] | undefined {
  const items = isMap(value) ? value.items : value;
  return Array.isArray(items) ? items : undefined;
}
