import { InputError, type Manifest, type PreviewOptions } from '@rollout-await/core';
import { parseSelector } from '@rollout-await/core/internal';
import type { Io } from '../process.js';
import { text, texts, toggle, type Values } from './flag.js';
import { type FILE_FLAGS, manifestsFrom } from './targets.js';
import { CONCURRENCY } from './waiting.js';

export const OWNERSHIP_FLAGS = {
  'field-manager': text('NAME', 'Who owns the applied fields (rollout-await)'),
  from: texts('MANAGER', "Adopt this manager's fields too, such as helm"),
  concurrency: CONCURRENCY,
};

export const PREVIEW_FLAGS = {
  'force-conflicts': toggle('Take fields that other managers own'),
  ...OWNERSHIP_FLAGS,
  'show-secrets': toggle('Print Secret values'),
};

export function previewOptionsFrom(flags: Values<typeof PREVIEW_FLAGS>, { signal }: Io): PreviewOptions {
  return {
    fieldManager: flags['field-manager'],
    from: flags.from,
    concurrency: flags.concurrency,
    forceConflicts: flags['force-conflicts'],
    showSecrets: flags['show-secrets'],
    signal,
  };
}

/** The manifests for a command that takes nothing but files. */
export async function requiredManifests(
  [operand]: readonly string[],
  flags: Values<typeof FILE_FLAGS>,
  io: Io,
): Promise<readonly Manifest[]> {
  if (operand !== undefined)
    throw new InputError(`unexpected "${operand}". Name each file with -f, or a kustomization with -k.`);
  const matches = parseSelector(flags.selector ?? '');
  const manifests = (await manifestsFrom(flags, io))?.filter(({ object }) => matches(object.metadata.labels));
  if (!manifests) throw new InputError('name the manifests with -f FILE, -f DIR, -f - or -k DIR');
  if (manifests.length === 0) throw new InputError(`no object in the files matches ${flags.selector}`);
  return manifests;
}
