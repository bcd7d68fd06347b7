import { InputError, type Manifest, type ReadOptions, readManifests, type Selection } from '@rollout-await/core';
import { warn } from '../output/notice.js';
import type { Io } from '../process.js';
import { spareMemory } from '../spare-memory.js';
import { text, texts, toggle, type Values } from './flag.js';

export const FILE_FLAGS = {
  filename: texts('FILE|DIR|URL|-', 'Manifests; repeatable', { alias: 'f', isPath: true }),
  recursive: toggle('Read directories recursively', { alias: 'R' }),
  kustomize: text('DIR', 'Build a kustomization', { alias: 'k', isPath: true }),
  selector: text('SELECTOR', 'Only objects with these labels', { alias: 'l' }),
};

export const TARGET_FLAGS = {
  ...FILE_FLAGS,
  all: toggle('Every object of the types, or every workload'),
  'all-namespaces': toggle('The same, in all namespaces', { alias: 'A' }),
};

export const RELEASE_TARGET_FLAGS = { ...TARGET_FLAGS, release: text('NAME', "A release's objects") };

/** `undefined` if no file was named. */
export async function manifestsFrom(
  flags: Values<typeof FILE_FLAGS>,
  io: Io,
  more?: ReadOptions,
): Promise<readonly Manifest[] | undefined> {
  const { filename: files, recursive, kustomize } = flags;
  if (!files && !kustomize) return undefined;
  const manifests = await readManifests({
    files,
    recursive,
    kustomize,
    signal: io.signal,
    onWarning: (message) => warn(io, message),
    ...more,
  });
  // Every object of a saved dump stays in use, so more garbage collection would only cost time.
  if (!more?.lenient) spareMemory(manifests.length);
  return manifests;
}

export async function selectionFrom(
  resources: readonly string[],
  flags: Values<typeof RELEASE_TARGET_FLAGS>,
  io: Io,
): Promise<Selection> {
  const { selector, all, 'all-namespaces': allNamespaces, release } = flags;
  return { resources, selector, all, allNamespaces, release, manifests: await manifestsFrom(flags, io) };
}

/** The manifests for a command that takes nothing but files. */
export async function requiredManifests(
  [operand]: readonly string[],
  flags: Values<typeof FILE_FLAGS>,
  io: Io,
): Promise<readonly Manifest[]> {
  if (operand !== undefined)
    throw new InputError(`unexpected "${operand}". Name each file with -f, or a kustomization with -k.`);
  const manifests = await manifestsFrom(flags, io);
  if (!manifests)
    throw new InputError('name the manifests with -f FILE, -f DIR, -f - or -k DIR, or a chart with --chart');
  return manifests;
}
