import { type Json, type JsonMap, sameJson, valueAt } from '../model/json.js';
import type { KubeObject } from '../model/object.js';
import { DISTINCTIVE_LENGTH, KnownValues, partsOf } from './known-values.js';
import { isPublic, isSecret, mapFields, type Path } from './secret-fields.js';
import { malformedKeysOf, valuesOf } from './secret-values.js';

export const HIDDEN = '(hidden)';

/**
 * Where the server's refusal of a Secret quotes a value, which may be one that we have not seen: "Invalid value: X" and
 * its like (apimachinery's util/validation/field/errors.go), "expected map, got X", and a JSON error's character.
 */
const QUOTED_BY_SERVER =
  /(?<=(?:Invalid|Unsupported|Duplicate) value: )(?:"(?:[^"\\]|\\.)*"|\S*[[{].*[\]}]|[^\s:]+)|(?<=, got ).*|(?<=invalid character )'.+?'/gs;

/** Each line of a value counts as one. */
const MAX_VALUES = 500_000;

const CUT = '...';

const hidden = (): string => HIDDEN;

/** Keeps the Secrets of one run out of all that the run says: diffs, conflicts, errors, warnings and its recording. */
export class Masker {
  readonly #objects: KubeObject[] = [];
  readonly #values = new KnownValues(MAX_VALUES);
  /** The values that cannot be mistaken for a field's name. */
  readonly #nonNames = new KnownValues();
  readonly #shows: boolean;
  readonly #isRecorded: boolean;
  #indexed = 0;

  constructor({ showSecrets = false, record }: { readonly showSecrets?: boolean; readonly record?: unknown } = {}) {
    this.#shows = showSecrets;
    this.#isRecorded = record !== undefined;
  }

  /** Takes note of a manifest or a live object. It costs nothing until there is a text to mask. */
  learn(object: KubeObject | undefined): void {
    if (object && (this.#isRecorded || isSecret(object))) this.#objects.push(object);
  }

  /** All that was learnt. In a recorded run that is of any kind, since a recording hides more than Secrets. */
  get objects(): readonly KubeObject[] {
    return this.#objects;
  }

  /** The Secrets' values, even if they may be shown. */
  get values(): KnownValues {
    this.#index();
    return this.#values;
  }

  /** Another program's words, without any value. */
  text(text: string): string {
    return this.#shows ? text : this.values.replaceIn(text, hidden);
  }

  /** What a container printed. A short value is left alone, since a `1` or a `true` in a log says nothing of a Secret. */
  output(text: string): string {
    if (this.#shows) return text;
    const masked = this.values.replaceIn(text, hidden, ({ start, end }) => end - start >= DISTINCTIVE_LENGTH);
    // A long line is cut as it is read, perhaps in the middle of a value.
    const cutAt = masked.endsWith(CUT) ? this.values.cutValueAt(masked.slice(0, -CUT.length)) : undefined;
    return cutAt === undefined ? masked : `${masked.slice(0, cutAt)}${HIDDEN}${CUT}`;
  }

  /** The server's reason for refusing this object. */
  refusal(object: KubeObject, text: string): string {
    return this.text(this.#hides(object) ? text.replace(QUOTED_BY_SERVER, HIDDEN) : text);
  }

  /** A text with fields' paths in it. Their names stay, even where a value happens to equal one. */
  paths(text: string): string {
    this.#index();
    return this.#shows ? text : this.#nonNames.replaceIn(text, hidden);
  }

  /** Two values of one field of an object. */
  field(object: KubeObject, path: Path, values: readonly [Json, Json]): readonly [Json, Json] {
    if (!this.#hides(object)) return values;
    const isShown = (value: Json): boolean =>
      isPublic(path, value) && (typeof value !== 'string' || this.text(value) === value);
    return values.every(isShown) ? values : [HIDDEN, HIDDEN];
  }

  /** Two states of an object with their values hidden, yet different exactly where the values differ. */
  states(object: KubeObject, states: readonly [JsonMap, JsonMap]): readonly [JsonMap, JsonMap] {
    if (!this.#hides(object)) return states;
    const [before, after] = states;
    const malformed = new Map(Array.from(new Set(states.flatMap(malformedKeysOf)), (key, index) => [key, index + 1]));
    const rename = (key: string): string => (malformed.has(key) ? `(hidden key ${malformed.get(key)})` : key);
    const repeatsData = repeatsDataOf(states);
    const mask = (state: JsonMap, other: JsonMap, side: string): JsonMap =>
      mapFields(
        state,
        (value, path) => {
          if (value === undefined || (isPublic(path, value) && !repeatsData(value, path))) return value;
          const counterpart = valueAt(other, ...path);
          return counterpart === undefined || sameJson(value, counterpart) ? HIDDEN : `(hidden, ${side})`;
        },
        rename,
      );
    return [mask(before, after, 'old'), mask(after, before, 'new')];
  }

  #hides(object: KubeObject): boolean {
    return !this.#shows && isSecret(object);
  }

  #index(): void {
    const secrets = this.#objects.slice(this.#indexed).filter(isSecret) as JsonMap[];
    this.#indexed = this.#objects.length;
    for (const secret of secrets) {
      const keys = malformedKeysOf(secret);
      for (const key of keys) this.#nonNames.add(key);
      for (const value of new Set([...keys, ...valuesOf(secret)])) this.#indexValue(value);
    }
  }

  #indexValue(value: string): void {
    if (value.trim().includes('\n')) this.#nonNames.add(value);
    if (this.#values.isFull) return;
    // A message may quote one line of a file, or the password in a URL.
    const lines = value.split('\n').filter((line) => line.trim().length >= DISTINCTIVE_LENGTH);
    for (const each of new Set([value, ...lines, ...partsOf(value)])) this.#values.add(each);
  }
}

/** Tests whether a label or annotation holds one of these states' own values. */
function repeatsDataOf(states: readonly JsonMap[]): (value: Json, path: Path) => boolean {
  let data: KnownValues | undefined;
  const indexData = (): KnownValues => {
    const known = new KnownValues();
    for (const state of states) for (const each of valuesOf(state, ([top]) => top !== 'metadata')) known.add(each);
    return known;
  };
  return (value, [, map]) => {
    if (typeof value !== 'string' || (map !== 'labels' && map !== 'annotations')) return false;
    data ??= indexData();
    return data.replaceIn(value, hidden) !== value;
  };
}
