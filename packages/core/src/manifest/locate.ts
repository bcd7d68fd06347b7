import { InputError } from '../model/errors.js';
import type { Manifest } from '../model/manifest.js';
import type { Place } from '../model/object.js';
import { newAliasBudget } from './limits.js';
import type { Chunk, FieldPath } from './source.js';
import { parseYaml, type YamlDocument } from './yaml.js';

/** Where a value came from: its document, and its path in that document. */
export interface Origin {
  readonly chunk: Chunk;
  readonly path: FieldPath;
}

// Keyed by the place, which outlives the copies that are made of a manifest and its object.
const origins = new WeakMap<Place, Origin>();
const parsed = new WeakMap<Chunk, YamlDocument>();

export function rememberOrigin(place: Place, origin: Origin): void {
  origins.set(place, origin);
}

/**
 * The line of a field, or of its nearest ancestor that is written out, in a manifest or a parsed document.
 * The document is parsed again on the first call, so reading pays nothing for this.
 */
export function lineOf({ place }: Pick<Manifest, 'place'>, path: FieldPath): number | undefined {
  const origin = place && origins.get(place);
  const document = origin && reparse(origin.chunk);
  if (!place || !origin || !document) return place?.line;
  let { value } = document;
  let line = place.line;
  for (const [depth, step] of [...origin.path, ...path].entries()) {
    if (typeof value !== 'object' || value === null || !Object.hasOwn(value, step)) break;
    const written = document.lines.get(value)?.get(Array.isArray(value) ? Number(step) : String(step));
    if (depth >= origin.path.length) line = written ?? line;
    value = Reflect.get(value, step);
  }
  return line;
}

/** `lineOf` with the file, as `InputError` takes it. */
export function placeOf(manifest: Pick<Manifest, 'place'>, path: FieldPath): Place | undefined {
  return manifest.place && { file: manifest.place.file, line: lineOf(manifest, path) ?? manifest.place.line };
}

function reparse(chunk: Chunk): YamlDocument | undefined {
  try {
    const options = { warn: (): void => {}, budget: newAliasBudget(), lineDepth: Infinity };
    if (!parsed.has(chunk)) parsed.set(chunk, parseYaml(chunk, options));
    return parsed.get(chunk);
  } catch (error) {
    // A little valid JSON is not YAML, such as a line break before a colon.
    if (error instanceof InputError) return undefined;
    throw error;
  }
}
