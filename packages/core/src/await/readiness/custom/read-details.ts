import { textOf } from '../../../model/conditions.js';
import { isMap, type JsonMap } from '../../../model/json.js';
import { oneLine } from '../../../model/text.js';
import { presentConditions, readConditions, summaryOf } from './read-conditions.js';
import { readCounts } from './read-counts.js';
import { NOT_PRESENT, OTHER_WORD, RECORDS, readMainFields } from './read-fields.js';
import { readShortfalls } from './read-shortfalls.js';
import { type CustomResource, mapsOf } from './resource.js';
import { fieldSign, gravest, ifAgainst, proseOf, type Sign, within } from './sign.js';
import { anyOf, FAULT, isUnderWay, SIDE_MATTER, toneOfWord, wordsOf } from './words.js';

const MAX_DEPTH = 3;
const ERROR = anyOf('errors? err(?:or)?_(?:message|msg) failure_(?:message|reason)', 'last');
const COMPLAINT = /^(?:failed to|unable to|cannot|could not|error|degraded)\b/i;
const BUSY_FLAG = /^needs | in progress$|^(?:restart|reboot|expansion|update) required$|^(?:reconciling|updating)$/;
const FINISHED = anyOf('succeeded completed? finished', 'whole');

function isBeside(words: string): boolean {
  return NOT_PRESENT.test(words) || RECORDS.test(words) || SIDE_MATTER.test(words);
}

/** A word about one aspect, such as `syncStatus`. Only plain faults and plain work count. */
function readAspect(map: JsonMap, key: string, value: string, countsPending: boolean): Sign | undefined {
  // A tally in prose, such as `0 failed`, is no state.
  if (/\d/.test(value)) return undefined;
  if (toneOfWord(value) === 'trouble') return fieldSign('trouble', key, value, map);
  const words = wordsOf(value);
  const isBusy = isUnderWay(words) || /\b(?:out of sync|not ready)$/.test(words);
  return isBusy && (countsPending || !/\b(?:pending|waiting)\b/.test(words))
    ? fieldSign('busy', key, value, map)
    : undefined;
}

function readFields(map: JsonMap, isTop: boolean, hasSummary: boolean): Sign | undefined {
  const signs = Object.entries(map).map(([key, value]): Sign | undefined => {
    if (!value) return undefined;
    const words = wordsOf(key);
    if (isBeside(words)) return undefined;
    if (typeof value === 'string' && OTHER_WORD.test(words)) return readAspect(map, key, value, isTop || !hasSummary);
    if (!isTop) return undefined;
    if (value === true) {
      if (FAULT.exec(words.replace(/^(?:is|has) /, ''))?.index === 0) return fieldSign('trouble', key, 'true', map);
      return BUSY_FLAG.test(words) ? fieldSign('busy', key, 'true', map) : undefined;
    }
    const isError = ERROR.test(words) || (!hasSummary && key === 'message' && COMPLAINT.test(textOf(value)));
    const text = isError ? proseOf(value) : '';
    return text && !/^(?:none|<nil>|no errors?|ok)$/i.test(text)
      ? { tone: 'trouble', text: `${key}: ${text}` }
      : undefined;
  });
  return gravest([...signs, readShortfalls(map)]);
}

function readComponent(map: JsonMap, generation: number, hasSummary: boolean, isListed: boolean): Sign | undefined {
  const { summary, objection } = readConditions(presentConditions(map), generation);
  const own = gravest([summary, objection].filter((each) => each?.tone !== 'unseen' && each?.tone !== 'paused'));
  // A component with a field of its own is often there, and false, when it is not in use.
  const flag = isListed && !hasSummary ? readMainFields(map) : undefined;
  const sign = gravest([
    !hasSummary || own?.tone === 'trouble' ? own : undefined,
    flag?.tone === 'unmet' ? flag : undefined,
    readCounts(map),
    readFields(map, false, hasSummary),
  ]);
  // One component that has given up does not settle the fate of the whole.
  return sign?.tone === 'stalled' ? { ...sign, tone: 'trouble' } : ifAgainst(sign);
}

function readComponents(map: JsonMap, generation: number, hasSummary: boolean, depth: number): Sign | undefined {
  if (depth > MAX_DEPTH) return undefined;
  const signs = Object.entries(map).flatMap(([key, value]) => {
    if (typeof value !== 'object') return [];
    const words = wordsOf(key);
    // The generic rule has read the attachments, and knows which of them are stale.
    if (/(?:conditions?|^parents|^ancestors)$/.test(words) || isBeside(words)) return [];
    const components = (isMap(value) ? [value] : mapsOf(value)).filter(({ enabled }) => enabled !== false);
    return components.map((each) =>
      within(
        oneLine(key, 100),
        readComponent(each, generation, hasSummary, !isMap(value)) ??
          readComponents(each, generation, hasSummary, depth + 1),
      ),
    );
  });
  return gravest(signs);
}

/**
 * What the lesser fields and the components hold against a status that otherwise reads as good. Many controllers mean
 * by `Ready` or `Running` only that they have done their own part.
 */
export function readDetails({ status, generation }: CustomResource): Sign | undefined {
  const summary = summaryOf(presentConditions(status));
  // What has run to its end keeps a record of the attempts that failed.
  if (FINISHED.test(wordsOf(summary?.type ?? textOf(status.phase ?? status.state)))) return undefined;
  const hasSummary = summary !== undefined;
  return gravest([readFields(status, true, hasSummary), readComponents(status, generation, hasSummary, 1)]);
}
