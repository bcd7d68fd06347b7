import { InputError } from '../model/errors.js';
import type { Manifest } from '../model/manifest.js';
import { Budget } from './budget.js';
import { decodeSource } from './decode.js';
import { objectsInDump, withoutLogs } from './dump.js';
import {
  DUMP_LIMITS,
  type InputLimits,
  MANIFEST_LIMITS,
  MIB,
  TooLargeError,
  tooManyBytes,
  tooManyObjects,
} from './limits.js';
import { unwrapList } from './lists.js';
import { parseRawDocument } from './long-list.js';
import { type Document, type ManifestSource, type RawDocument, type Warn, withoutPlace } from './source.js';
import { splitDocuments } from './split.js';
import { toObject, withDistinctHookNames } from './validate.js';

/** `ReadOptions` describes these. */
export interface ParseOptions {
  readonly onWarning?: (message: string) => void;
  readonly lenient?: boolean;
}

const MAX_WARNINGS = 100;
const LARGE_DUMP_BYTES = 8 * MIB;

export function limitsFor({ lenient }: ParseOptions): InputLimits {
  return lenient ? DUMP_LIMITS : MANIFEST_LIMITS;
}

/** The objects in YAML or JSON, read as kubectl reads them. `file` is only a name for places and messages. */
export function parseManifests(input: Uint8Array | string, file: string, options: ParseOptions = {}): Manifest[] {
  return parseSources([{ file, content: input }], options);
}

/** The documents that are not empty, as plain values. `lineOf` can find the lines of their fields. */
export function parseDocuments(
  input: Uint8Array | string,
  file: string,
  { onWarning, limits = MANIFEST_LIMITS }: Pick<ParseOptions, 'onWarning'> & { readonly limits?: InputLimits } = {},
): Document[] {
  const warn = limitedWarn(onWarning);
  const budget = new Budget(limits);
  return splitSources([{ file, content: input }], limits, {}, warn)
    .map((raw) => parseRawDocument(raw, budget, warn))
    .filter(({ value }) => value !== null)
    .map(({ value, place }) => ({ value, place }));
}

/** Parses several files as one input, under one set of limits. */
export function parseSources(sources: readonly ManifestSource[], options: ParseOptions): Manifest[] {
  const warn = limitedWarn(options.onWarning);
  const limits = limitsFor(options);
  const rawDocuments = splitSources(sources, limits, options, warn);
  const isLarge = rawDocuments.reduce((sum, { bytes }) => sum + bytes.length, 0) > LARGE_DUMP_BYTES;
  const budget = new Budget(limits, isLarge && options.lenient);
  const manifests: Manifest[] = [];
  for (const raw of rawDocuments) {
    skipIfInvalid(options, warn, () => {
      const document = parseRawDocument(raw, budget, warn);
      if (document.value === null) return;
      const found = options.lenient
        ? objectsInDump(document, warn)
        : unwrapList(document).map(({ value, place }) => ({ object: toObject(value, place), place }));
      if (manifests.length + found.length > limits.objects) throw tooManyObjects(document.place, limits);
      for (const manifest of found) manifests.push(manifest);
    });
  }
  return options.lenient ? manifests : withDistinctHookNames(manifests);
}

/** Splits everything before anything is parsed, since that is enough to refuse most input that is too large. */
function splitSources(
  sources: readonly ManifestSource[],
  limits: InputLimits,
  options: ParseOptions,
  warn: Warn,
): RawDocument[] {
  const rawDocuments: RawDocument[] = [];
  let size = 0;
  let objects = 0;
  for (const source of sources) {
    size += Buffer.byteLength(source.content);
    if (size > limits.bytes) throw tooManyBytes(source.file, limits);
    skipIfInvalid(options, warn, () => {
      const bytes = decodeSource(source, warn);
      for (const raw of splitDocuments(options.lenient ? withoutLogs(bytes) : bytes, source.file, limits)) {
        objects += Math.max(1, raw.items.length);
        if (objects > limits.objects) throw tooManyObjects({ file: raw.file, line: raw.line }, limits);
        rawDocuments.push(raw);
      }
    });
  }
  return rawDocuments;
}

/** Runs `read`. In a lenient reading, an error in one file or document becomes a warning. */
function skipIfInvalid({ lenient }: ParseOptions, warn: Warn, read: () => void): void {
  try {
    read();
  } catch (error) {
    if (!lenient || !(error instanceof InputError) || error instanceof TooLargeError || !error.place) throw error;
    warn(`skipped: ${withoutPlace(error)}`, error.place);
  }
}

/** Returns a `Warn` that drops repeated warnings, and all after the first hundred. */
function limitedWarn(onWarning: ParseOptions['onWarning']): Warn {
  const seen = new Set<string>();
  return (message, { file, line }) => {
    const warning = `${file}:${line}: ${message}`;
    if (seen.size > MAX_WARNINGS || seen.has(warning)) return;
    seen.add(warning);
    onWarning?.(seen.size > MAX_WARNINGS ? `${file}:${line}: more warnings follow and are not shown` : warning);
  };
}
