import { isMap, type JsonMap } from '../../../model/json.js';
import { fieldReading, messageOf, type Reading, worstOf } from './reading.js';
import { anyOf, FAULT, healthOfWord, wordsOf } from './words.js';

const MAIN_FIELD = anyOf(
  '(?:current_|overall_|printable_|display_)?(?:phase|state|status) health(?:_status)? sync compliant',
  'whole',
);
export const ASPECT_FIELD = anyOf('phase state status health stage result progress robustness', 'last');
/** Matches fields that describe a past or desired state, and not the current one. */
export const NOT_CURRENT = anyOf(
  'previous prev old history desired target requested spec deprecated last_(?!operation|observed)\\w+',
);
/** Matches fields that record other things, such as backups, whose failures are not the object's. */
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

function readEachField(map: JsonMap, read: (words: string, key: string) => Reading | undefined): Reading | undefined {
  return worstOf(Object.keys(map).map((key) => read(wordsOf(key), key)));
}

function readStateWord(map: JsonMap, key: string): Reading | undefined {
  const field = map[key];
  // The value may be an object that also has an explanation, as in `health: {status, message}`.
  const beside = isMap(field) ? field : map;
  const value = isMap(field) ? (field.phase ?? field.state ?? field.status ?? field.lastObservedState) : field;
  if (typeof value !== 'string') return undefined;
  const health = healthOfWord(value);
  return health && fieldReading(health, key, value, beside);
}

/** Reads `phase`, `state`, `status`, `health`, and booleans such as `ready`. */
export function readMainFields(map: JsonMap): Reading | undefined {
  return readEachField(map, (words, key) => {
    const value = map[key];
    const flag = typeof value === 'string' ? value.toLowerCase() : value;
    if (FLAG.test(words) && (flag === true || flag === 'true')) return fieldReading('ready', key, 'true', map);
    if (FLAG.test(words) && (flag === false || flag === 'false')) return fieldReading('notReady', key, 'false', map);
    return MAIN_FIELD.test(words) ? readStateWord(map, key) : undefined;
  });
}

/** Reads fields about one aspect of the object, such as `syncStatus` or `applicationState`. */
export function readAspectFields(map: JsonMap): Reading | undefined {
  return readEachField(map, (words, key) =>
    ASPECT_FIELD.test(words) && !NOT_CURRENT.test(words) ? readStateWord(map, key) : undefined,
  );
}

export function readErrors(map: JsonMap): Reading | undefined {
  return readEachField(map, (words, key) => {
    if (map[key] === true && (FAULT.test(words) || /^no matching/.test(words)) && !SETTING.test(words))
      return fieldReading('error', key, 'true', map);
    const text = ERROR.test(words) && messageOf(map[key]);
    return text ? { health: 'error', text: `${key}: ${text}` } : undefined;
  });
}
