import { FAILSAFE_SCHEMA, type Schema, Type } from 'js-yaml';

export const STANDARD_TAG = 'tag:yaml.org,2002:';
export const FLOAT_TAG = `${STANDARD_TAG}float`;
/** With the standard merge tag, js-yaml would merge by its own rules instead of kubectl's. */
export const MERGE_TAG = 'kubectl:merge';

const NULLS = new Set(['', '~', 'null', 'Null', 'NULL']);
const TRUES = new Set(['y', 'Y', 'yes', 'Yes', 'YES', 'on', 'On', 'ON', 'true', 'True', 'TRUE']);
const FALSES = new Set(['n', 'N', 'no', 'No', 'NO', 'off', 'Off', 'OFF', 'false', 'False', 'FALSE']);

const INTEGER = /^([-+]?)(0x[\da-f]+|0b[01]+|0o[0-7]+|\d+)$/i;
const FLOAT = /^[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:e[-+]?\d+)?$/i;
const NOT_FINITE = /^(?:[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))$/;

function mayBeNumber(text: string): boolean {
  const first = text.charCodeAt(0);
  return first >= 0x2b && first <= 0x39;
}

function toInteger(text: string): number | bigint | undefined {
  if (!mayBeNumber(text) || text.startsWith('.')) return undefined;
  const [, sign, digits] = INTEGER.exec(text.replaceAll('_', '')) ?? [];
  // kubectl reads a number as text if it has too many digits even for a float.
  if (digits === undefined || !Number.isFinite(Number(digits))) return undefined;
  const factor = sign === '-' ? -1n : 1n;
  let integer = factor * BigInt(/^0[0-7]+$/.test(digits) ? `0o${digits}` : digits);
  if (integer >= 2n ** 64n || integer < -(2n ** 63n)) {
    // Past 64 bits, only decimal is still a number: a 0x address or hash stays text.
    if (!/^\d+$/.test(digits)) return undefined;
    integer = factor * BigInt(digits);
  }
  return Number.isSafeInteger(Number(integer)) ? Number(integer) : integer;
}

function toFloat(text: string): number | undefined {
  if (!mayBeNumber(text)) return undefined;
  if (NOT_FINITE.test(text)) return Number(text.replace(/\.inf/i, 'Infinity'));
  const plain = text.replaceAll(text.startsWith('.') ? /(?<=\d)_(?=\d)/g : '_', '');
  return FLOAT.test(plain) && Number.isFinite(Number(plain)) ? Number(plain) + 0 : undefined;
}

function decodeBinary(base64: string): string | undefined {
  try {
    const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
    return new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    return undefined;
  }
}

function scalar(tag: string, read: (text: string) => unknown): Type {
  return new Type(tag, {
    kind: 'scalar',
    resolve: (text: string | null) => read(text ?? '') !== undefined,
    construct: (text: string | null) => read(text ?? ''),
  });
}

/** YAML 1.1 as kubectl has it: `0644` and `on` are converted, dates and `12:30` are not, unknown tags are dropped. */
export const KUBECTL_SCHEMA: Schema = FAILSAFE_SCHEMA.extend({
  implicit: [
    scalar(`${STANDARD_TAG}null`, (text) => (text.length <= 4 && NULLS.has(text) ? null : undefined)),
    scalar(`${STANDARD_TAG}bool`, (text) =>
      text.length > 5 ? undefined : TRUES.has(text) || (FALSES.has(text) ? false : undefined),
    ),
    scalar(`${STANDARD_TAG}int`, toInteger),
    scalar(FLOAT_TAG, toFloat),
    scalar(MERGE_TAG, (text) => (text === '<<' ? text : undefined)),
  ],
  explicit: [
    scalar(`${STANDARD_TAG}binary`, decodeBinary),
    ...(['scalar', 'sequence', 'mapping'] as const).map(
      (kind) => new Type('', { kind, multi: true, construct: (value: unknown) => value ?? '' }),
    ),
  ],
});

/** A float used as a key, which kubectl prints in single precision and Go's `%g` layout. */
export function floatKey(value: number): string {
  const single = Math.fround(value);
  if (Number.isNaN(single)) return '.nan';
  if (!Number.isFinite(single)) return single > 0 ? '.inf' : '-.inf';
  let digits = 1;
  while (Math.fround(Number(single.toPrecision(digits))) !== single) digits++;
  const shortest = Number(single.toPrecision(digits));
  const exponent = Number(shortest.toExponential().split('e')[1]);
  return exponent < -4 || exponent >= 6 ? shortest.toExponential().replace(/(e.)(\d)$/, '$10$2') : String(shortest);
}
