import type { Cause, DiffReport, HistoryReport, MigrationReport, ObjectReport, Report } from '@rollout-await/core';
import { detailsOf } from '../output/object-text.js';
import { type PreflightEntry, preflightEntriesOf } from '../output/preflight-text.js';
import type { SharedCause } from '../output/shared-causes.js';
import { styleFor } from '../output/style.js';
import type { Where } from '../output/where.js';

/** What a command ends with. */
export type FinalDocument = (Report | DiffReport | MigrationReport | HistoryReport) & Partial<Where>;

/** Files have no colour, whatever the terminal has. */
export const FILE_STYLE = styleFor({}, {});

export function isDiff(document: FinalDocument): document is DiffReport {
  return 'command' in document && document.command === 'diff';
}

export function verdictsIn(document: FinalDocument): readonly ObjectReport[] {
  return 'command' in document ? [] : document.objects;
}

export function findingsIn(document: FinalDocument): readonly PreflightEntry[] {
  const objects = isDiff(document) ? [...document.objects, ...(document.hooks ?? [])] : verdictsIn(document);
  return preflightEntriesOf(objects, document.problems);
}

export function rollbackIn(document: FinalDocument): Report | undefined {
  return 'command' in document ? undefined : document.rollback;
}

/** The message for the command of `run`, if that command failed. */
export function commandFailureIn(document: FinalDocument): string | undefined {
  const { message, advice } = ('run' in document && document.run) || {};
  return message && [message, advice].filter(Boolean).join('. ');
}

/** An object that was still progressing when another one ended the run is `unfinished`, and has not failed. */
export function resultOf(
  { state, reason, causes }: ObjectReport,
  document: FinalDocument,
): 'passed' | 'failed' | 'unfinished' {
  const { outcome } = document;
  if (state === 'ready' || state === 'unverified' || outcome === 'ready') return 'passed';
  if (state === 'failed' || (state === 'suspended' && outcome === 'failed')) return 'failed';
  if (causes.length > 0 && commandFailureIn(document)) return 'failed';
  return (outcome === 'timeout' || outcome === 'pending') && reason !== 'NotWritten' ? 'failed' : 'unfinished';
}

/**
 * The causes as text for a file or an annotation, which more people see than the job's log. Without `withLogs`, it
 * leaves out log lines, the probe and the container's command.
 */
export function diagnosisOf(
  object: ObjectReport,
  withLogs: boolean,
  shared: ReadonlyMap<Cause, SharedCause> = new Map(),
): string {
  const causes = object.causes.map((cause) =>
    withLogs || shared.has(cause) ? cause : { ...cause, logs: [], probe: undefined, commandLine: undefined },
  );
  return detailsOf({ ...object, causes }, shared, { style: FILE_STYLE, isPublic: true })
    .map((lines) => lines.join('\n'))
    .join('\n\n');
}
