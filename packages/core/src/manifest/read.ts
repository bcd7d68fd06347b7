import { resolve } from 'node:path';
import { InputError } from '../model/errors.js';
import type { Manifest } from '../model/manifest.js';
import { checkOptions, type Names } from '../model/options.js';
import { collect } from './collect.js';
import { type ListOptions, listFiles, readFile } from './files.js';
import { type Allowance, TooLargeError } from './limits.js';
import { limitsFor, type ParseOptions, parseSources } from './parse.js';
import type { Source } from './source.js';

export interface ReadOptions extends ParseOptions {
  /** Files, directories, patterns, URLs, or `-` for standard input. */
  readonly files?: readonly string[];
  /** Read subdirectories too. Default: false. */
  readonly recursive?: boolean;
  /** A directory to render with `kubectl kustomize`, or else `kustomize build`. */
  readonly kustomize?: string;
  /** What `-` reads. Default: the standard input of this process. */
  readonly stdin?: AsyncIterable<Uint8Array>;
  readonly signal?: AbortSignal;
}

/** By what was given to `-f` or `-k`. */
type NamedSources = ReadonlyMap<string, readonly Source[]>;

const OPTIONS: Names<ReadOptions> = {
  files: 0,
  recursive: 0,
  kustomize: 0,
  stdin: 0,
  signal: 0,
  onWarning: 0,
  lenient: 0,
};
const URL_SCHEME = /^https?:\/\//i;

/** The objects that `-f` or `-k` name, in order. Input that holds none is an `InputError`, never an empty list. */
export async function readManifests(options: ReadOptions): Promise<Manifest[]> {
  checkOptions('readManifests', options, OPTIONS);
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
function emptySourceAmong(named: NamedSources, manifests: readonly Manifest[]): string | undefined {
  const files = new Set(manifests.map(({ place }) => place?.file));
  const [name] = [...named].find(([, sources]) => !sources.some(({ file }) => files.has(file))) ?? [];
  if (name === '-') return 'standard input';
  // A URL may hold credentials, which its source's name does not.
  return name && URL_SCHEME.test(name) ? named.get(name)?.[0]?.file : name;
}

async function readSources(options: ReadOptions, onSkip: ListOptions['onSkip']): Promise<NamedSources> {
  const { files = [], kustomize, recursive, signal } = options;
  signal?.throwIfAborted();
  if (kustomize !== undefined) {
    if (files.length > 0) throw new InputError('-f and -k cannot be used together; give one of them');
    if (kustomize === '') throw new InputError('-k was given an empty name; is a variable unset?');
    return new Map([[kustomize, [await (await import('./kustomize.js')).buildKustomization(kustomize, options)]]]);
  }
  if (files.length === 0) throw new InputError('no manifests were named; pass -f FILE or -k DIR');
  if (files.includes('')) throw new InputError('-f was given an empty name; is a variable unset?');
  if (files.indexOf('-') !== files.lastIndexOf('-')) throw new InputError('-f - can be given only once');

  const named = new Map<string, Source[]>();
  const limits = limitsFor(options);
  let bytesLeft = limits.bytes;
  for (const name of files) {
    const sources = named.get(name) ?? [];
    named.set(name, sources);
    for (const path of name === '-' || URL_SCHEME.test(name) ? [name] : await listFiles(name, { recursive, onSkip })) {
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

async function readSource(path: string, allowance: Allowance, { stdin, signal }: ReadOptions): Promise<Source> {
  if (URL_SCHEME.test(path)) return (await import('./download.js')).download(path, { allowance, signal });
  if (path !== '-') return { file: path, content: await readFile(path, allowance, signal) };
  return { file: '<stdin>', content: await collect(stdin ?? process.stdin, '<stdin>', allowance, signal) };
}
