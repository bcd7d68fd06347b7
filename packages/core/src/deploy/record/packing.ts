import { randomBytes } from 'node:crypto';
import { gunzipSync, gzipSync } from 'node:zlib';
import { InputError } from '../../model/errors.js';
import { parseJson, stringifyJson } from '../../model/json.js';
import type { KubeObject } from '../../model/object.js';
import type { Shape } from '../../model/shape.js';
import { digestOf } from '../ownership/address.js';
import type { Stored } from './record.js';

export const FORMAT_ANNOTATION = 'rollout-await/format';
export const FORMAT = 1;

/** A Secret holds 1 MiB. */
const PART_BYTES = 768 * 1024;
const MAX_JSON_BYTES = 256 * 1024 * 1024;

/** Compressed JSON, in pieces that each fit a Secret. */
export interface Packed {
  readonly stored: Stored;
  readonly pieces: readonly Buffer[];
}

/** What is wrong with stored bytes. It never quotes them, since they hold Secrets. */
export class Damage extends Error {}

export function pack(value: unknown): Packed {
  const json = stringifyJson(value);
  const bytes = gzipSync(json);
  const pieces = Array.from({ length: Math.ceil(bytes.length / PART_BYTES) }, (_, index) =>
    bytes.subarray(index * PART_BYTES, (index + 1) * PART_BYTES),
  );
  // A name made from the digest would let anyone who sees names try guesses at a Secret's value.
  return { pieces, stored: { id: randomBytes(6).toString('hex'), parts: pieces.length, digest: digestOf(json) } };
}

export function unpack<Value>(pieces: readonly Buffer[], shape: Shape, digest?: string): Value {
  let value: unknown;
  try {
    const json = gunzipSync(Buffer.concat(pieces), { maxOutputLength: MAX_JSON_BYTES });
    value = digest === undefined || digestOf(json) === digest ? parseJson(json.toString()) : undefined;
  } catch {
    throw new Damage('it is not compressed JSON');
  }
  if (value === undefined) throw new Damage('it does not match its checksum');
  const mismatch = shape(value);
  if (mismatch) throw new Damage(`${mismatch.path.slice(1) || 'it'} must be ${mismatch.expected}`);
  return value as Value;
}

export function bytesIn({ data }: KubeObject, key: string): Buffer | undefined {
  const text = (data as Readonly<Record<string, string>> | undefined)?.[key];
  return text === undefined ? undefined : Buffer.from(text, 'base64');
}

export function checkFormat({ metadata: { name, annotations } }: KubeObject): void {
  const format = Number(annotations?.[FORMAT_ANNOTATION]);
  if (format > FORMAT)
    throw new InputError(
      `secret/${name} is in format ${format}, and this version reads up to format ${FORMAT}. Upgrade kubectl-rollout-await.`,
    );
  if (format !== FORMAT) throw new Damage(`it has lost its annotation ${FORMAT_ANNOTATION}`);
}
