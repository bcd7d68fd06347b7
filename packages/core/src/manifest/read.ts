import { resolve } from 'node:path';
import * as v from 'valibot';
import { InputError } from '../model/errors.js';
import type { Manifest } from '../model/manifest.js';
import {
  callback,
  type Infer,
  optionalBoolean,
  optionalSignal,
  optionalString,
  optionalStrings,
  validateOptions,
} from '../model/validation.js';
import { type ListFilesOptions, listFiles, readFile } from './files.js';
import { type Allowance, TooLargeError } from './limits.js';
import { limitsFor, parseSources } from './parse.js';
import { readStream } from './read-stream.js';
import { type ManifestSource, STDIN_NAME } from './source.js';

const ReadOptionsSchema = v.strictObject({
  /** Files, directories, patterns, URLs, or `-` for standard input. */
  files: optionalStrings,
  /** Read subdirectories too. Default: false. */
  recursive: optionalBoolean,
  /** A directory to render with `kubectl kustomize`, or else `kustomize build`. */
  kustomize: optionalString,
  /** What `-` reads. Default: the standard input of this process. */
  stdin: v.optional(
    v.custom<AsyncIterable<Uint8Array>>((value) => Symbol.asyncIterator in Object(value), 'must be a stream'),
  ),
  signal: optionalSignal,
  /** Gets each warning, which begins with its file and line. */
  onWarning: v.optional(callback<(message: string) => void>()),
  /** For cluster dumps: skip what is not an object, and read bare arrays and untyped lists. Default: false. */
  lenient: optionalBoolean,
});

export interface ReadOptions extends Infer<typeof ReadOptionsSchema> {}

/** The sources that each argument of `-f` or `-k` stands for. */
type SourcesByArgument = ReadonlyMap<string, readonly ManifestSource[]>;

const URL_SCHEME = /^https?:\/\//i;

/** The objects that `-f` or `-k` name, in order. Input that holds none is an `InputError`, never an empty list. */
export async function readManifests(options: ReadOptions): Promise<Manifest[]> {
  validateOptions('readManifests', ReadOptionsSchema, options);
  let skippedPath: string | undefined;
  const named = await readSources(options, (path, why) => {
    if (options.files?.some((name) => resolve(name) === resolve(path))) return;
    skippedPath ??= path;
    options.onWarning?.(`${path}: skipped, as ${why}`);
  });
  const sources = [...named.values()].flat();
  const manifests = parseSources(sources, options);
  const emptySource = emptySourceAmong(named, manifests);
  if (manifests.length > 0)
    return emptySource || skippedPath ? manifests.map((each) => ({ ...each, emptySource, skippedPath })) : manifests;
  if (sources.length === 0) {
    const remedy = options.recursive ? '' : '; add -R to read subdirectories';
    throw new InputError(`no .json, .yaml or .yml files to read in ${options.files?.join(', ')}${remedy}`);
  }
  const others = sources.length > 1 ? ` or the ${sources.length - 1} more that were read` : '';
  throw new InputError(`no objects in ${sources[0]?.file}${others}`);
}

/** A folder or pattern is empty only if all its files are, since a render often leaves some with only a comment. */
function emptySourceAmong(named: SourcesByArgument, manifests: readonly Manifest[]): string | undefined {
  const files = new Set(manifests.map(({ place }) => place?.file));
  const name = [...named.keys()].find((each) => !named.get(each)?.some(({ file }) => files.has(file)));
  if (name === '-') return STDIN_NAME;
  // A URL may hold credentials. The name of its source leaves them out.
  return name && URL_SCHEME.test(name) ? named.get(name)?.[0]?.file : name;
}

async function readSources(options: ReadOptions, onSkip: ListFilesOptions['onSkip']): Promise<SourcesByArgument> {
  const { files = [], kustomize, recursive, signal } = options;
  signal?.throwIfAborted();
  if (kustomize !== undefined) {
    if (files.length > 0) throw new InputError('-f and -k cannot be used together; give one of them');
    if (kustomize === '') throw new InputError('-k was given an empty name; is a variable unset?');
    const { buildKustomization } = await import('./kustomize.js');
    return new Map([[kustomize, [await buildKustomization(kustomize, options)]]]);
  }
  if (files.length === 0) throw new InputError('no manifests were named; pass -f FILE or -k DIR');
  if (files.includes('')) throw new InputError('-f was given an empty name; is a variable unset?');
  if (files.indexOf('-') !== files.lastIndexOf('-')) throw new InputError('-f - can be given only once');

  const named = new Map<string, ManifestSource[]>();
  const limits = limitsFor(options);
  let bytesLeft = limits.bytes;
  for (const name of files) {
    const sources = named.get(name) ?? [];
    named.set(name, sources);
    const paths = name === '-' || URL_SCHEME.test(name) ? [name] : await listFiles(name, { recursive, onSkip });
    for (const path of paths) {
      signal?.throwIfAborted();
      try {
        const source = await readSource(path, { bytesLeft, limits }, options);
        bytesLeft -= source.content.length;
        sources.push(source);
      } catch (error) {
        // One broken link should not spoil a whole bundle, but a path that the user typed has to work.
        if (!options.lenient || path === name || !(error instanceof InputError)) throw error;
        if (error instanceof TooLargeError) throw error;
        options.onWarning?.(`skipped: ${error.message}`);
      }
    }
  }
  return named;
}

async function readSource(path: string, allowance: Allowance, { stdin, signal }: ReadOptions): Promise<ManifestSource> {
  if (URL_SCHEME.test(path)) return (await import('./download.js')).download(path, { allowance, signal });
  if (path !== '-') return { file: path, content: await readFile(path, allowance, signal) };
  return { file: STDIN_NAME, content: await readStream(stdin ?? process.stdin, STDIN_NAME, allowance, signal) };
}
