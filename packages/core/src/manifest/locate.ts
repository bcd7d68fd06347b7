import { InputError } from '../model/errors.js';
import type { Manifest } from '../model/manifest.js';
import type { Place } from '../model/object.js';
import { Budget } from './budget.js';
import { MANIFEST_LIMITS, MIB } from './limits.js';
import type { FieldPath, RawDocument } from './source.js';
import { parseYaml, type YamlDocument } from './yaml.js';

/** Where a value came from: its document, and its path in that document. */
interface Origin {
  readonly raw: RawDocument;
  readonly path: FieldPath;
}

/** Line numbers take several times the memory of the values, so in a larger document a field gets its object's line. */
const MAX_LOCATED = { bytes: 4 * MIB, nodes: 300_000 };

// Keyed by the place, which outlives the copies that are made of a manifest and its object.
const origins = new WeakMap<Place, Origin>();
/** Holds only the last document that `lineOf` parsed, since the calls for one document come together. */
let lastParsed = new WeakMap<RawDocument, YamlDocument | undefined>();

/** Makes a place from which `lineOf` can find the lines of fields. */
export function placeWithOrigin(line: number, origin: Origin): Place {
  const place = { file: origin.raw.file, line };
  origins.set(place, origin);
  return place;
}

/**
 * The line of a field, or of its nearest ancestor that is written out, in a manifest or a parsed document.
 * The document is parsed again on the first call, so reading pays nothing for this.
 */
export function lineOf({ place }: Pick<Manifest, 'place'>, path: FieldPath): number | undefined {
  const origin = place && origins.get(place);
  if (!place || !origin) return place?.line;
  if (!lastParsed.has(origin.raw)) lastParsed = new WeakMap([[origin.raw, reparse(origin.raw)]]);
  const document = lastParsed.get(origin.raw);
  if (!document) return place.line;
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

function reparse({ file, line, bytes }: RawDocument): YamlDocument | undefined {
  if (bytes.length > MAX_LOCATED.bytes) return undefined;
  try {
    const limits = { budget: new Budget(MANIFEST_LIMITS), maxNodes: MAX_LOCATED.nodes };
    return parseYaml({ file, line, text: bytes.toString() }, { ...limits, warn: () => {}, linesOf: 'all' });
  } catch (error) {
    // Some valid JSON is not valid YAML, such as a line break before a colon.
    if (error instanceof InputError) return undefined;
    throw error;
  }
}
