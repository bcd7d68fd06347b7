/** JSON data. An integer too large for a `number` is a `bigint`, so that it is never rounded. */
export type Json = null | boolean | number | bigint | string | readonly Json[] | JsonMap;
export type JsonMap = { readonly [key: string]: Json | undefined };

export function isMap(value: unknown): value is JsonMap {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

// Node 20 can neither see a number's source text nor write raw JSON, so a large integer travels as a string that begins
// with a mark. A real string that begins with the mark is given a second one meanwhile. Keys are left alone.
const MARK = '\0';
/** JSON can write the mark only in this way. */
const MARK_IN_JSON = '\\u0000';

const MAY_HOLD_LARGE_INTEGER = /[:,[]\s*-?\d{16,}\s*[,\]}]/;
const KEY_STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"(?:\s*:)?|-?\d[\d.eE+-]*/g;
const MARKED_STRING = /(?<!\\)"\\u0000([^"\\]*(?:\\.[^"\\]*)*)"(?!:)/g;

export function parseJson(text: string): unknown {
  if (!MAY_HOLD_LARGE_INTEGER.test(text)) return JSON.parse(text);
  return JSON.parse(text.replace(KEY_STRING_OR_NUMBER, markToken), (_, value: unknown) => {
    if (!isMarked(value)) return value;
    const rest = value.slice(1);
    return rest.startsWith(MARK) ? rest : BigInt(rest);
  });
}

function markToken(token: string): string {
  if (token.startsWith(`"${MARK_IN_JSON}`) && !token.endsWith(':')) return `"${MARK_IN_JSON}${token.slice(1)}`;
  return /^-?[1-9]\d*$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${MARK_IN_JSON}${token}"` : token;
}

function isMarked(value: unknown): value is string {
  return typeof value === 'string' && value.startsWith(MARK);
}

export function stringifyJson(value: unknown, indent?: number): string {
  try {
    return JSON.stringify(value, undefined, indent);
  } catch {
    const mark = (_: string, each: unknown): unknown =>
      typeof each === 'bigint' || isMarked(each) ? `${MARK}${each}` : each;
    const unmark = (_: string, rest: string): string => (rest.startsWith(MARK_IN_JSON) ? `"${rest}"` : rest);
    return JSON.stringify(value, mark, indent).replace(MARKED_STRING, unmark);
  }
}

/** Compact JSON, with each map's keys sorted. */
export function sortedJson(value: Json | undefined): string {
  if (Array.isArray(value)) return `[${value.map(sortedJson).join(',')}]`;
  if (!isMap(value)) return stringifyJson(value);
  const names = Object.keys(value).filter((name) => value[name] !== undefined);
  const members = names.sort().map((name) => `${JSON.stringify(name)}:${sortedJson(value[name])}`);
  return `{${members.join(',')}}`;
}

/** Deep equality in which key order does not matter and `undefined` is absence. */
export function sameJson(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && a.every((x, i) => sameJson(x, b[i]));
  if (!isMap(a) || !isMap(b)) return false;
  for (const key in a) if (!sameJson(a[key], Object.hasOwn(b, key) ? b[key] : undefined)) return false;
  for (const key in b) if (b[key] !== undefined && !Object.hasOwn(a, key)) return false;
  return true;
}

/** The value at a path of map keys, if the path exists. */
export function valueAt(root: unknown, ...path: readonly string[]): Json | undefined {
  let value = root as Json | undefined;
  for (const key of path) value = isMap(value) && Object.hasOwn(value, key) ? value[key] : undefined;
  return value;
}

/** Returns a value equal to `value` that reuses the equal parts of `other`, so that holding both takes less memory. */
export function reusingEqualParts<T>(value: T, other: unknown): T {
  if (sameJson(value, other)) return other as T;
  if (Array.isArray(value) && Array.isArray(other))
    return value.map((item, index) => reusingEqualParts(item, other[index])) as T;
  if (!isMap(value) || !isMap(other)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, each]) => [key, reusingEqualParts(each, valueAt(other, key))]),
  ) as T;
}
