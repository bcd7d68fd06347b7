import { createReadStream, existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { InputError } from '../model/errors.js';
import { type Allowance, tooManyBytes } from './limits.js';
import { readStream } from './read-stream.js';

export interface ListFilesOptions {
  readonly recursive?: boolean;
  /** Called for a path that is not read although it may hold manifests. */
  readonly onSkip?: (path: string, why: string) => void;
}

const EXTENSION = /\.(?:json|ya?ml)$/;

const REASONS: Readonly<Record<string, string>> = {
  ENOENT: 'no such file or directory',
  ENOTDIR: 'no such file or directory',
  EACCES: 'permission denied',
  EPERM: 'permission denied',
  EISDIR: 'it is a directory',
  ELOOP: 'its symbolic links form a loop',
};

export function isManifestName(name: string): boolean {
  return EXTENSION.test(name);
}

/** The files that a path, directory or pattern stands for, in kubectl's order. */
export async function listFiles(path: string, options: ListFilesOptions): Promise<string[]> {
  try {
    // A name that exists is never a pattern.
    const isPattern = /[*?[]/.test(path) && !existsSync(path);
    const paths = isPattern ? (await import('./glob.js')).expandGlob(path) : [path];
    if (paths.length === 0) throw new InputError(`${path}: no file has this name or matches it as a pattern`);
    return paths.flatMap((each) => (statSync(each).isDirectory() ? listDirectory(each, options) : [each]));
  } catch (error) {
    throw toInputError(error, path);
  }
}

// This is synchronous, since a round trip to the thread pool costs more than reading a small file.
function listDirectory(directory: string, options: ListFilesOptions): string[] {
  const entries = readdirSync(directory, { withFileTypes: true });
  entries.sort((a, b) => Buffer.compare(Buffer.from(a.name), Buffer.from(b.name)));
  return entries.flatMap((entry) => {
    const path = join(directory, entry.name);
    if (entry.isDirectory()) return options.recursive ? listDirectory(path, options) : [];
    if (entry.isSymbolicLink() && existsSync(path) && statSync(path).isDirectory()) {
      if (options.recursive) options.onSkip?.(path, 'it is a link to a directory; pass it with -f');
      return [];
    }
    if (EXTENSION.test(entry.name)) return [path];
    if (EXTENSION.test(entry.name.toLowerCase())) {
      options.onSkip?.(path, 'its extension is not in lower case; rename it, or pass it with -f');
    }
    return [];
  });
}

export async function readFile(
  path: string,
  allowance: Allowance,
  signal: AbortSignal | undefined,
): Promise<Uint8Array> {
  try {
    const stats = statSync(path);
    // A pipe, such as <(helm template), has no size and may take its time.
    if (!stats.isFile()) return await readStream(createReadStream(path), path, allowance, signal);
    if (stats.size > allowance.bytesLeft) throw tooManyBytes(path, allowance.limits);
    return readFileSync(path);
  } catch (error) {
    throw toInputError(error, path);
  }
}

function toInputError(error: unknown, path: string): unknown {
  if (!(error instanceof Error) || !('syscall' in error)) return error;
  const { code = '', path: failed = path } = error as NodeJS.ErrnoException;
  return new InputError(`cannot read ${failed}: ${REASONS[code] ?? code}`);
}
