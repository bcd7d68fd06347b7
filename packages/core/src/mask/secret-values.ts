import { isMap, type Json, type JsonMap } from '../model/json.js';
import { credentialsIn } from './credentials.js';
import { DISTINCTIVE_LENGTH, MAX_SPLIT_LENGTH, partsOf } from './known-values.js';
import { isMalformedKey, isPublic, type KeyPath, mapFields } from './secret-fields.js';

/**
 * Every value of a Secret that must be hidden, both plain and in base64. `where` narrows that to some of its fields.
 */
export function valuesOf(secret: JsonMap, where: (path: KeyPath) => boolean = () => true): readonly string[] {
  const found: (readonly string[])[] = [];
  mapFields(secret, (value, path) => {
    if (!isPublic(path, value) && where(path))
      found.push(valuesInCopy(value, path) ?? leavesOf(value).flatMap(formsOf));
    return value;
  });
  return found.flat();
}

export function malformedKeysOf(secret: JsonMap): readonly string[] {
  const keys = new Set<string>();
  mapFields(secret, (value, path) => {
    for (const key of path.filter(isMalformedKey)) keys.add(key);
    return value;
  });
  return [...keys];
}

/** The last-applied annotation and its like hold earlier values, which a migration sends to the server again. */
function valuesInCopy(value: Json | undefined, [, map]: KeyPath): readonly string[] | undefined {
  if (map !== 'annotations' || typeof value !== 'string' || !value.startsWith('{')) return undefined;
  try {
    return valuesOf(JSON.parse(value));
  } catch {
    return undefined;
  }
}

function leavesOf(value: Json | undefined): readonly string[] {
  if (Array.isArray(value) || isMap(value)) return Object.values(value).flatMap(leavesOf);
  return value === undefined || value === null ? [] : [String(value)];
}

function formsOf(value: string): readonly string[] {
  const decoded = /^[A-Za-z\d+/\s]+={0,2}\s*$/.test(value) ? Buffer.from(value, 'base64').toString() : '';
  // What is not text cannot be quoted, and most words are valid base64 by chance.
  return [value, Buffer.from(value).toString('base64'), ...(decoded.includes('\ufffd') ? [] : [decoded])];
}

/** Longer values are files, which nobody puts in a URL or a header. */
const MAX_TOKEN_LENGTH = 4096;
/** A line of a configuration file that holds no more than a setting's name, or a switch or a small number for it. */
const PLAIN_LINE = /^[\s#-]*[a-z_.-]+\s*[:=]\s*(true|false|\d{0,5}[a-z]{0,2}|\{\}|\[\]|\|)\s*$/i;

/** A part of a configuration file that is a plain name, a word or an address. */
const PLAIN_PART = /^[a-z]+([-_.][a-z]+)?$|^\d+(\.\d+){3}$/;
/** A run of letters that is no ordinary word, nor the name of a setting. */
const MIXED_CASE = /\b(?=[A-Za-z]*[a-z][A-Z])[A-Za-z]{8,}\b(?!["']?\s*[:=]|[.(])/g;

/** A value as a text may quote it: whole, a line of it, the password in it, and encoded for a URL or a header. */
export function quotableFormsOf(value: string): ReadonlySet<string> {
  const lines = value.split('\n').filter((line) => line.trim().length >= DISTINCTIVE_LENGTH && !PLAIN_LINE.test(line));
  const settings = new Set(Array.from(value.matchAll(/^[\s-]*([a-z_.-]+)\s*[:=]/gim), ([, name]) => name));
  const isToken = value.length <= MAX_TOKEN_LENGTH && lines.length <= 1;
  const within = value.length <= MAX_SPLIT_LENGTH ? [...credentialsIn(value), ...(value.match(MIXED_CASE) ?? [])] : [];
  return new Set([
    value,
    ...lines,
    ...partsOf(value).filter((part) => isToken || !(settings.has(part) || PLAIN_PART.test(part))),
    ...within.flatMap((part) => [part, urlDecoded(part)]),
    ...(isToken ? [...escapedFormsOf(value), ...inBase64(value.trim())] : []),
  ]);
}

function urlDecoded(text: string): string {
  return new URLSearchParams(`value=${text.replace(/[+&]/g, encodeURIComponent)}`).get('value') ?? text;
}

/** A value as it is escaped in a web form, in a URL's path, and in the traces of two shells. */
function escapedFormsOf(value: string): readonly string[] {
  const inForm = new URLSearchParams({ value }).toString().slice('value='.length);
  const inPath = inForm.replaceAll('+', '%20');
  const leniently = inPath.replace(/%(21|27|28|29|7E)/g, (code) => urlDecoded(code));
  return [inForm, inPath, leniently, value.replaceAll("'", `'\\''`), value.replaceAll("'", `'"'"'`)];
}

/** Within a longer base64 text, such as `user:password`, a value has one of three forms. `base64` wraps lines at 76. */
function inBase64(value: string): readonly string[] {
  const bytes = Buffer.from(value);
  if (bytes.length < DISTINCTIVE_LENGTH) return [];
  const [aligned = '', ...shifted] = [0, 1, 2].map((shift) =>
    Buffer.concat([Buffer.alloc(shift), bytes])
      .toString('base64')
      .slice(Math.ceil((shift * 4) / 3), Math.floor(((shift + bytes.length) * 4) / 3)),
  );
  const folded = aligned.match(/.{6,76}/g) ?? [];
  return [aligned, ...shifted, ...folded];
}
