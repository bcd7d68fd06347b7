import type { FieldChange, Outage, RecentChange } from '@rollout-await/core';
import { formatDuration, headOf, labelOf, stringifyJson } from '@rollout-await/core/internal';
import { printable } from './printable.js';

export interface HistoryOptions {
  /** The present, in epoch milliseconds, where the report is of it. */
  readonly now?: number | undefined;
  /** For text that is published: only values that are known to hold no setting are shown. */
  readonly isPublic?: boolean | undefined;
}

const MAX_VALUE = 120;
const HOLDS_NO_SETTING =
  /\.(image|imagePullPolicy|serviceAccountName|priorityClassName|\w+Seconds|\w+Threshold|port)$|\.(resources|nodeSelector|valueFrom)\./;

/** `2026-03-01 14:02:11 UTC (5m3s ago)` */
function timeText(timestamp: string, now: number | undefined): string {
  const agoMs = now === undefined ? undefined : Math.max(0, Math.floor((now - Date.parse(timestamp)) / 1000) * 1000);
  return `${timestamp.replace('T', ' ').replace('Z', ' UTC')}${agoMs === undefined ? '' : ` (${formatDuration(agoMs)} ago)`}`;
}

export function outageText({ since, failingSince, extent }: Outage, now?: number): string {
  const before = failingSince ? `, with pods failing since ${timeText(failingSince, now)}` : '';
  return printable(`${extent === 'total' ? 'outage' : 'partial outage'} since ${timeText(since, now)}${before}`);
}

/** A line for each write, and below it one for each field. */
export function changeLines(changes: readonly RecentChange[], { now, isPublic }: HistoryOptions): readonly string[] {
  return changes
    .flatMap(({ object, at, by, fromRevision, fields, unlisted }) => {
      const when = `${at ? ` at ${timeText(at, now)}` : ''}${by ? ` by ${by}` : ''}`;
      if (!fields) return `${labelOf(object)}, which it reads, was edited${when}`;
      return [
        `The pod template was changed${when}${fromRevision ? `. Since revision ${fromRevision}` : ''}:`,
        ...fields.map((field) => `  ${fieldText(field, isPublic)}`),
        ...(unlisted ? [`  and ${unlisted} more`] : []),
      ];
    })
    .map(printable);
}

export function fieldText({ path, before, after }: FieldChange, isPublic = false): string {
  const name = path.replace(/^spec\./, '');
  const isWithheld = isPublic && !HOLDS_NO_SETTING.test(path);
  const shown = (value: FieldChange['after']): string => {
    const text = typeof value === 'string' && value !== '' ? value : stringifyJson(value);
    return text.length > MAX_VALUE && !path.endsWith('.image') ? `${headOf(text, MAX_VALUE)}...` : text;
  };
  if (after === null) return `${name}: removed${isWithheld ? '' : `, was ${shown(before)}`}`;
  if (before === null) return `${name}: added${isWithheld ? '' : `, as ${shown(after)}`}`;
  return `${name}: ${isWithheld || shown(before) === shown(after) ? 'changed' : `${shown(before)} -> ${shown(after)}`}`;
}
