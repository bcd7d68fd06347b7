import { InputError } from '../model/errors.js';
import { splitJson } from './json-stream.js';
import { type Chunk, countLineBreaks } from './source.js';

/** Cuts text into documents without parsing them, as kubectl does. Empty ones are left out. */
export function* splitDocuments(text: string, file: string): Generator<Chunk> {
  if (/^\s*<(?:!doctype html|html)/i.test(text)) {
    throw new InputError('this is a web page, not a manifest; use the address of the raw file', { file, line: 1 });
  }
  if (!(yield* splitJson(text, file))) yield* splitYaml(text, file);
}

function* splitYaml(text: string, file: string): Generator<Chunk> {
  const separators = /(?<![^\n])---([^\n]*)\n?/g;
  let start = 0;
  let line = 1;
  for (;;) {
    const separator = separators.exec(text);
    const end = separator?.index ?? text.length;
    // Files joined with `cat` keep their byte order marks.
    if (text[start] === '\uFEFF') start++;
    if (start < end && hasContent(text.slice(start, end))) yield { file, line, text: text.slice(start, end) };
    if (!separator) return;
    line += countLineBreaks(text, start, end);
    const rest = separator[1]?.trim();
    if (rest && !rest.startsWith('#')) {
      const message = 'only a comment may follow "---"; start a new line, or indent this one if it belongs to a value';
      throw new InputError(message, { file, line });
    }
    start = separators.lastIndex;
    line++;
  }
}

function hasContent(text: string): boolean {
  return /(?<![^\n])[ \t]*[^ \t\n#]/.test(text);
}

/** How many objects a document holds, as far as its layout shows, so that too many are refused before parsing. */
export function countObjects({ text, json }: Chunk): number {
  if (json) return Math.max(1, json.itemLines.length);
  const key = /^items: *$/m.exec(text);
  if (!key) return 1;
  const body = text.slice(key.index + key[0].length);
  const end = body.search(/\n[^\s#-]/);
  const items = end < 0 ? body : body.slice(0, end);
  const indent = /\n( *)-\s/.exec(items)?.[1];
  if (indent === undefined) return 1;
  const dash = `\n${indent}-`;
  let count = 0;
  for (let at = items.indexOf(dash); at >= 0; at = items.indexOf(dash, at + 1)) count++;
  return count;
}
