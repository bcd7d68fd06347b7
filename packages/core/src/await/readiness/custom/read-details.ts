import { stringOrEmpty } from '../../../model/conditions.js';
import { isMap, type JsonMap } from '../../../model/json.js';
import { oneLine } from '../../../model/text.js';
import { currentConditions, readConditions, summaryOf } from './read-conditions.js';
import { compareCount, readCounts } from './read-counts.js';
import { ASPECT_FIELD, NOT_CURRENT, RECORDS, readMainFields } from './read-fields.js';
import { fieldReading, ifUnready, messageOf, prefixedWith, type Reading, worstOf } from './reading.js';
import { type CustomResource, mapsOf } from './resource.js';
import { anyOf, FAULT, healthOfWord, isInProgress, SIDE_TASK, wordsOf } from './words.js';

const MAX_DEPTH = 3;
const ERROR = anyOf('errors? err(?:or)?_(?:message|msg) failure_(?:message|reason)', 'last');
const ERROR_MESSAGE = /^(?:failed to|unable to|cannot|could not|error|degraded)\b/i;
const BUSY_FLAG = /^needs | in progress$|^(?:restart|reboot|expansion|update) required$|^(?:reconciling|updating)$/;
const FINISHED = anyOf('succeeded completed? finished', 'whole');

function isIrrelevant(words: string): boolean {
  return NOT_CURRENT.test(words) || RECORDS.test(words) || SIDE_TASK.test(words);
}

/** Reads a field about one aspect, such as `syncStatus`. Only clear errors and clear work in progress count. */
function readAspect(map: JsonMap, key: string, value: string, countsPending: boolean): Reading | undefined {
  // A value with a number in it, such as `0 failed`, is a count and not a state.
  if (/\d/.test(value)) return undefined;
  if (healthOfWord(value) === 'error') return fieldReading('error', key, value, map);
  const words = wordsOf(value);
  const isBusy = isInProgress(words) || /\b(?:out of sync|not ready)$/.test(words);
  return isBusy && (countsPending || !/\b(?:pending|waiting)\b/.test(words))
    ? fieldReading('progressing', key, value, map)
    : undefined;
}

/** Looks for errors, work in progress and short counts among the fields of one level of a status. */
function readFields(map: JsonMap, isTop: boolean, hasSummary: boolean): Reading | undefined {
  const readings = Object.entries(map).map(([key, value]): Reading | undefined => {
    if (!value) return undefined;
    const words = wordsOf(key);
    if (isIrrelevant(words)) return undefined;
    if (typeof value === 'string' && ASPECT_FIELD.test(words)) return readAspect(map, key, value, isTop || !hasSummary);
    if (!isTop) return undefined;
    if (value === true) {
      if (FAULT.exec(words.replace(/^(?:is|has) /, ''))?.index === 0) return fieldReading('error', key, 'true', map);
      return BUSY_FLAG.test(words) ? fieldReading('progressing', key, 'true', map) : undefined;
    }
    const isError = ERROR.test(words) || (!hasSummary && key === 'message' && ERROR_MESSAGE.test(stringOrEmpty(value)));
    const text = isError ? messageOf(value) : '';
    return text && !/^(?:none|<nil>|no errors?|ok)$/i.test(text)
      ? { health: 'error', text: `${key}: ${text}` }
      : undefined;
  });
  return worstOf([...readings, readShortfalls(map)]);
}

function readComponent(map: JsonMap, generation: number, hasSummary: boolean, isListed: boolean): Reading | undefined {
  const { summary, blocker } = readConditions(currentConditions(map), generation);
  const own = worstOf([summary, blocker].filter((each) => each?.health !== 'notObserved' && each?.health !== 'paused'));
  // A component that has its own field is often present, and false, when it is not in use. So only list items count.
  const flag = isListed && !hasSummary ? readMainFields(map) : undefined;
  const reading = worstOf([
    !hasSummary || own?.health === 'error' ? own : undefined,
    flag?.health === 'notReady' ? flag : undefined,
    readCounts(map),
    readFields(map, false, hasSummary),
  ]);
  // One stalled component does not make the whole object stalled.
  return reading?.health === 'stalled' ? { ...reading, health: 'error' } : ifUnready(reading);
}

function readComponents(map: JsonMap, generation: number, hasSummary: boolean, depth: number): Reading | undefined {
  if (depth > MAX_DEPTH) return undefined;
  const readings = Object.entries(map).flatMap(([key, value]) => {
    if (typeof value !== 'object') return [];
    const words = wordsOf(key);
    // Skip conditions and attachments. The generic rule has read those, and knows which are stale.
    if (/(?:conditions?|^parents|^ancestors)$/.test(words) || isIrrelevant(words)) return [];
    const components = (isMap(value) ? [value] : mapsOf(value)).filter(({ enabled }) => enabled !== false);
    return components.map((each) =>
      prefixedWith(
        oneLine(key, 100),
        readComponent(each, generation, hasSummary, !isMap(value)) ??
          readComponents(each, generation, hasSummary, depth + 1),
      ),
    );
  });
  return worstOf(readings);
}

/**
 * Looks in minor fields and components for anything that contradicts an otherwise ready status. For many controllers,
 * `Ready` or `Running` means only that they have done their own part.
 */
export function readDetails({ status, generation }: CustomResource): Reading | undefined {
  const summary = summaryOf(currentConditions(status));
  // An object that has finished keeps a record of its failed attempts, which no longer matter.
  if (FINISHED.test(wordsOf(summary?.type ?? stringOrEmpty(status.phase ?? status.state)))) return undefined;
  const hasSummary = summary !== undefined;
  return worstOf([readFields(status, true, hasSummary), readComponents(status, generation, hasSummary, 1)]);
}

/** Things that should all be working. Addresses and bytes are left out, since their counts say how many are free. */
const THING = '(?:replica|pod|node|member|instance|machine|cluster|shard|broker|group|component|namespace)s?';
const COUNTED = new RegExp(`(?:^|\\b${THING})$`);
const REACHED = /\b(?:ready|healthy|updated|up to date|reconciled)\b/g;
const ASKED = /\b(?:desired|expected)\b/g;
const FILLER = /\b(?:count|number|num|total|matched)\b/g;
/** Counts of unhealthy things. A bare `failed` or `failures` is left out, since it is often a lifetime total. */
const UNHEALTHY_COUNT = new RegExp(
  `^(?:(?:unhealthy|degraded|no[tn] ready|out of sync)(?: ${THING})?|(?:failed|unavailable) ${THING}|consecutive .*failures)$`,
);

function without(words: string, ...patterns: readonly RegExp[]): string {
  return patterns
    .reduce((rest, pattern) => rest.replace(pattern, ''), words)
    .replace(/ +/g, ' ')
    .trim();
}

/**
 * Finds counts, however they are named, that show a shortfall: `readyWorkers` below `desiredWorkers`, or any
 * `failedNodes`.
 */
function readShortfalls(map: JsonMap): Reading | undefined {
  const readings: Reading[] = [];
  const asked = new Map<string, number>();
  const present = new Map<string, number>();
  const reached: (readonly [key: string, thing: string, count: number])[] = [];
  for (const [key, value] of Object.entries(map)) {
    if (typeof value !== 'number' && !Array.isArray(value)) continue;
    const words = without(wordsOf(key), FILLER);
    const amount = typeof value === 'number' ? value : value.length;
    if (amount > 0 && UNHEALTHY_COUNT.test(words))
      readings.push({ health: 'notReady', text: `${key} counts ${amount}` });
    const thing = without(words, REACHED, ASKED).replace(/s$/, '');
    if (typeof value !== 'number' || !COUNTED.test(thing)) continue;
    if (words.match(ASKED)) asked.set(thing, value);
    // Next to a bare `total`, `updated` may count what the last reconciliation changed.
    else if (words === 'updated' && map.total !== undefined) continue;
    else if (words.match(REACHED)) reached.push([key, thing, value]);
    else if (thing || key === 'total') present.set(thing, value);
  }
  const comparisons = reached.map(([key, thing, count]) =>
    compareCount(key, count, asked.get(thing) ?? present.get(thing) ?? 0),
  );
  return ifUnready(worstOf([...readings, ...comparisons]));
}
