import { isMap, type Json, type JsonMap, sameJson } from '../model/json.js';
import type { KubeObject } from '../model/object.js';
import type { FieldChange } from '../model/report.js';
import {
  type Cover,
  isCredential,
  withoutCredentials,
  withoutCredentialsIn,
  withoutUrlPasswords,
} from './credentials.js';
import { KnownValues } from './known-values.js';
import { withMaskedText } from './outgoing.js';
import { PublicWords } from './public-words.js';
import { isPublic, isSecret, type Path } from './secret-fields.js';
import { HIDDEN, hiddenAs, secretStates } from './secret-states.js';
import { malformedKeysOf, quotableFormsOf, valuesOf } from './secret-values.js';
import { type ReadSecrets, SecretVariables } from './secret-variables.js';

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

/** Each line of a value counts as one. */
const MAX_VALUES = 500_000;

/** The parts of an object in which a literal may be a password. */
const RUNS_COMMANDS = /^(containers|initContainers|ephemeralContainers|env|extraEnvs?|envVars)$/;

const hidden: Cover = () => HIDDEN;

/**
 * Keeps the Secrets of one run out of all that the run says. Whatever leaves core goes through `outgoing`, or through
 * `states` if it is an object. The other methods are for texts that are cut or taken apart before that.
 */
export class Masker {
  /** Changes when it has learnt something, so that what was masked before must be masked again. */
  version = 0;
  readonly #objects: KubeObject[] = [];
  readonly #values = new KnownValues(MAX_VALUES);
  /** The values that cannot be mistaken for a field's name. */
  readonly #nonNames = new KnownValues();
  /** A Secret is learnt several times in a run: as its manifest, as it is live, and from each answer. */
  readonly #indexedValues = new Set<string>();
  readonly #words = new PublicWords();
  readonly #variables = new SecretVariables();
  readonly #shows: boolean;
  readonly #isRecorded: boolean;
  #indexed = 0;

  constructor({ showSecrets = false, record }: { readonly showSecrets?: boolean; readonly record?: unknown } = {}) {
    this.#shows = showSecrets;
    this.#isRecorded = record !== undefined;
  }

  /** Takes note of a manifest or a live object. A Secret's values cost nothing until there is a text to mask. */
  learn(object: KubeObject | undefined): void {
    if (!object) return;
    this.#words.learn(object);
    if (this.#isRecorded || isSecret(object)) this.#objects.push(object);
    this.version++;
  }

  /** Takes note of a pod or workload whose own words are about to be shown, and of its Secrets. */
  learnReader(object: KubeObject, secrets: ReadSecrets): void {
    this.#words.learn(object);
    this.#variables.learn(object, secrets);
    this.version++;
  }

  /** Takes note of the names and images of an object that is reported on. */
  learnNames(object: KubeObject | undefined): void {
    if (object) this.#words.learn(object);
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

  /** An event or report, or any part of one. */
  outgoing<T>(value: T): T {
    if (this.#shows) return value;
    return withMaskedText(value, {
      message: (text) => this.stored(text),
      probe: (text) => withoutCredentials(this.stored(text), hidden),
      change: (change) => this.change(change),
    });
  }

  /** A message or a line of a log that is kept in the history or a recording, where nothing may be shown whatever the options say. */
  stored(text: string): string {
    return this.withoutUnknownValues(this.#withoutValues(text, hidden));
  }

  /** Hides what can be told from its place alone: a URL's password, or the value of a variable that comes from a Secret. */
  withoutUnknownValues(text: string): string {
    const masked = this.#variables.replaceIn(withoutUrlPasswords(text, hidden), hidden);
    if (!this.#variables.hasUnread) return masked;
    return withoutCredentials(masked.replace(ARGUMENTS_OF_COMMAND, HIDDEN), hidden);
  }

  /** The server's words about a write, without any value, however short. */
  text(text: string): string {
    return this.#shows ? text : this.values.replaceIn(text, hidden);
  }

  /** The server's reason for refusing this object. */
  refusal(object: KubeObject, text: string): string {
    return this.text(!this.#shows && isSecret(object) ? text.replace(QUOTED_BY_SERVER, HIDDEN) : text);
  }

  /** A text with fields' paths in it. Their names stay, even where a value happens to equal one. */
  paths(text: string): string {
    this.#index();
    return this.#shows ? text : this.#nonNames.replaceIn(text, hidden);
  }

  /** Two values of one field of a pod template. */
  change(change: FieldChange): FieldChange {
    if (this.#shows) return change;
    const name = /\[name=([^\]]*)\]\.value$/.exec(change.path)?.[1] ?? '';
    const isWhole = [change.before, change.after].some((value) => isCredential(name, value));
    const mask = (value: Json): Json => withoutCredentialsIn(this.#object(value, hidden), hidden, isWhole);
    return { ...change, before: mask(change.before), after: mask(change.after) };
  }

  /** Two values of one field of an object. `text` is the path as it is shown. */
  field(object: KubeObject, path: Path, text: string, values: readonly [Json, Json]): readonly [Json, Json] {
    if (this.#shows) return values;
    if (isSecret(object)) {
      const isShown = (value: Json): boolean =>
        isPublic(path, value) && (typeof value !== 'string' || this.text(value) === value);
      return values.every(isShown) ? values : [HIDDEN, HIDDEN];
    }
    if (!path.some((step) => RUNS_COMMANDS.test(step)))
      return [this.#object(values[0], hidden), this.#object(values[1], hidden)];
    const { before, after } = this.change({ path: text, before: values[0], after: values[1] });
    return [before, after];
  }

  /** Two states of an object with what is secret hidden, yet different exactly where they differ. */
  states(object: KubeObject, states: readonly [JsonMap, JsonMap]): readonly [JsonMap, JsonMap] {
    if (this.#shows) return states;
    if (isSecret(object)) return secretStates(states);
    const foundIn = (state: JsonMap): readonly string[] => {
      const found: string[] = [];
      this.#object(state, (value) => hidden(String(found.push(value))));
      return found;
    };
    const [old, next] = [foundIn(states[0]), foundIn(states[1])];
    if (old.length + next.length === 0) return states;
    // Where the same values only change places, each of them counts as changed.
    const isShuffled = !sameJson(old, next) && sameJson(old.toSorted(), next.toSorted());
    const mask = (state: JsonMap, others: readonly string[], side: 'old' | 'new'): JsonMap => {
      const same = new Set(isShuffled ? [] : others);
      return this.#object(state, (value) =>
        others.length === 0 || same.has(value) ? HIDDEN : hiddenAs(side),
      ) as JsonMap;
    };
    return [mask(states[0], next, 'old'), mask(states[1], old, 'new')];
  }

  /** A part of any object but a Secret. */
  #object(value: Json, cover: Cover): Json {
    if (typeof value === 'string') return this.#withoutValues(value, cover);
    if (typeof value === 'number' || typeof value === 'bigint')
      return value >= 100_000 && this.values.has(String(value)) ? cover(String(value)) : value;
    if (Array.isArray(value)) return value.map((item) => this.#object(item, cover));
    if (!isMap(value)) return value;
    const entries = Object.entries(value).map(([key, field = null]) => {
      const masked = this.#object(field, cover);
      const name = /^[a-z]*$/i.test(key) ? key : this.#withoutValues(key, cover);
      return [name, RUNS_COMMANDS.test(key) ? withoutCredentialsIn(masked, cover) : masked];
    });
    return Object.fromEntries(entries);
  }

  #withoutValues(text: string, cover: Cover): string {
    const { values } = this;
    const masked = values.replaceIn(text, cover, (occurrence) => this.#words.isSecretAt(text, occurrence));
    // A long line or message is cut before it gets here, perhaps in the middle of a value.
    const uncut = masked.includes('...')
      ? masked.replace(/^.*(?=\.\.\.$)/gm, (line) => values.withoutCutValue(line, cover))
      : masked;
    return withoutUrlPasswords(uncut, cover);
  }

  #index(): void {
    if (this.#indexed === this.#objects.length) return;
    const secrets = this.#objects.slice(this.#indexed).filter(isSecret) as JsonMap[];
    this.#indexed = this.#objects.length;
    for (const secret of secrets) {
      const keys = malformedKeysOf(secret);
      for (const key of keys) this.#nonNames.add(key);
      for (const value of new Set([...keys, ...valuesOf(secret)])) {
        if (value.trim().includes('\n')) this.#nonNames.add(value);
        if (this.#values.isFull || this.#indexedValues.has(value)) continue;
        this.#indexedValues.add(value);
        for (const form of quotableFormsOf(value)) this.#values.add(form);
      }
    }
  }
}
