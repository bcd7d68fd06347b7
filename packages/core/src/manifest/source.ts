import type { Place } from '../model/object.js';

export interface Source {
  /** The name to show in messages. */
  readonly file: string;
  readonly content: Uint8Array | string;
}

/** The text of one document, and where that text starts. */
export interface Chunk extends Place {
  readonly text: string;
  /** Present when the text is bracketed like JSON. */
  readonly json?: JsonOutline;
}

export interface JsonOutline {
  /** The line of each map in the top-level list, or in the top-level `items`. */
  readonly itemLines: readonly number[];
  readonly keyCount: number;
}

export type FieldPath = readonly (string | number)[];

/** A parsed document and the line of its first content. */
export interface Document {
  readonly value: unknown;
  readonly place: Place;
}

export type Warn = (message: string, place: Place) => void;

export function countLineBreaks(text: string, start: number, end: number): number {
  const part = text.slice(start, end);
  let count = 0;
  for (let at = part.indexOf('\n'); at >= 0; at = part.indexOf('\n', at + 1)) count++;
  return count;
}

export function lineAt(text: string, offset: number): number {
  return 1 + countLineBreaks(text, 0, offset);
}
