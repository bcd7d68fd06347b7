import { InputError } from '../model/errors.js';
import { isMap } from '../model/json.js';
import type { Budget } from './budget.js';
import { afterIndent, afterSpace, COMMA, countOf, LINE_FEED } from './bytes.js';
import { itemsOf, type ParsedDocument, parseWhole } from './document.js';
import { scanJson } from './json-stream.js';
import { MIB, TooLargeError } from './limits.js';
import { placeWithOrigin } from './locate.js';
import { type Document, type ItemRange, type RawDocument, type Warn, withoutPlace } from './source.js';

const LONG_LIST_BYTES = MIB;
const PLACEHOLDER = 'the items were here';

/** Parses a document. A long list is parsed item by item, which takes a fraction of the memory. */
export function parseRawDocument(raw: RawDocument, budget: Budget, warn: Warn): ParsedDocument {
  if (raw.bytes.length < LONG_LIST_BYTES) return parseWhole(raw, budget, warn);
  const { nodesLeft, aliasBytesLeft } = budget;
  const retryWhole = (): ParsedDocument => {
    budget.nodesLeft = nodesLeft;
    budget.aliasBytesLeft = aliasBytesLeft;
    return parseWhole(raw, budget, warn);
  };
  let document: ParsedDocument | undefined;
  try {
    document = parseByItem(raw, budget, warn);
  } catch (error) {
    if (!(error instanceof InputError) || error instanceof TooLargeError) throw error;
    // An item may make sense only in its list, as with an alias of an anchor in another.
    try {
      return retryWhole();
    } catch (errorOfWhole) {
      throw errorOfWhole instanceof TooLargeError ? unreadableItem(error) : errorOfWhole;
    }
  }
  return document ?? retryWhole();
}

/** Skipping so large a list would leave out most of a dump, so the error stops even a lenient reading. */
function unreadableItem(error: InputError): TooLargeError {
  const note = 'a list this large is read item by item, each as a document';
  return new TooLargeError(`${withoutPlace(error)} (${note})`, error.place);
}

/** Returns `undefined` if what looked like the document's list is something else, such as the lines of a string. */
function parseByItem(raw: RawDocument, budget: Budget, warn: Warn): ParsedDocument | undefined {
  if (raw.json && !hasOnlyCommasBetween(raw)) return undefined;
  const frame = parseWithoutItems(raw, budget, warn);
  const placeholders = itemsOf(frame?.value);
  if (!frame || placeholders?.length !== 1 || placeholders[0] !== PLACEHOLDER) return undefined;
  const entries = raw.items.map((range) => parseItem(raw, range, budget, warn));
  const items = entries.map(({ value }) => value);
  return {
    value: isMap(frame.value) ? { ...frame.value, items } : items,
    place: frame.place,
    placeOfItem: (index) => entries[index]?.place ?? frame.place,
  };
}

function hasOnlyCommasBetween({ bytes, items }: RawDocument): boolean {
  return items.slice(1).every(({ start }, index) => {
    const comma = afterSpace(bytes, items[index]?.end ?? 0);
    return bytes[comma] === COMMA && afterSpace(bytes, comma + 1) === start;
  });
}

/** Parses the document with one placeholder in the place of all its items. */
function parseWithoutItems(raw: RawDocument, budget: Budget, warn: Warn): Document | undefined {
  const { file, bytes, items, json } = raw;
  const first = items[0];
  const last = items.at(-1);
  if (!first || !last) return undefined;
  const head = bytes.subarray(0, json ? first.start : afterIndent(bytes, first.start));
  const placeholder = Buffer.from(json ? `"${PLACEHOLDER}"` : `- ${PLACEHOLDER}\n`);
  const frame = Buffer.concat([head, placeholder, bytes.subarray(last.end)]);
  // The line numbers start late by the lines that were taken out. An error after the items, as in a file that is cut
  // short, then has the right line.
  const skipped =
    last.line - first.line + countOf(LINE_FEED, bytes, last.start, last.end) - countOf(LINE_FEED, placeholder);
  const lineInFile = (line: number): number => (line - skipped <= first.line ? line - skipped : line);
  const start = { file, line: raw.line + skipped };
  const { value, place } = parseWhole(
    json ? scanJson(frame, start, budget.limits) : { ...start, bytes: frame, items: [] },
    budget,
    (message, { line }) => warn(message, { file, line: lineInFile(line) }),
  );
  return { value, place: placeWithOrigin(lineInFile(place.line), { raw, path: [] }) };
}

function parseItem({ file, bytes: all }: RawDocument, range: ItemRange, budget: Budget, warn: Warn): Document {
  const { start, end, line, json } = range;
  const bytes = all.subarray(start, end);
  // In a dump, a long item may be a list itself.
  const isLongJson = json && bytes.length >= LONG_LIST_BYTES;
  const raw = isLongJson ? scanJson(bytes, { file, line }, budget.limits) : { file, line, bytes, items: [], json };
  const { value, place, placeOfItem } = parseWhole(raw, budget, warn);
  // A YAML item includes its dash, so it is parsed as a list of one.
  return json ? { value, place } : { value: itemsOf(value)?.[0], place: placeOfItem(0) };
}
