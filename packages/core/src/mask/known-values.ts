import { withoutColourCodes } from './terminal-codes.js';

/** A shorter value is found only where it stands alone, since it would also match parts of ordinary words. */
export const DISTINCTIVE_LENGTH = 6;

/** Where a value stands in a text. */
export interface Occurrence {
  readonly start: number;
  readonly end: number;
}

/** Finds any of many values in a text, in one pass over the text. */
export class KnownValues {
  readonly #values = new Set<string>();
  /**
   * The lengths of the values, by a hash of their first `DISTINCTIVE_LENGTH` characters. Shorter values are left out.
   */
  readonly #lengths = new Map<number, Set<number>>();
  /** For each pair of characters, whether some value begins with it. This rules out most places in a text at once. */
  #beginnings: Uint8Array | undefined;
  readonly #capacity: number;

  /** Once the capacity is reached, some values are unknown, so `replaceIn` hides every text as a whole. */
  constructor(capacity = Number.POSITIVE_INFINITY) {
    this.#capacity = capacity;
  }

  get isFull(): boolean {
    return this.#values.size >= this.#capacity;
  }

  /** Adds a value. It is then found as it is, with its spaces tidied, and as Go or JSON would quote it. */
  add(value: string): void {
    if (this.isFull) return;
    for (const form of formsOf(value)) {
      if (form.trim() === '') continue;
      this.#values.add(form);
      this.#beginnings ??= new Uint8Array(0x4000);
      const pair = pairAt(form, 0);
      this.#beginnings.fill(1, pair, pair + (form.length > 1 ? 1 : 0x80));
      if (form.length < DISTINCTIVE_LENGTH) continue;
      const bucket = bucketAt(form, 0);
      this.#lengths.set(bucket, (this.#lengths.get(bucket) ?? new Set<number>()).add(form.length));
    }
  }

  /**
   * Replaces each known value in a text. Values that overlap are replaced as one. `shouldHide` can exempt an
   * occurrence.
   */
  replaceIn(
    text: string,
    replace: (found: string) => string,
    shouldHide?: (occurrence: Occurrence) => boolean,
  ): string {
    if (this.#values.size === 0) return text;
    if (this.isFull) return text && replace(text);
    const spans: { start: number; end: number }[] = [];
    for (let start = 0; start < text.length; start++) {
      if (!this.#beginnings?.[pairAt(text, start)]) continue;
      for (const end of this.#endsFrom(text, start)) {
        if (shouldHide && !shouldHide({ start, end })) continue;
        const last = spans.at(-1);
        if (last && start < last.end) last.end = Math.max(last.end, end);
        else spans.push({ start, end });
      }
    }
    if (spans.length === 0) return text;
    const pieces = spans.map(
      ({ start, end }, index) => text.slice(spans[index - 1]?.end ?? 0, start) + replace(text.slice(start, end)),
    );
    return pieces.join('') + text.slice(spans.at(-1)?.end ?? 0);
  }

  has(value: string): boolean {
    return this.#values.has(value);
  }

  /** Hides the beginning of a value at the end of a text that was cut short. */
  withoutCutValue(text: string, replace: (found: string) => string): string {
    for (let start = 0; start + DISTINCTIVE_LENGTH <= text.length; start++) {
      const lengths = this.#lengths.get(bucketAt(text, start)) ?? [];
      if (![...lengths].some((length) => start + length > text.length)) continue;
      const beginning = text.slice(start);
      for (const value of this.#values)
        if (value.startsWith(beginning)) return text.slice(0, start) + replace(beginning);
    }
    return text;
  }

  #endsFrom(text: string, start: number): readonly number[] {
    const lengths = [...(this.#lengths.get(bucketAt(text, start)) ?? [])];
    const before = text.charAt(start - 1);
    for (let length = 1; length < DISTINCTIVE_LENGTH && !/[a-z\d]/i.test(before); length++) {
      const after = text.charAt(start + length);
      const standsAlone = !/[_./-]/.test(before) && !/[\w/-]/.test(after);
      // Capitals and digits together do not occur in a name, a path or a version.
      const isCode =
        length > 3 && !/[a-z\d]/i.test(after) && /^(?=.*[A-Z]).*\d/.test(text.slice(start, start + length));
      if (standsAlone || isCode) lengths.push(length);
    }
    return lengths
      .map((length) => start + length)
      .filter((end) => end <= text.length && this.#values.has(text.slice(start, end)));
  }
}

/** Beginnings are hashed, since a set for each distinct one would take several times the memory of the values. */
const BUCKETS = 65_521;

function pairAt(text: string, start: number): number {
  return ((text.charCodeAt(start) & 0x7f) << 7) | (text.charCodeAt(start + 1) & 0x7f);
}

function bucketAt(text: string, start: number): number {
  let bucket = 0;
  for (let at = start; at < start + DISTINCTIVE_LENGTH; at++)
    bucket = (bucket * 131 + (text.charCodeAt(at) || 0)) % BUCKETS;
  return bucket;
}

function formsOf(value: string): readonly string[] {
  if (/^[\w+/=.-]*$/.test(value)) return [value];
  const quoted = JSON.stringify(value).slice(1, -1);
  // Go's JSON also escapes what has a meaning in HTML.
  return [
    value.trim(),
    withoutColourCodes(value).trim(),
    value.replace(/\s+/g, ' ').trim(),
    quoted,
    quoted.replace(/[<>&]/g, (mark) => `\\u00${mark.charCodeAt(0).toString(16)}`),
  ];
}

/** Longer texts are bundles and certificates, whose parts nobody quotes. */
export const MAX_SPLIT_LENGTH = 16_384;

/** The parts of a script, URL or configuration that may be a password by themselves: all but words and host names. */
export function partsOf(value: string): readonly string[] {
  if (value.length > MAX_SPLIT_LENGTH) return [];
  return value
    .split(/[\s"'`=:@&;,?/\\|()[\]{}<>]+/)
    .filter(
      (part) => part.length >= DISTINCTIVE_LENGTH && !/^-*[A-Za-z]+$|^[a-z\d-]+(\.[a-z\d-]+)*\.[a-z]+$/.test(part),
    );
}
