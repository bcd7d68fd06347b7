import { DISTINCTIVE_LENGTH, KnownValues, type Occurrence, partsOf } from '../../mask/known-values.js';
import type { Masker } from '../../mask/masker.js';
import { JARGON } from '../../mask/public-words.js';
import { type Mask, maskAcrossCodes, withoutColourCodes } from '../../mask/terminal-codes.js';
import { USUAL_PATH } from './kept/pod-spec.js';

/** Turns a value into a token that is equal exactly when the values are. */
export type Hash = (text: string) => string;

/** Up to three words, which a message may well have by itself: a log level of `error` is no secret. */
const ORDINARY_WORDS = /^(?:(?:[A-Z]?[a-z]{1,12}|[A-Z]{1,8})(?: |$)){1,3}$/;

/** Hashes, in the cluster's messages, the values that are hashed elsewhere, and leaves the words that rules read. */
export class MessageRedactor {
  readonly #masker: Masker;
  readonly #hash: Hash;
  readonly #hashed = new KnownValues();
  readonly #learnt = new Set<string>();
  readonly #allowed = new Set<string>();
  /** A message is always redacted as it was the first time, since rules compare a status with an earlier one. */
  readonly #redacted = new Map<string, string>();

  constructor(masker: Masker, hash: Hash) {
    this.#masker = masker;
    this.#hash = hash;
  }

  /** Notes a string that the recording holds unhashed anyway, so that it is not hidden in messages. */
  allow(name: string): void {
    // Times and resource versions would fill the memory of a long watch.
    if (!/^\d+($|-\d\d-)/.test(name)) this.#allowed.add(name);
  }

  /** Notes a value that is hashed in the recording, so that it is hashed in messages too. */
  hide(value: string, { withParts }: { readonly withParts: boolean }): void {
    if (this.#learnt.has(value)) return;
    for (const each of [value, ...(withParts ? partsOf(value) : [])]) if (!JARGON.test(each)) this.#hashed.add(each);
    if (withParts) this.#learnt.add(value);
  }

  /** Redacts a message that a rule may read. */
  masked(message: string): string {
    let redacted = this.#redacted.get(message);
    if (redacted === undefined) {
      redacted = replaceQuotations(message, (quotation) => {
        this.hide(quotation, { withParts: true });
        return this.#hash(quotation);
      });
      for (const values of [this.#masker.values, this.#hashed])
        redacted = this.#without(values, redacted, isQuotedValue);
      redacted = this.#masker.withoutUnknownValues(redacted);
      this.#redacted.set(message, redacted);
    }
    return redacted;
  }

  /** Redacts a program's output, which may repeat its own command line. */
  withoutHashed(text: string): string {
    return this.#without(this.#hashed, text, isQuotedValue);
  }

  /** Redacts text that no rule reads, in which a Secret's value can be hashed even if it is an ordinary word. */
  withoutSecrets(text: string): string {
    return this.#without(this.#masker.values, text, (each, at) => isDistinctive(at) || isQuotedValue(each, at));
  }

  #without(values: KnownValues, raw: string, counts: (text: string, at: Occurrence) => boolean): string {
    const mask: Mask = (text, replace) =>
      values.replaceIn(text, replace, (at) => counts(text, at) && !this.#isInName(text, at));
    return withoutColourCodes(maskAcrossCodes(raw, mask, (value) => this.#hash(withoutColourCodes(value))));
  }

  #isInName(text: string, { start, end }: Occurrence): boolean {
    const before = /[\w./:@-]{0,256}$/.exec(text.slice(Math.max(0, start - 256), start))?.[0] ?? '';
    const after = /^[\w./:@-]*/.exec(text.slice(end, end + 256))?.[0].replace(/[.:]+$/, '') ?? '';
    const found = text.slice(start, end);
    // The name of a ReplicaSet or pod that is yet to be read begins with that of its workload.
    const endings = Array.from(after.matchAll(/[-_]|$/g), ({ index }) => after.slice(0, index));
    return this.#allowed.has(found) || endings.some((ending) => this.#allowed.has(before + found + ending));
  }
}

function isDistinctive({ start, end }: Occurrence): boolean {
  return end - start >= DISTINCTIVE_LENGTH;
}

/** Whether this is the value being quoted, and not a word that happens to equal it. */
function isQuotedValue(text: string, at: Occurrence): boolean {
  const found = text.slice(at.start, at.end);
  if (isDistinctive(at) && !ORDINARY_WORDS.test(found) && !JARGON.test(found)) return true;
  return /["'`]/.test(text.charAt(at.start - 1)) && /["'`\\]/.test(text.charAt(at.end));
}

const GO_STRING = String.raw`(?:[^"\\]|\\.)+`;

/**
 * Where a node quotes a command or a probe's path. Pods are read without theirs, so these cannot be found by value.
 * A message that was cut short may lack the quotation's end.
 */
const QUOTATIONS = [
  // kubernetes pkg/kubelet/lifecycle/handlers.go
  String.raw`(?<=(?:Exec|HTTP|Http) lifecycle hook \().+?(?=\) for Container "|$)`,
  // The kubelet's words for a hook that failed, a probe that timed out, and a request that got no answer.
  `(?<=command ').+?(?=' exited with )|(?<=failed - error: command ').+`,
  `(?<=command (?:timed out: )?").+?(?=" timed out)|(?<=command timed out: ").+`,
  `(?<=(?:probe failed|failed - error): Get "https?://[^/"]+)/${GO_STRING}`,
  // runc's libcontainer/standard_init_linux.go passes on the error of Go's exec.LookPath.
  `(?<=: stat )(?<=exec: "${GO_STRING}": stat ).+?(?=: (?:no such file|not a directory|permission denied|file name too long)|$)`,
  `(?<=exec: ")${GO_STRING}`,
  // crun src/libcrun/utils.c and container.c
  String.raw`(?<=(?:executable file|exec container process(?: \(missing dynamic library\?\))?) \x60)[^\x60]+`,
].map((source) => new RegExp(source, 'gs'));

function replaceQuotations(message: string, replace: (quotation: string) => string): string {
  return QUOTATIONS.reduce(
    (text, pattern) =>
      text.replace(pattern, (quotation) => (USUAL_PATH.test(quotation) ? quotation : replace(quotation))),
    message,
  );
}
