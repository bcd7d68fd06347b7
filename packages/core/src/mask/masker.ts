import { isMap, type Json, type JsonMap, sameJson } from '../model/json.js';
import type { KubeObject } from '../model/object.js';
import type { FieldChange } from '../model/report.js';
import {
  isCredential,
  type Replacer,
  withoutCredentials,
  withoutCredentialsIn,
  withoutUrlPasswords,
} from './credentials.js';
import { KnownValues } from './known-values.js';
import { withMaskedText } from './outgoing.js';
import { PublicWords } from './public-words.js';
import { isPublic, isSecret, type KeyPath } from './secret-fields.js';
import { HIDDEN, hiddenAs, secretStates } from './secret-states.js';
import { malformedKeysOf, quotableFormsOf, valuesOf } from './secret-values.js';
import { type ReadSecrets, SecretVariables } from './secret-variables.js';
import { type Mask, maskAcrossCodes, withoutColourCodes } from './terminal-codes.js';

export { HIDDEN };

/**
 * Where the server's refusal of a Secret quotes a value, which may be one that we have not seen: "Invalid value: X" and
 * its like (apimachinery's util/validation/field/errors.go), "expected map, got X", and a JSON error's character.
 */
const QUOTED_BY_SERVER =
  /(?<=(?:Invalid|Unsupported|Duplicate) value: )(?:"(?:[^"\\]|\\.)*"|\S*[[{].*[\]}]|[^\s:]+)|(?<=, got ).*|(?<=invalid character )'.+?'/gs;

/** The runtime quotes a command that it cannot start, with its variables expanded. */
const ARGUMENTS_OF_COMMAND =
  /(?<=(?:exec: "|: stat |executable file `)[^\s"`]*[^\s"`:] )[^"`]+?(?=["`]|: no such file|$)/g;

/** The most values that are searched for. Each line of a value counts as a value. */
const MAX_VALUES = 500_000;

/** The parts of an object in which a literal may be a password. */
const MAY_HOLD_PASSWORDS = /^(containers|initContainers|ephemeralContainers|env|extraEnvs?|envVars)$/;

const hidden: Replacer = () => HIDDEN;

function maskMessage(text: string, mask: Mask): string {
  return withoutColourCodes(maskAcrossCodes(text, mask, hidden));
}

/**
 * Keeps the Secrets of one run out of all its output. Whatever leaves core goes through `outgoing`, or through
 * `states` if it is an object. The other methods are for texts that are cut or taken apart before that.
 */
export class Masker {
  /** Rises whenever the masker learns something. A text that was masked under an older version must be masked again. */
  version = 0;
  readonly #objects: KubeObject[] = [];
  readonly #values = new KnownValues(MAX_VALUES);
  /** The values that cannot be mistaken for a field's name. */
  readonly #valuesUnlikeNames = new KnownValues();
  /** A Secret is learnt several times in a run: as its manifest, as it is live, and from each answer. */
  readonly #indexedValues = new Set<string>();
  readonly #words = new PublicWords();
  readonly #variables = new SecretVariables();
  readonly #showsSecrets: boolean;
  readonly #isRecorded: boolean;
  #indexedCount = 0;

  constructor({ showSecrets = false, record }: { readonly showSecrets?: boolean; readonly record?: unknown } = {}) {
    this.#showsSecrets = showSecrets;
    this.#isRecorded = record !== undefined;
  }

  /** Takes note of a manifest or a live object. A Secret's values cost nothing until there is a text to mask. */
  learn(object: KubeObject | undefined): void {
    if (!object) return;
    this.#words.learn(object);
    if (this.#isRecorded || isSecret(object)) this.#objects.push(object);
    this.version++;
  }

  /** Takes note of a pod or workload whose logs or messages are about to be shown, and of the Secrets that it reads. */
  learnReader(object: KubeObject, secrets: ReadSecrets): void {
    this.#words.learn(object);
    this.#variables.learn(object, secrets);
    this.version++;
  }

  /** Takes note of the names and images of an object that is reported on. */
  learnNames(object: KubeObject | undefined): void {
    if (object) this.#words.learn(object);
  }

  /**
   * The Secrets that were learnt. A recorded run keeps objects of every kind, since a recording hides more than
   * Secrets.
   */
  get objects(): readonly KubeObject[] {
    return this.#objects;
  }

  /** The Secrets' values, even if they may be shown. */
  get values(): KnownValues {
    this.#index();
    return this.#values;
  }

  /** Masks an event or a report, or any part of one. */
  outgoing<T>(value: T): T {
    if (this.#showsSecrets) return value;
    return withMaskedText(value, {
      message: (text) => this.stored(text),
      probe: (text) => withoutCredentials(this.stored(text), hidden),
      change: (change) => this.change(change),
    });
  }

  /** Masks a message or a log line even under `showSecrets`, as the history and recordings need. */
  stored(text: string): string {
    return maskMessage(text, (each, replace) => this.withoutUnknownValues(this.#withoutValues(each, replace), replace));
  }

  /** Hides values by their position alone: a URL's password, or the value of a variable that comes from a Secret. */
  withoutUnknownValues(text: string, replace = hidden): string {
    const masked = this.#variables.replaceIn(withoutUrlPasswords(text, replace), replace);
    if (!this.#variables.hasUnread) return masked;
    return withoutCredentials(masked.replace(ARGUMENTS_OF_COMMAND, replace), replace);
  }

  /** Masks the API server's message about a write. It hides every known value, however short. */
  text(text: string): string {
    if (this.#showsSecrets) return text;
    return maskMessage(text, (each, replace) => this.values.replaceIn(each, replace));
  }

  /** Masks the API server's reason for refusing this object. */
  refusal(object: KubeObject, text: string): string {
    return this.text(!this.#showsSecrets && isSecret(object) ? text.replace(QUOTED_BY_SERVER, HIDDEN) : text);
  }

  /** Masks a text that holds field paths. A field's name stays, even if a Secret's value happens to equal it. */
  paths(text: string): string {
    this.#index();
    return this.#showsSecrets ? text : this.#valuesUnlikeNames.replaceIn(text, hidden);
  }

  /** Masks the old and the new value of a field of a pod template. */
  change(change: FieldChange): FieldChange {
    if (this.#showsSecrets) return change;
    const name = /\[name=([^\]]*)\]\.value$/.exec(change.path)?.[1] ?? '';
    const isWhole = [change.before, change.after].some((value) => isCredential(name, value));
    const mask = (value: Json): Json => withoutCredentialsIn(this.#maskJson(value, hidden), hidden, isWhole);
    return { ...change, before: mask(change.before), after: mask(change.after) };
  }

  /** Masks two values of one field of an object. `text` is the path as it is shown. */
  field(object: KubeObject, path: KeyPath, text: string, values: readonly [Json, Json]): readonly [Json, Json] {
    if (this.#showsSecrets) return values;
    if (isSecret(object)) {
      const isShown = (value: Json): boolean =>
        isPublic(path, value) && (typeof value !== 'string' || this.text(value) === value);
      return values.every(isShown) ? values : [HIDDEN, HIDDEN];
    }
    if (!path.some((step) => MAY_HOLD_PASSWORDS.test(step)))
      return [this.#maskJson(values[0], hidden), this.#maskJson(values[1], hidden)];
    const { before, after } = this.change({ path: text, before: values[0], after: values[1] });
    return [before, after];
  }

  /** Masks two states of an object. The masked states still differ exactly where the real ones do. */
  states(object: KubeObject, states: readonly [JsonMap, JsonMap]): readonly [JsonMap, JsonMap] {
    if (this.#showsSecrets) return states;
    if (isSecret(object)) return secretStates(states);
    const foundIn = (state: JsonMap): readonly string[] => {
      const found: string[] = [];
      this.#maskJson(state, (value) => {
        found.push(value);
        return HIDDEN;
      });
      return found;
    };
    const old = foundIn(states[0]);
    const next = foundIn(states[1]);
    if (old.length + next.length === 0) return states;
    // Where the same values only change places, each of them counts as changed.
    const distinct = (values: readonly string[]): string[] => [...new Set(values)].sort();
    const isShuffled = old.length === next.length && !sameJson(old, next) && sameJson(distinct(old), distinct(next));
    const mask = (state: JsonMap, others: readonly string[], side: 'old' | 'new'): JsonMap => {
      const same = new Set(isShuffled ? [] : others);
      return this.#maskJson(state, (value) =>
        others.length === 0 || same.has(value) ? HIDDEN : hiddenAs(side),
      ) as JsonMap;
    };
    return [mask(states[0], next, 'old'), mask(states[1], old, 'new')];
  }

  /** Masks a part of any object but a Secret. */
  #maskJson(value: Json, replace: Replacer): Json {
    if (typeof value === 'string') return this.#maskString(value, replace);
    if (typeof value === 'number' || typeof value === 'bigint')
      return value >= 100_000 && this.values.has(String(value)) ? replace(String(value)) : value;
    if (Array.isArray(value)) return value.map((item) => this.#maskJson(item, replace));
    if (!isMap(value)) return value;
    const entries = Object.entries(value).map(([key, field = null]) => {
      const masked = this.#maskJson(field, replace);
      const name = /^[a-z]*$/i.test(key) ? key : this.#maskString(key, replace);
      return [name, MAY_HOLD_PASSWORDS.test(key) ? withoutCredentialsIn(masked, replace) : masked];
    });
    return Object.fromEntries(entries);
  }

  /** Colour codes stay, since a diff must show a change of them too. */
  #maskString(text: string, replace: Replacer): string {
    return maskAcrossCodes(text, (each, mark) => this.#withoutValues(each, mark), replace);
  }

  #withoutValues(text: string, replace: Replacer): string {
    const { values } = this;
    const masked = values.replaceIn(text, replace, (occurrence) => this.#words.isSecretAt(text, occurrence));
    // A long line or message is cut before it gets here, perhaps in the middle of a value.
    const uncut = masked.includes('...')
      ? masked.replace(/^.*(?=\.\.\.$)/gm, (line) => values.withoutCutValue(line, replace))
      : masked;
    return withoutUrlPasswords(uncut, replace);
  }

  /** Adds the values of the Secrets that were learnt since the last call. */
  #index(): void {
    if (this.#indexedCount === this.#objects.length) return;
    const secrets = this.#objects.slice(this.#indexedCount).filter(isSecret) as JsonMap[];
    this.#indexedCount = this.#objects.length;
    for (const secret of secrets) {
      const keys = malformedKeysOf(secret);
      for (const key of keys) this.#valuesUnlikeNames.add(key);
      for (const value of new Set([...keys, ...valuesOf(secret)])) {
        if (value.trim().includes('\n')) this.#valuesUnlikeNames.add(value);
        if (this.#values.isFull || this.#indexedValues.has(value)) continue;
        this.#indexedValues.add(value);
        for (const form of quotableFormsOf(value)) this.#values.add(form);
      }
    }
  }
}
