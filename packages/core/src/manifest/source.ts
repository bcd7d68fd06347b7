import type { InputError } from '../model/errors.js';
import type { Place } from '../model/object.js';

/** What messages call standard input. */
export const STDIN_NAME = '<stdin>';

/** A file, a download or standard input, before it is decoded. */
export interface ManifestSource {
  /** The name to show in messages. */
  readonly file: string;
  readonly content: Uint8Array | string;
}

/**
 * One document that is not parsed yet, and where it starts. It is kept as UTF-8 bytes, because those lie outside Node's
 * heap and may be more than a string can hold.
 */
export interface RawDocument extends Place {
  readonly bytes: Buffer;
  /** The entries of its top-level list or `items`, as far as its layout shows them. */
  readonly items: readonly ItemRange[];
  /** Set if the document is bracketed like JSON. */
  readonly json?: JsonCounts | undefined;
}

/** Offsets count from the start of the document. In YAML, an item begins with the line of its dash. */
export interface ItemRange {
  readonly start: number;
  readonly end: number;
  readonly line: number;
  readonly json?: JsonCounts;
}

export interface JsonCounts {
  readonly keys: number;
  /** Keys and values together. */
  readonly nodes: number;
}

/** A document as text, while it is being parsed. */
export interface DocumentText extends Place {
  readonly text: string;
}

export type FieldPath = readonly (string | number)[];

/** A parsed document and the line of its first content. */
export interface Document {
  readonly value: unknown;
  readonly place: Place;
}

export type Warn = (message: string, place: Place) => void;

/** An error's message without the `file:line: ` that it begins with. */
export function withoutPlace({ message, place }: InputError): string {
  return place ? message.slice(`${place.file}:${place.line}: `.length) : message;
}

export function countLineBreaks(text: string, start: number, end: number): number {
  const part = text.slice(start, end);
  let count = 0;
  for (let at = part.indexOf('\n'); at >= 0; at = part.indexOf('\n', at + 1)) count++;
  return count;
}
