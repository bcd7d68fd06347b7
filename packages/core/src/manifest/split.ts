import { InputError } from '../model/errors.js';
import { afterByteOrderMark, afterIndent, afterSpace, DASH, HASH, hasAt, lineEnd, SPACE } from './bytes.js';
import { splitJson } from './json-stream.js';
import { type InputLimits, tooManyObjects } from './limits.js';
import type { ItemRange, RawDocument } from './source.js';

/** Cuts a source into documents without parsing them, as kubectl does. Empty ones are left out. */
export function* splitDocuments(bytes: Buffer, file: string, limits: InputLimits): Generator<RawDocument> {
  const start = afterSpace(bytes, 0);
  if (/^<(?:!doctype html|html)/i.test(bytes.toString('utf8', start, start + 20))) {
    throw new InputError('this is a web page, not a manifest; use the address of the raw file', { file, line: 1 });
  }
  const isJson = yield* splitJson(bytes, file, limits);
  if (!isJson) yield* splitYaml(bytes, file, limits);
}

function* splitYaml(bytes: Buffer, file: string, limits: InputLimits): Generator<RawDocument> {
  // Files joined with `cat` keep their byte order marks.
  let start = afterByteOrderMark(bytes, 0);
  let firstLine = 1;
  let hasContent = false;
  const documentUntil = (end: number): RawDocument => {
    const document = { file, line: firstLine, bytes: bytes.subarray(start, end) };
    return { ...document, items: itemsIn(document, limits) };
  };
  for (let at = 0, line = 1; at < bytes.length; line++) {
    const end = lineEnd(bytes, at);
    if (hasAt(bytes, at, '---')) {
      if (hasContent) yield documentUntil(at);
      if (isContent(bytes, afterSpace(bytes, at + 3, end), end)) {
        const message =
          'only a comment may follow "---"; start a new line, or indent this one if it belongs to a value';
        throw new InputError(message, { file, line });
      }
      start = afterByteOrderMark(bytes, end + 1);
      firstLine = line + 1;
      hasContent = false;
    } else hasContent ||= isContent(bytes, afterIndent(bytes, Math.max(at, start)), end);
    at = end + 1;
  }
  if (hasContent) yield documentUntil(bytes.length);
}

function isContent(bytes: Buffer, at: number, endOfLine: number): boolean {
  return at < endOfLine && bytes[at] !== HASH;
}

/** Finds the entries that begin with a dash, either under a top-level `items:` or at the top level. */
function itemsIn(
  { file, line: firstLine, bytes }: Omit<RawDocument, 'items'>,
  limits: InputLimits,
): readonly ItemRange[] {
  const starts: Omit<ItemRange, 'end'>[] = [];
  let isInList = true;
  let dashIndent: number | undefined;
  let at = 0;
  for (let line = firstLine, end = 0; at < bytes.length; at = end + 1, line++) {
    end = lineEnd(bytes, at);
    const first = afterIndent(bytes, at);
    if (!isContent(bytes, first, end)) continue;
    const isDash = bytes[first] === DASH && (bytes[first + 1] ?? 0) <= SPACE;
    if (isInList && isDash && first - at === (dashIndent ?? first - at)) {
      dashIndent = first - at;
      starts.push({ start: at, line });
      if (starts.length > limits.objects) throw tooManyObjects({ file, line }, limits);
    } else if (dashIndent === undefined) {
      isInList = hasAt(bytes, at, 'items:') && !isContent(bytes, afterIndent(bytes, at + 'items:'.length), end);
    } else if (first - at <= dashIndent) break;
  }
  return starts.map(({ start, line }, index) => ({
    start,
    line,
    end: starts[index + 1]?.start ?? Math.min(at, bytes.length),
  }));
}
