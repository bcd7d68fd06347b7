import type { FieldChange, KeyChange, Outage, RecentChange } from '@rollout-await/core';
import { formatDuration, headOf, labelOf, stringifyJson } from '@rollout-await/core/internal';
import { printable } from './printable.js';

export interface ChangeTextOptions {
  /** The current time in epoch milliseconds. It is absent for saved objects, whose times have no age. */
  readonly now?: number | undefined;
  /** The text goes to a summary or an annotation, so only the values of `PUBLIC_FIELDS` are shown. */
  readonly isPublic?: boolean | undefined;
}

const MAX_VALUE = 120;
const MAX_LINES = 5;
/** The fields whose values cannot hold an application's settings. */
const PUBLIC_FIELDS =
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

/** A line for each write, and below it one for each field or key. */
export function changeLines(changes: readonly RecentChange[], { now, isPublic }: ChangeTextOptions): readonly string[] {
  const isRenameListedSeparately = ({ before, after }: FieldChange): boolean =>
    changes.some(({ forerunner, object }) => before === forerunner && after === object.name);
  return changes
    .flatMap((change) => {
      const { object, at, by, fields, forerunner, keys = [], unlisted } = change;
      const more = unlisted ? [`and ${unlisted} more`] : [];
      if (forerunner) {
        const lines = [...keys.flatMap((key) => keyLines(key, isPublic)), ...more];
        return [
          `  ${labelOf({ ...object, name: forerunner })} -> ${object.name}`,
          ...lines.map((line) => `    ${line}`),
        ];
      }
      const when = `${at ? ` at ${timeText(at, now)}` : ''}${by ? ` by ${by}` : ''}`;
      if (!fields) return `${labelOf(object)}, which it reads, was edited${when}`;
      const lines = [
        ...fields.filter((field) => !isRenameListedSeparately(field)).map((field) => fieldText(field, isPublic)),
        ...more,
      ];
      return [`The pod template was changed${when}${sinceText(change)}:`, ...lines.map((line) => `  ${line}`)];
    })
    .map(printable);
}

function sinceText({ fromRevision, release }: RecentChange): string {
  return fromRevision ? `. Since revision ${fromRevision}${release ? ` of release ${release}` : ''}` : '';
}

/** `MODE: ok -> bad` or, for a file, the lines that differ. */
function keyLines({ key, change, before, after }: KeyChange, isPublic = false): readonly string[] {
  const isFile = [before, after].some((value) => value?.trimEnd().includes('\n'));
  if (isPublic || (before ?? after) === undefined || (isFile && change !== 'changed')) return [`${key}: ${change}`];
  const oneLine = (value: string | undefined): string | null => value?.replace(/\n$/, '') ?? null;
  if (!isFile) return [`${key}: ${valuesText(oneLine(before), oneLine(after), MAX_VALUE)}`];
  const lines = [...linesOnlyIn(before, after, '-'), ...linesOnlyIn(after, before, '+')];
  return [`${key}: changed`, ...lines.map((line) => `  ${line}`)];
}

function linesOnlyIn(text = '', other = '', sign = ''): readonly string[] {
  const others = new Set(other.split('\n'));
  const lines = text.split('\n').filter((line) => line.trim() && !others.has(line));
  const more = lines.length > MAX_LINES ? [`(and ${lines.length - MAX_LINES} more)`] : [];
  return [...lines.slice(0, MAX_LINES), ...more].map((line) => `${sign} ${shortened(line, MAX_VALUE)}`);
}

function shortened(text: string, limit: number): string {
  return text.length > limit ? `${headOf(text, limit)}...` : text;
}

function valuesText(before: FieldChange['before'], after: FieldChange['after'], limit: number): string {
  const shown = (value: FieldChange['after']): string =>
    shortened(typeof value === 'string' && value !== '' ? value : stringifyJson(value), limit);
  if (after === null) return `removed, was ${shown(before)}`;
  if (before === null) return `added, as ${shown(after)}`;
  return shown(before) === shown(after) ? 'changed' : `${shown(before)} -> ${shown(after)}`;
}

function fieldText({ path, before, after }: FieldChange, isPublic = false): string {
  const name = path.replace(/^spec\./, '');
  if (isPublic && !PUBLIC_FIELDS.test(path))
    return `${name}: ${after === null ? 'removed' : before === null ? 'added' : 'changed'}`;
  return `${name}: ${valuesText(before, after, path.endsWith('.image') ? Number.POSITIVE_INFINITY : MAX_VALUE)}`;
}
