import { InputError } from '../model/errors.js';
import type { Manifest } from '../model/manifest.js';
import { decode } from './decode.js';
import { parseChunk } from './document.js';
import { salvage, withoutLogs } from './dump.js';
import {
  looksExplosive,
  MAX_BYTES,
  MAX_OBJECTS,
  newAliasBudget,
  TooLargeError,
  tooManyBytes,
  tooManyObjects,
} from './limits.js';
import { unwrap } from './lists.js';
import type { Chunk, Document, Source, Warn } from './source.js';
import { countObjects, splitDocuments } from './split.js';
import { toObject } from './validate.js';

export interface ParseOptions {
  /** Gets each warning, which begins with its file and line. */
  readonly onWarning?: (message: string) => void;
  /** For cluster dumps: skip what is not an object, and read bare arrays and untyped lists. Default: false. */
  readonly lenient?: boolean;
}

const MAX_WARNINGS = 100;
const SLOW_INPUT_BYTES = 8 * 1024 * 1024;

/** The objects in YAML or JSON, read as kubectl reads them. `file` is only a name for places and messages. */
export function parseManifests(input: Uint8Array | string, file: string, options: ParseOptions = {}): Manifest[] {
  return parseSources([{ file, content: input }], options);
}

/** The documents that are not empty, as plain values. `lineOf` finds their fields too. */
export function parseDocuments(
  input: Uint8Array | string,
  file: string,
  { onWarning }: Pick<ParseOptions, 'onWarning'> = {},
): Document[] {
  const warn = toWarn(onWarning);
  const budget = newAliasBudget();
  return splitSources([{ file, content: input }], { onWarning }, warn)
    .map((chunk) => parseChunk(chunk, budget, warn))
    .filter(({ value }) => value !== null)
    .map(({ value, place }) => ({ value, place }));
}

/** Several files as one input, under one set of limits. */
export function parseSources(sources: readonly Source[], options: ParseOptions): Manifest[] {
  const warn = toWarn(options.onWarning);
  const budget = newAliasBudget();
  const manifests: Manifest[] = [];
  for (const chunk of splitSources(sources, options, warn)) {
    attempt(options, warn, () => {
      const document = parseChunk(chunk, budget, warn);
      if (document.value === null) return;
      const found = options.lenient
        ? salvage(document, warn)
        : unwrap(document).map(({ value, place }) => ({ object: toObject(value, place), place }));
      if (manifests.length + found.length > MAX_OBJECTS) throw tooManyObjects(document.place);
      manifests.push(...found);
    });
  }
  return manifests;
}

/** Splits everything before anything is parsed, since that is enough to refuse most input that is too large. */
function splitSources(sources: readonly Source[], options: ParseOptions, warn: Warn): Chunk[] {
  const chunks: Chunk[] = [];
  let bytes = 0;
  let objects = 0;
  for (const source of sources) {
    bytes += Buffer.byteLength(source.content);
    if (bytes > MAX_BYTES) throw tooManyBytes(source.file);
    attempt(options, warn, () => {
      const text = decode(source, warn);
      for (const chunk of splitDocuments(options.lenient ? withoutLogs(text) : text, source.file)) {
        objects += countObjects(chunk);
        if (objects > MAX_OBJECTS) throw tooManyObjects({ file: chunk.file, line: chunk.line });
        chunks.push(chunk);
      }
    });
  }
  if (bytes > SLOW_INPUT_BYTES && chunks.length > 1) tryRiskiest(chunks, options);
  return chunks;
}

/** Keeps a bomb at the end of a long input from being refused only after all the rest is parsed. */
function tryRiskiest(chunks: readonly Chunk[], options: ParseOptions): void {
  const budget = newAliasBudget();
  const quiet = (): void => {};
  for (const chunk of chunks) {
    if (!chunk.json && looksExplosive(chunk.text)) attempt(options, quiet, () => parseChunk(chunk, budget, quiet));
  }
}

function attempt({ lenient }: ParseOptions, warn: Warn, read: () => void): void {
  try {
    read();
  } catch (error) {
    if (!lenient || !(error instanceof InputError) || error instanceof TooLargeError || !error.place) throw error;
    const { file, line } = error.place;
    warn(`skipped: ${error.message.slice(`${file}:${line}: `.length)}`, error.place);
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
