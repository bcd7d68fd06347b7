import { isHeapFull } from '../../manifest/heap.js';
import { tooMuchMemory } from '../../manifest/limits.js';
import { InputError } from '../../model/errors.js';
import { isMap, parseJson } from '../../model/json.js';
import type { Place } from '../../model/object.js';
import type { Report } from '../../model/report.js';
import type { Shape } from '../../model/shape.js';
import type { Settings } from '../engine/options.js';
import type { Tick } from '../engine/source.js';
import { HEADER, REPORT, TICK } from './line-shapes.js';
import { MEMORY_REMEDY } from './lines.js';

export const FORMAT = 'rollout-await-recording';
export const FORMAT_VERSION = 1;

/** The first line. Each later one is a tick, and the last of a run that ended is its report. */
export interface Header {
  readonly format: typeof FORMAT;
  readonly version: number;
  readonly context?: string | undefined;
  /** Absent for all namespaces. */
  readonly namespace?: string | undefined;
  readonly settings: Settings;
}

/** A recording that has been checked. Its ticks are not kept, since a long one would not fit in memory. */
export interface Recording {
  readonly file: string;
  readonly header: Header;
  readonly report: Report | undefined;
  /** The first line that is not JSON, if any. What follows it is left out. */
  readonly brokenAt: number | undefined;
  readonly durationMs: number;
  /** The needs that the run had an answer to, and whether it ever read them. */
  readonly answered: ReadonlyMap<string, boolean>;
  /** Reads the ticks again. */
  ticks(): AsyncGenerator<TickLine, void>;
}

export interface TickLine {
  readonly line: number;
  readonly tick: Tick;
}

type Entry =
  | ({ readonly type: 'tick' } & TickLine)
  | { readonly type: 'header'; readonly header: Header }
  | { readonly type: 'report'; readonly report: Report }
  | { readonly type: 'broken'; readonly line: number };

type Lines = AsyncIterable<string> | Iterable<string>;

/** A watch that records a tick each second takes three weeks to reach it. */
const MAX_LINES = 2_000_000;
/** The heap is looked at after so many characters. */
const HEAP_CHECK_LENGTH = 256 * 1024;

/** `lines` is gone through once now, and again by each replay. */
export async function readRecording(lines: Lines, file: string): Promise<Recording> {
  let [header, report]: [Header?, Report?] = [];
  let brokenAt: number | undefined;
  let durationMs = 0;
  const answered = new Map<string, boolean>();
  for await (const entry of entriesOf(lines, file)) {
    if (entry.type === 'header') header = entry.header;
    else if (entry.type === 'report') report = entry.report;
    else if (entry.type === 'broken') brokenAt = entry.line;
    else {
      durationMs = entry.tick.elapsedMs;
      for (const input of entry.tick.inputs) {
        if (input.type !== 'coverage') continue;
        for (const need of input.needs) answered.set(need, answered.get(need) || input.coverage === 'read');
      }
    }
  }
  async function* ticks(): AsyncGenerator<TickLine, void> {
    for await (const entry of entriesOf(lines, file)) if (entry.type === 'tick') yield entry;
  }
  return { file, header: header ?? headerFrom(undefined, file), report, brokenAt, durationMs, answered, ticks };
}

async function* entriesOf(lines: Lines, file: string): AsyncGenerator<Entry, void> {
  let [line, unchecked, hasHeader] = [0, 0, false];
  for await (const text of lines) {
    const place = { file, line: ++line };
    if (line > MAX_LINES)
      throw new InputError('a recording may hold 2,000,000 lines. Replay only those before this one.', place);
    unchecked += text.length;
    if (unchecked > HEAP_CHECK_LENGTH) {
      if (isHeapFull()) throw tooMuchMemory(place, MEMORY_REMEDY);
      unchecked = 0;
    }
    if (text.trim() === '') continue;
    const value = parsed(text);
    const entry: Entry = hasHeader ? entryFrom(value, place) : { type: 'header', header: headerFrom(value, file) };
    hasHeader = true;
    yield entry;
    if (entry.type === 'report' || entry.type === 'broken') return;
  }
}

/** A line that was cut short is never JSON, so one that is JSON of another shape was damaged in some other way. */
function entryFrom(value: unknown, place: Place): Entry {
  const { line } = place;
  if (value === undefined) return { type: 'broken', line };
  if (isMap(value) && value.kind === 'Report') return { type: 'report', report: checked<Report>(value, REPORT, place) };
  return { type: 'tick', line, tick: checked<Tick>(value, TICK, place) };
}

function checked<Value>(value: unknown, shape: Shape, place: Place): Value {
  const mismatch = shape(value);
  if (!mismatch) return value as Value;
  const fault = `${mismatch.path.slice(1) || 'this line'} must be ${mismatch.expected}`;
  const remedy = place.line > 1 ? 'Use another copy, or replay only the lines before this one.' : 'Use another copy.';
  throw new InputError(`the recording is damaged: ${fault}. ${remedy}`, place);
}

function parsed(text: string): unknown {
  try {
    // `trim` also takes off the byte order mark that an editor may have added.
    return parseJson(text.trim());
  } catch {
    return undefined;
  }
}

function headerFrom(value: unknown, file: string): Header {
  const place = { file, line: 1 };
  if (!isMap(value) || value.format !== FORMAT || typeof value.version !== 'number')
    throw new InputError('this is not a recording. Make one with --record FILE.', place);
  if (value.version > FORMAT_VERSION) {
    throw new InputError(
      `the recording is in format ${value.version}, and this release reads up to format ${FORMAT_VERSION}. Upgrade kubectl-rollout-await to replay it.`,
      place,
    );
  }
  if (!isMap(value.settings)) throw new InputError("the recording's first line has lost its settings", place);
  return checked<Header>(value, HEADER, place);
}
