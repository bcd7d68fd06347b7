import { InputError } from '../model/errors.js';
import { isMap } from '../model/json.js';
import type { Budget } from './budget.js';
import { afterIndent, afterSpace, COMMA, countOf, LINE_FEED } from './bytes.js';
import { itemsOf, type ParsedDocument, parseWhole } from './document.js';
import { outline } from './json-stream.js';
import { MIB, TooLargeError } from './limits.js';
import { placeWithOrigin } from './locate.js';
import { type Document, type ItemRange, type Span, type Warn, withoutPlace } from './source.js';

const LONG_BYTES = MIB;
const STAND_IN = 'the items were here';

/** Parses a document. A long list is parsed item by item, which takes a fraction of the memory. */
export function parseDocument(span: Span, budget: Budget, warn: Warn): ParsedDocument {
  if (span.bytes.length < LONG_BYTES) return parseWhole(span, budget, warn);
  const { nodesLeft, aliasBytesLeft } = budget;
  const retryWhole = (): ParsedDocument => {
    budget.nodesLeft = nodesLeft;
    budget.aliasBytesLeft = aliasBytesLeft;
    return parseWhole(span, budget, warn);
  };
  let document: ParsedDocument | undefined;
  try {
    document = parseByItem(span, budget, warn);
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

/** `undefined` if what the layout showed is not the document's list. */
function parseByItem(span: Span, budget: Budget, warn: Warn): ParsedDocument | undefined {
  if (span.json && !hasOnlyCommasBetween(span)) return undefined;
  const frame = parseFrame(span, budget, warn);
  const standIns = itemsOf(frame?.value);
  if (!frame || standIns?.length !== 1 || standIns[0] !== STAND_IN) return undefined;
  const entries = span.items.map((range) => parseItem(span, range, budget, warn));
  const items = entries.map(({ value }) => value);
  return {
    value: isMap(frame.value) ? { ...frame.value, items } : items,
    place: frame.place,
    placeOfItem: (index) => entries[index]?.place ?? frame.place,
  };
}

function hasOnlyCommasBetween({ bytes, items }: Span): boolean {
  return items.slice(1).every(({ start }, index) => {
    const comma = afterSpace(bytes, items[index]?.end ?? 0);
    return bytes[comma] === COMMA && afterSpace(bytes, comma + 1) === start;
  });
}

/** The document with one stand-in for all its items. */
function parseFrame(span: Span, budget: Budget, warn: Warn): Document | undefined {
  const { file, bytes, items, json } = span;
  const [first, last] = [items[0], items.at(-1)];
  if (!first || !last) return undefined;
  const head = bytes.subarray(0, json ? first.start : afterIndent(bytes, first.start));
  const standIn = Buffer.from(json ? `"${STAND_IN}"` : `- ${STAND_IN}\n`);
  const frame = Buffer.concat([head, standIn, bytes.subarray(last.end)]);
  // Counted so that the lines after the items are right, since that is where a file is cut short.
  const skipped =
    last.line - first.line + countOf(LINE_FEED, bytes, last.start, last.end) - countOf(LINE_FEED, standIn);
  const trueLine = (line: number): number => (line - skipped <= first.line ? line - skipped : line);
  const start = { file, line: span.line + skipped };
  const { value, place } = parseWhole(
    json ? outline(frame, start, budget.limits) : { ...start, bytes: frame, items: [] },
    budget,
    (message, { line }) => warn(message, { file, line: trueLine(line) }),
  );
  return { value, place: placeWithOrigin(trueLine(place.line), { span, path: [] }) };
}

function parseItem({ file, bytes: all }: Span, range: ItemRange, budget: Budget, warn: Warn): Document {
  const { start, end, line, json } = range;
  const bytes = all.subarray(start, end);
  // In a dump, a long item may be a list itself.
  const isLongJson = json && bytes.length >= LONG_BYTES;
  const span = isLongJson ? outline(bytes, { file, line }, budget.limits) : { file, line, bytes, items: [], json };
  const { value, place, placeOfItem } = parseWhole(span, budget, warn);
  // A YAML item has its dash, and so reads as a list of one.
  return json ? { value, place } : { value: itemsOf(value)?.[0], place: placeOfItem(0) };
}
