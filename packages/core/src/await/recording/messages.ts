import { DISTINCTIVE_LENGTH, KnownValues, type Occurrence, partsOf } from '../../mask/known-values.js';
import type { Masker } from '../../mask/masker.js';
import { JARGON } from '../../mask/public-words.js';
import { replaceQuotations } from './quotations.js';

/** Turns a value into a token that is equal exactly when the values are. */
export type Hash = (text: string) => string;

/** Up to three words, which a message may well have by itself: a log level of `error` is no secret. */
const ORDINARY = /^(?:(?:[A-Z]?[a-z]{1,12}|[A-Z]{1,8})(?: |$)){1,3}$/;

/** Takes out of the cluster's messages what is hashed elsewhere, and leaves the words that rules read. */
export class Messages {
  readonly #masker: Masker;
  readonly #hash: Hash;
  readonly #hashed = new KnownValues();
  readonly #learnt = new Set<string>();
  readonly #names = new Set<string>();
  /** A message keeps its first form, since rules compare a status with an earlier one. */
  readonly #forms = new Map<string, string>();

  constructor(masker: Masker, hash: Hash) {
    this.#masker = masker;
    this.#hash = hash;
  }

  /** The recording holds this as it is, so there is no point in hiding it. */
  spare(name: string): void {
    // Times and resource versions would fill the memory of a long watch.
    if (!/^\d+($|-\d\d-)/.test(name)) this.#names.add(name);
  }

  hide(value: string, { withParts }: { readonly withParts: boolean }): void {
    for (const each of this.#learnt.has(value) ? [] : [value, ...(withParts ? partsOf(value) : [])])
      if (!JARGON.test(each)) this.#hashed.add(each);
    if (withParts) this.#learnt.add(value);
  }

  /** Words that a rule may read. */
  masked(message: string): string {
    let form = this.#forms.get(message);
    if (form === undefined) {
      form = replaceQuotations(message, (quotation) => {
        this.hide(quotation, { withParts: true });
        return this.#hash(quotation);
      });
      for (const values of [this.#masker.values, this.#hashed]) form = this.#without(values, form, isEvident);
      form = this.#masker.withoutUnknownValues(form);
      this.#forms.set(message, form);
    }
    return form;
  }

  /** A program's output, which may repeat its own command line. */
  withoutHashed(text: string): string {
    return this.#without(this.#hashed, text, isEvident);
  }

  /** Words that no rule reads, so that a Secret's value can go even if it is an ordinary word. */
  withoutSecrets(text: string): string {
    return this.#without(this.#masker.values, text, (each, at) => isDistinctive(at) || isEvident(each, at));
  }

  #without(values: KnownValues, text: string, counts: (text: string, at: Occurrence) => boolean): string {
    return values.replaceIn(text, this.#hash, (at) => counts(text, at) && !this.#isInName(text, at));
  }

  #isInName(text: string, { start, end }: Occurrence): boolean {
    const before = /[\w./:@-]{0,256}$/.exec(text.slice(Math.max(0, start - 256), start))?.[0] ?? '';
    const after = /^[\w./:@-]*/.exec(text.slice(end, end + 256))?.[0].replace(/[.:]+$/, '') ?? '';
    const found = text.slice(start, end);
    // The name of a ReplicaSet or pod that is yet to be read begins with that of its workload.
    const endings = Array.from(after.matchAll(/[-_]|$/g), ({ index }) => after.slice(0, index));
    return this.#names.has(found) || endings.some((ending) => this.#names.has(before + found + ending));
  }
}

function isDistinctive({ start, end }: Occurrence): boolean {
  return end - start >= DISTINCTIVE_LENGTH;
}

/** Whether this is the value being quoted, and not a word that happens to equal it. */
function isEvident(text: string, at: Occurrence): boolean {
  const found = text.slice(at.start, at.end);
  if (isDistinctive(at) && !ORDINARY.test(found) && !JARGON.test(found)) return true;
  return /["'`]/.test(text.charAt(at.start - 1)) && /["'`\\]/.test(text.charAt(at.end));
}
