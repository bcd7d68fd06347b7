import type { PreviewOptions } from '@rollout-await/core';
import type { Io } from '../process.js';
import { type CONNECTION_FLAGS, hintFlags } from './connection.js';
import { choice, text, texts, toggle, type Values } from './flag.js';
import { CONCURRENCY, SHOW_SECRETS, WAIVE } from './waiting.js';

export const OWNERSHIP_FLAGS = {
  'field-manager': text('NAME', 'Who owns the applied fields (rollout-await)'),
  from: texts('MANAGER', "Adopt this manager's fields too, e.g. helm"),
  concurrency: CONCURRENCY,
};

export const PREVIEW_FLAGS = {
  'force-conflicts': toggle('Take fields that other managers own'),
  ...OWNERSHIP_FLAGS,
  preflight: {
    ...choice(['safe', 'warn', 'strict', 'off'], 'What to refuse: safe, warn, strict, off (safe)'),
    placeholder: 'MODE',
  },
  'restart-on-config': toggle('=false: no restart for a ConfigMap or Secret'),
  'early-post-hooks': toggle('Start post hooks before the pods are ready'),
  'check-images': toggle('Ask the registries, with your Docker login'),
};

/** `diff` does not wait, so it takes these two flags of a wait separately. */
export const DIFF_FLAGS = { ...PREVIEW_FLAGS, waive: WAIVE, 'show-secrets': SHOW_SECRETS };

export function previewOptionsFrom(
  flags: Values<typeof DIFF_FLAGS & typeof CONNECTION_FLAGS> & { readonly selector?: string },
  { signal }: Io,
): PreviewOptions {
  return {
    fieldManager: flags['field-manager'],
    from: flags.from,
    concurrency: flags.concurrency,
    selector: flags.selector,
    forceConflicts: flags['force-conflicts'],
    showSecrets: flags['show-secrets'],
    preflight: flags.preflight,
    waive: flags.waive,
    restartOnConfig: flags['restart-on-config'],
    earlyPostHooks: flags['early-post-hooks'],
    checkImages: flags['check-images'],
    hintFlags: hintFlags(flags),
    signal,
  };
}
