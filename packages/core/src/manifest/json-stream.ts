import { InputError } from '../model/errors.js';
import { parseJson } from '../model/json.js';
import { MAX_DEPTH, MAX_OBJECTS, tooDeep, tooManyObjects } from './limits.js';
import { type Chunk, countLineBreaks, type JsonOutline, lineAt } from './source.js';

/** Yields the values of a JSON stream. Returns false, having yielded nothing, if the text is to be read as YAML. */
export function* splitJson(text: string, file: string): Generator<Chunk, boolean> {
  if (!/^\s*(?:\{\s*["}]|\[\s*[{\]])/.test(text)) return false;
  let start = skipSpace(text, 0);
  let line = lineAt(text, start);
  for (let isFirst = true; start < text.length; isFirst = false) {
    if (!opens(text[start])) {
      const message = 'a stream of JSON objects can hold nothing else; remove this, or put "---" between all of them';
      throw new InputError(message, { file, line });
    }
    const { end, json } = outline(text, start, file, line);
    const next = skipSpace(text, end);
    if (isFirst && next < text.length && !opens(text[next])) return false;
    yield { file, line, text: text.slice(start, end), json };
    line += countLineBreaks(text, start, next);
    start = next;
  }
  return true;
}

function opens(character: string | undefined): boolean {
  return character === '{' || character === '[';
}

function skipSpace(text: string, from: number): number {
  const content = /\S/g;
  content.lastIndex = from;
  return content.exec(text)?.index ?? text.length;
}

/** Matches brackets to find where a value ends. Whether it is valid is for the parser to say. */
function outline(text: string, start: number, file: string, firstLine: number): { end: number; json: JsonOutline } {
  const itemLines: number[] = [];
  let itemDepth = text[start] === '[' ? 2 : 0;
  let [line, depth, keyCount, commas, at] = [firstLine, 0, 0, 0, start];
  do {
    const character = text[at];
    if (character === '"') {
      if (depth === 1 && text[start] === '{') itemDepth = text.startsWith('"items"', at) ? 3 : 0;
      at = closingQuote(text, at);
    } else if (character === '\n') line++;
    else if (character === ':') keyCount++;
    else if (character === '}' || character === ']') depth--;
    else if (character === '{' || character === '[') {
      if (++depth > MAX_DEPTH) throw tooDeep({ file, line });
      if (character === '{' && depth === itemDepth) itemLines.push(line);
    } else if (character === ',' && depth === itemDepth - 1 && ++commas >= MAX_OBJECTS) {
      throw tooManyObjects({ file, line });
    }
  } while (++at < text.length && depth > 0);
  return { end: Math.min(at, text.length), json: { itemLines, keyCount } };
}

function closingQuote(text: string, opening: number): number {
  for (let at = text.indexOf('"', opening + 1); at >= 0; at = text.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (text[at - 1 - backslashes] === '\\') backslashes++;
    if (backslashes % 2 === 0) return at;
  }
  return text.length;
}

/**
 * The value of plain JSON, or `undefined` for anything that calls for a message. That is left to the YAML parser,
 * which knows lines, and which kubectl too falls back on.
 */
export function parsePlainJson(text: string, { keyCount }: JsonOutline): unknown {
  try {
    const value = parseJson(text);
    return countKeys(value) === keyCount ? value : undefined;
  } catch {
    return undefined;
  }
}

/** Short of the outline's count after a repeated key, and NaN if a number is out of range. */
function countKeys(value: unknown): number {
  if (typeof value === 'bigint') return BigInt.asIntN(64, value) === value ? 0 : Number.NaN;
  if (typeof value !== 'object' || value === null) return 0;
  const children = Array.isArray(value) ? value : Object.values(value);
  let count = Array.isArray(value) ? 0 : children.length;
  for (const child of children) count += child === Infinity || child === -Infinity ? Number.NaN : countKeys(child);
  return count;
}
