import { isMap, type JsonMap } from '../../../model/json.js';
import { fieldSign, gravest, proseOf, type Sign } from './sign.js';
import { anyOf, FAULT, toneOfWord, wordsOf } from './words.js';

const MAIN_WORD = anyOf(
  '(?:current_|overall_|printable_|display_)?(?:phase|state|status) health(?:_status)? sync compliant',
  'whole',
);
export const OTHER_WORD = anyOf('phase state status health stage result progress robustness', 'last');
/** Fields about the past, or about what is wanted. */
export const NOT_PRESENT = anyOf(
  'previous prev old history desired target requested spec deprecated last_(?!operation|observed)\\w+',
);
/** Fields that keep a record of other things, whose faults are not the object's. */
export const RECORDS = anyOf(
  '(?:backup|restore|snapshot|run|event|attempt|revision|operation|result|log)s? jobs retries last',
);
const FLAG = anyOf(
  '(?:is_)?(?:ready|healthy|available|valid) ready_to_use succeeded success pass(?:ed)? synced applied accepted reconciled',
  'whole',
);
const ERROR = anyOf(
  '(?:validation_|reconcile_|sync_)?errors? err(?:or)?_(?:message|msg) failure_(?:message|reason)',
  'whole',
);

const SETTING = anyOf('allow ignore skip on no_errors? enabled?');

function signsOf(map: JsonMap, read: (words: string, key: string) => Sign | undefined): Sign | undefined {
  return gravest(Object.keys(map).map((key) => read(wordsOf(key), key)));
}

function wordSign(map: JsonMap, key: string): Sign | undefined {
  const field = map[key];
  // A word may be wrapped with its explanation, as in `health: {status, message}`.
  const beside = isMap(field) ? field : map;
  const value = isMap(field) ? (field.phase ?? field.state ?? field.status ?? field.lastObservedState) : field;
  if (typeof value !== 'string') return undefined;
  const tone = toneOfWord(value);
  return tone && fieldSign(tone, key, value, beside);
}

/** `phase`, `state`, `status`, `health`, and booleans such as `ready`. */
export function readMainFields(map: JsonMap): Sign | undefined {
  return signsOf(map, (words, key) => {
    const value = map[key];
    const flag = typeof value === 'string' ? value.toLowerCase() : value;
    if (FLAG.test(words) && (flag === true || flag === 'true')) return fieldSign('good', key, 'true', map);
    if (FLAG.test(words) && (flag === false || flag === 'false')) return fieldSign('unmet', key, 'false', map);
    return MAIN_WORD.test(words) ? wordSign(map, key) : undefined;
  });
}

/** Words about one aspect, such as `syncStatus` or `applicationState`. */
export function readOtherWords(map: JsonMap): Sign | undefined {
  return signsOf(map, (words, key) =>
    OTHER_WORD.test(words) && !NOT_PRESENT.test(words) ? wordSign(map, key) : undefined,
  );
}

export function readErrors(map: JsonMap): Sign | undefined {
  return signsOf(map, (words, key) => {
    if (map[key] === true && (FAULT.test(words) || /^no matching/.test(words)) && !SETTING.test(words))
      return fieldSign('trouble', key, 'true', map);
    const text = ERROR.test(words) && proseOf(map[key]);
    return text ? { tone: 'trouble', text: `${key}: ${text}` } : undefined;
  });
}
