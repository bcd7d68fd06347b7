import type { KeptObject, Report } from '@rollout-await/core';
import { count, formatDuration } from '@rollout-await/core/internal';
import { printable } from './printable.js';
import { nameOf } from './wording.js';

export function keptText(object: KeptObject, namespace: string | undefined): string {
  return `${nameOf(object, namespace)} is kept: ${printable(object.message)}`;
}

/** The release's state after the run. There is none if the run ended before it wrote the record. */
export function releaseText({ release, outcome, kept = [] }: Report): string | undefined {
  if (release?.revision === undefined) return undefined;
  const { name, action, revision, restores } = release;
  const subject = `release ${printable(name)}`;
  if (action === 'uninstall' && outcome !== 'ready') return `${subject} is not yet uninstalled`;
  if (action === 'uninstall')
    return `${subject} is uninstalled${kept.length > 0 ? `, except for ${count(kept.length, 'kept object')}` : ''}`;
  if (outcome !== 'ready') return `${subject}: revision ${revision} did not succeed`;
  return `${subject} is at revision ${revision}${restores ? `, a rollback to revision ${restores}` : ''}`;
}

/** The result of the rollback that `--rollback-on-failure` started. */
export function rollbackText({ outcome, release, durationMs }: Report): string {
  const to = release?.restores ? `revision ${release.restores}` : 'the state before this run';
  if (outcome === 'ready') return `rolled back to ${to} in ${formatDuration(durationMs)}`;
  return `the rollback to ${to} ${outcome === 'interrupted' ? 'was interrupted' : 'did not succeed either'}`;
}
