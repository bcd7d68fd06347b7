import * as v from 'valibot';
import { isHeapFull } from '../../manifest/heap.js';
import { tooMuchMemory } from '../../manifest/limits.js';
import { InputError } from '../../model/errors.js';
import { parseJson, valueAt } from '../../model/json.js';
import type { Place } from '../../model/object.js';
import type { Report } from '../../model/report.js';
import { assertValid, type SchemaViolation } from '../../model/validation.js';
import type { Input, Tick } from '../engine/source.js';
import {
  FORMAT_VERSION,
  FormatSchema,
  type Header,
  HeaderSchema,
  isKnownInput,
  ReportSchema,
  TickSchema,
} from './line-schemas.js';
import { MEMORY_REMEDY } from './lines.js';
import { inputUpgradeFor, upgradeSettings } from './upgrade.js';

/** A recording that has been checked. Its ticks are not kept, since a long one would not fit in memory. */
export interface Recording {
  readonly file: string;
  readonly header: Header;
  readonly report: Report | undefined;
  /** The first line that is not JSON, if any. What follows it is left out. */
  readonly brokenAt: number | undefined;
  readonly durationMs: number;
  /** The ID of each need that got an answer in the run, and whether a read of it ever succeeded. */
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

/** `lines` is read once now, and again by each replay. */
export async function readRecording(lines: Lines, file: string): Promise<Recording> {
  let header: Header | undefined;
  let report: Report | undefined;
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
  if (!header) throw notARecordingError(file);
  return { file, header, report, brokenAt, durationMs, answered, ticks };
}

async function* entriesOf(lines: Lines, file: string): AsyncGenerator<Entry, void> {
  let line = 0;
  let unchecked = 0;
  /** It is set once the header has been read. */
  let upgradeInput: ((input: Input) => Input) | undefined;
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
    const value = parseLine(text);
    if (!upgradeInput) {
      yield { type: 'header', header: parseHeader(value, file) };
      upgradeInput = inputUpgradeFor(value);
      continue;
    }
    const entry = parseEntry(value, place, upgradeInput);
    yield entry;
    if (entry.type !== 'tick') return;
  }
}

/** `undefined` if the line is not JSON. */
function parseLine(text: string): unknown {
  try {
    // `trim` also takes off the byte order mark that an editor may have added.
    return parseJson(text.trim());
  } catch {
    return undefined;
  }
}

function parseHeader(value: unknown, file: string): Header {
  const place = { file, line: 1 };
  if (!v.is(FormatSchema, value)) throw notARecordingError(file);
  if (value.version > FORMAT_VERSION) {
    throw new InputError(
      `the recording is in format ${value.version}, and this release reads up to format ${FORMAT_VERSION}. Upgrade kubectl-rollout-await to replay it.`,
      place,
    );
  }
  const header: unknown = { ...value, settings: upgradeSettings(valueAt(value, 'settings')) };
  assertValid(HeaderSchema, header, (violation) => damagedLineError(violation, place));
  return header;
}

/** A line that was cut short is never JSON. One that is JSON but does not fit its schema was damaged in another way. */
function parseEntry(value: unknown, place: Place, upgradeInput: (input: Input) => Input): Entry {
  const { line } = place;
  const toError = (violation: SchemaViolation): InputError => damagedLineError(violation, place);
  if (value === undefined) return { type: 'broken', line };
  if (valueAt(value, 'kind') === 'Report') {
    assertValid(ReportSchema, value, toError);
    return { type: 'report', report: value };
  }
  assertValid(TickSchema, value, toError);
  return { type: 'tick', line, tick: { ...value, inputs: value.inputs.filter(isKnownInput).map(upgradeInput) } };
}

function notARecordingError(file: string): InputError {
  return new InputError('this is not a recording. Make one with --record FILE.', { file, line: 1 });
}

function damagedLineError({ field, problem }: SchemaViolation, place: Place): InputError {
  const remedy = place.line > 1 ? 'Use another copy, or replay only the lines before this one.' : 'Use another copy.';
  return new InputError(`the recording is damaged: ${field || 'this line'} ${problem}. ${remedy}`, place);
}
