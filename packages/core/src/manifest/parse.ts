import { InputError } from '../model/errors.js';
import type { Manifest } from '../model/manifest.js';
import { Budget } from './budget.js';
import { decode } from './decode.js';
import { salvage, withoutLogs } from './dump.js';
import {
  DUMP_LIMITS,
  type Limits,
  MANIFEST_LIMITS,
  MIB,
  TooLargeError,
  tooManyBytes,
  tooManyObjects,
} from './limits.js';
import { unwrap } from './lists.js';
import { parseDocument } from './long-list.js';
import { type Document, type Source, type Span, type Warn, withoutPlace } from './source.js';
import { splitDocuments } from './split.js';
import { toObject, withDistinctHookNames } from './validate.js';

export interface ParseOptions {
  /** Gets each warning, which begins with its file and line. */
  readonly onWarning?: (message: string) => void;
  /** For cluster dumps: skip what is not an object, and read bare arrays and untyped lists. Default: false. */
  readonly lenient?: boolean;
}

const MAX_WARNINGS = 100;
const LARGE_INPUT_BYTES = 8 * MIB;

export function limitsFor({ lenient }: ParseOptions): Limits {
  return lenient ? DUMP_LIMITS : MANIFEST_LIMITS;
}

/** The objects in YAML or JSON, read as kubectl reads them. `file` is only a name for places and messages. */
export function parseManifests(input: Uint8Array | string, file: string, options: ParseOptions = {}): Manifest[] {
  return parseSources([{ file, content: input }], options);
}

/** The documents that are not empty, as plain values. `lineOf` finds their fields too. */
export function parseDocuments(
  input: Uint8Array | string,
  file: string,
  { onWarning, limits = MANIFEST_LIMITS }: Pick<ParseOptions, 'onWarning'> & { readonly limits?: Limits } = {},
): Document[] {
  const warn = toWarn(onWarning);
  const budget = new Budget(limits);
  return splitSources([{ file, content: input }], limits, {}, warn)
    .map((span) => parseDocument(span, budget, warn))
    .filter(({ value }) => value !== null)
    .map(({ value, place }) => ({ value, place }));
}

/** Several files as one input, under one set of limits. */
export function parseSources(sources: readonly Source[], options: ParseOptions): Manifest[] {
  const warn = toWarn(options.onWarning);
  const limits = limitsFor(options);
  const spans = splitSources(sources, limits, options, warn);
  const isLarge = spans.reduce((sum, { bytes }) => sum + bytes.length, 0) > LARGE_INPUT_BYTES;
  const budget = new Budget(limits, isLarge && options.lenient);
  const manifests: Manifest[] = [];
  for (const span of spans) {
    attempt(options, warn, () => {
      const document = parseDocument(span, budget, warn);
      if (document.value === null) return;
      const found = options.lenient
        ? salvage(document, warn)
        : unwrap(document).map(({ value, place }) => ({ object: toObject(value, place), place }));
      if (manifests.length + found.length > limits.objects) throw tooManyObjects(document.place, limits);
      for (const manifest of found) manifests.push(manifest);
    });
  }
  return options.lenient ? manifests : withDistinctHookNames(manifests);
}

/** Splits everything before anything is parsed, since that is enough to refuse most input that is too large. */
function splitSources(sources: readonly Source[], limits: Limits, options: ParseOptions, warn: Warn): Span[] {
  const spans: Span[] = [];
  let size = 0;
  let objects = 0;
  for (const source of sources) {
    size += Buffer.byteLength(source.content);
    if (size > limits.bytes) throw tooManyBytes(source.file, limits);
    attempt(options, warn, () => {
      const bytes = decode(source, warn);
      for (const span of splitDocuments(options.lenient ? withoutLogs(bytes) : bytes, source.file, limits)) {
        objects += Math.max(1, span.items.length);
        if (objects > limits.objects) throw tooManyObjects({ file: span.file, line: span.line }, limits);
        spans.push(span);
      }
    });
  }
  return spans;
}

function attempt({ lenient }: ParseOptions, warn: Warn, read: () => void): void {
  try {
    read();
  } catch (error) {
    if (!lenient || !(error instanceof InputError) || error instanceof TooLargeError || !error.place) throw error;
    warn(`skipped: ${withoutPlace(error)}`, error.place);
  }
}

function toWarn(onWarning: ParseOptions['onWarning']): Warn {
  const seen = new Set<string>();
  return (message, { file, line }) => {
    const warning = `${file}:${line}: ${message}`;
    if (seen.size > MAX_WARNINGS || seen.has(warning)) return;
    seen.add(warning);
    onWarning?.(seen.size > MAX_WARNINGS ? `${file}:${line}: more warnings follow and are not shown` : warning);
  };
}
