import { readFileSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { isManifestName, listFiles } from './files.js';
import { expandGlob, matchesName } from './glob.js';
import { parseDocuments } from './parse.js';
import type { ReadOptions } from './read.js';

/** Where `readManifests` would look. */
interface ManifestInputs {
  readonly files: readonly string[];
  /** The folders in which a new file would be read too. */
  readonly folders: readonly InputFolder[];
}

export interface InputFolder {
  readonly path: string;
  readonly recursive: boolean;
  reads(name: string): boolean;
}

/** From kustomize's api/konfig/general.go. */
const KUSTOMIZATION_NAMES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];

/** This never throws, because `readManifests` reports what is wrong with the input. */
export async function manifestInputs({
  files = [],
  recursive = false,
  kustomize,
}: ReadOptions): Promise<ManifestInputs> {
  const names = files.filter((name) => name !== '-');
  const paths = names.flatMap((name) => [name, ...emptyOnError(() => expandGlob(name))]);
  const listed = await Promise.all([...new Set(paths)].map((path) => listFiles(path, { recursive }).catch(() => [])));
  const patternFolders = names.flatMap((name) =>
    emptyOnError(() => expandGlob(dirname(name))).map((path) => ({
      path,
      recursive: false,
      reads: (each: string) => matchesName(basename(name), each),
    })),
  );
  return {
    files: [...paths, ...listed.flat(), ...(kustomize ? kustomizationFiles(kustomize, new Set()) : [])],
    folders: [...paths.filter(isFolder).map((path) => ({ path, recursive, reads: isManifestName })), ...patternFolders],
  };
}

/** Any string in a kustomization that names a local file is taken for an input, whichever field holds it. */
function kustomizationFiles(folder: string, visited: Set<string>): readonly string[] {
  if (visited.has(resolve(folder))) return [];
  visited.add(resolve(folder));
  return KUSTOMIZATION_NAMES.map((name) => join(folder, name)).flatMap((file) => [
    file,
    ...emptyOnError(() => stringsIn(readFileSync(file), file))
      // A generator's file may be written as KEY=PATH.
      .flatMap((text) => [text, text.slice(text.indexOf('=') + 1)])
      .map((text) => resolve(folder, text))
      .flatMap((path) =>
        emptyOnError(() => (statSync(path).isDirectory() ? kustomizationFiles(path, visited) : [path])),
      ),
  ]);
}

function stringsIn(content: Buffer, file: string): readonly string[] {
  const leavesOf = (value: unknown): readonly string[] =>
    typeof value === 'string' ? [value] : Object.values(value ?? {}).flatMap(leavesOf);
  try {
    return parseDocuments(content, file).flatMap(({ value }) => leavesOf(value));
  } catch {
    // The run will fail on this kustomization, but its report must still not overwrite a manifest that is named here.
    return content.toString().split(/[\s"',[\]]+/);
  }
}

function isFolder(path: string): boolean {
  return emptyOnError(() => [statSync(path)]).some((stats) => stats.isDirectory());
}

function emptyOnError<T>(find: () => readonly T[]): readonly T[] {
  try {
    return find();
  } catch {
    return [];
  }
}
