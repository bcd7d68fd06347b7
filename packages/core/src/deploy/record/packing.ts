import { randomBytes } from 'node:crypto';
import { gunzipSync, gzipSync } from 'node:zlib';
import type * as v from 'valibot';
import { InputError } from '../../model/errors.js';
import { parseJson, stringifyJson, valueAt } from '../../model/json.js';
import type { KubeObject } from '../../model/object.js';
import { assertValid, type Infer } from '../../model/validation.js';
import { digestOf } from '../ownership/address.js';
import type { PartsRef } from './record.js';

export const FORMAT_ANNOTATION = 'rollout-await/format';
export const RECORD_FORMAT = 1;

/** A Secret holds 1 MiB. */
const PART_BYTES = 768 * 1024;
const MAX_JSON_BYTES = 256 * 1024 * 1024;

/** Compressed JSON, in pieces that each fit a Secret. */
export interface Packed {
  readonly stored: PartsRef;
  readonly pieces: readonly Buffer[];
}

/** Says what is wrong with stored bytes. It never quotes them, since they hold Secrets. */
export class DamagedDataError extends Error {}

export function pack(value: unknown): Packed {
  const json = stringifyJson(value);
  const bytes = gzipSync(json);
  const pieces = Array.from({ length: Math.ceil(bytes.length / PART_BYTES) }, (_, index) =>
    bytes.subarray(index * PART_BYTES, (index + 1) * PART_BYTES),
  );
  // The ID is random. One made from the digest would let anyone who can list names check guesses at a Secret's value.
  return { pieces, stored: { id: randomBytes(6).toString('hex'), parts: pieces.length, digest: digestOf(json) } };
}

export function unpack<Schema extends v.GenericSchema>(
  pieces: readonly Buffer[],
  schema: Schema,
  digest?: string,
): Infer<Schema> {
  let value: unknown;
  try {
    const json = gunzipSync(Buffer.concat(pieces), { maxOutputLength: MAX_JSON_BYTES });
    value = digest === undefined || digestOf(json) === digest ? parseJson(json.toString()) : undefined;
  } catch {
    throw new DamagedDataError('it is not compressed JSON');
  }
  if (value === undefined) throw new DamagedDataError('it does not match its checksum');
  assertValid(schema, value, ({ field, problem }) => new DamagedDataError(`${field || 'it'} ${problem}`));
  return value;
}

/** The decoded value of a Secret's key. */
export function bytesIn(secret: KubeObject, key: string): Buffer | undefined {
  const text = valueAt(secret, 'data', key);
  return typeof text === 'string' ? Buffer.from(text, 'base64') : undefined;
}

export function checkFormat({ metadata: { name, annotations } }: KubeObject): void {
  const format = Number(annotations?.[FORMAT_ANNOTATION]);
  if (format > RECORD_FORMAT)
    throw new InputError(
      `secret/${name} is in format ${format}, and this version reads up to format ${RECORD_FORMAT}. Upgrade kubectl-rollout-await.`,
    );
  if (format !== RECORD_FORMAT) throw new DamagedDataError(`it has lost its annotation ${FORMAT_ANNOTATION}`);
}
