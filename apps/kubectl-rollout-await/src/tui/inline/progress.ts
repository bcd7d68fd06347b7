import type { AppliedEvent, DeletedEvent, ObjectReport, RunEvent } from '@rollout-await/core';
import { type Countdown, keyOf } from '@rollout-await/core/internal';
import { changeText } from '../../output/wording.js';

export interface ProgressRow {
  readonly object: ObjectReport;
  readonly countdown?: Partial<Countdown>;
  /** When the object finished or failed. */
  readonly endedMs?: number | undefined;
}

export interface Progress {
  /** In the order of their first appearance. */
  readonly rows: ReadonlyMap<string, ProgressRow>;
  /** Why there is no contact, while there is none. */
  readonly outage?: string | undefined;
  /** Why the run is rolling back. Once this is set, the rows are those of the rollback. */
  readonly rollback?: string | undefined;
}

export const NO_PROGRESS: Progress = { rows: new Map() };

export function isFinished({ state }: ObjectReport): boolean {
  return state === 'ready' || state === 'unverified';
}

/** Takes a frame's worth of events at once, since a large set sends thousands. */
export function advance(before: Progress, events: readonly RunEvent[]): Progress {
  const rows = new Map(before.rows);
  let { outage, rollback } = before;
  for (const event of events) {
    if (event.kind === 'Connection') outage = event.state === 'lost' ? event.message : undefined;
    if (event.kind === 'RollingBack') {
      rollback = event.message;
      rows.clear();
    }
    if (event.kind === 'Deleted') rows.set(keyOf(event.object), deletedRow(event));
    if (event.kind === 'Removed') rows.delete(keyOf(event.object));
    if (event.kind === 'Applied' && !rows.has(keyOf(event.object))) rows.set(keyOf(event.object), appliedRow(event));
    if (event.kind === 'Status') {
      const { object, graceEndsMs, deadlineMs, elapsedMs } = event;
      const hasEnded = isFinished(object) || object.state === 'failed';
      const endedMs = hasEnded ? (rows.get(keyOf(object))?.endedMs ?? elapsedMs) : undefined;
      rows.set(keyOf(object), { object, countdown: { graceEndsMs, deadlineMs }, endedMs });
    }
  }
  return { rows, outage, rollback };
}

function appliedRow({ object }: AppliedEvent): ProgressRow {
  return { object: { ...object, state: 'progressing', reason: 'Written', message: changeText(object), causes: [] } };
}

function deletedRow({ object, elapsedMs }: DeletedEvent): ProgressRow {
  return {
    object: { ...object, deleted: true, state: 'ready', reason: 'Gone', message: 'deleted', causes: [] },
    endedMs: elapsedMs,
  };
}
