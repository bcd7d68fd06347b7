// Hides what looks like a password. This is for values that no Secret holds, or whose Secret has not been read.

import { isMap, type Json } from '../model/json.js';

/** Gives what is shown in place of a value. */
export type Replacer = (value: string) => string;

/** Takes the place of each character of a value, where a masked text must show where the value was. */
export const MARK = '\uffff';
const PLACEHOLDER = new RegExp(String.raw`^["']?(\$[({]|\$[A-Z_]+["']?$|\(hidden|hmac:|${MARK})`);

const NAME =
  /pass(word|wd|phrase)?(?![a-z])|pwd|secret|token|credential|api[-_]?key|access[-_]?key|private[-_]?key|auth(?![a-z])/i;
const VALUE = `(?:"[^"]*"|'[^']*'|[^\\s&"']+)`;
/** `TOKEN_TTL` and `DB_PASSWORD_FILE` describe a credential, but do not hold one. */
const ABOUT_A_CREDENTIAL =
  /[-_.](name|file|path|dir|ur[il]|endpoint|host|port|mode|type|method|provider|issuer|header|length|ttl|timeout|expir\w+|enabled?|required)$/i;
const LETTERS_AND_DIGITS = /^(?=.*\d)(?=.*[a-z])\S{8,}$/i;

/** The ways in which an address carries a password. Each is tried only on a text that has its cue, which is quicker. */
const IN_ADDRESS: readonly (readonly [cue: RegExp, form: RegExp])[] = [
  // A password may hold a slash or an at sign. What begins like a port number is not a password.
  [/:\/\//, /(?<=:\/\/[^\s:/"]*:)(?!\d{1,5}[/?#,;'])[^\s"@]+(?:@[^\s"@/,?]*)*(?=@)/g],
  [/:\/\//, /(?<=https?:\/\/)(?=[^\s:/@"]*\d)[^\s:/@"]{8,}(?=@)/g],
  [/:\/\//, new RegExp(`(?<=[?&][\\w-]{0,30}(?:${NAME.source}|sig|signature)=)${VALUE}`, 'gi')],
  // The connection strings of Go's MySQL driver, and those of libpq and ODBC.
  [/@(tcp|unix)\(/, /(?<=\w:)[^\s"]+(?=@(?:tcp|unix)\()/g],
  [/password=/i, /(?<=password=)(?!true\b|false\b)(?:"[^"]+"|'[^']+'|[^\s&;"']+)/gi],
];
const IN_COMMAND = [
  new RegExp(`(?<=(?:${NAME.source})[\\w-]{0,30}=)${VALUE}`, 'gi'),
  new RegExp(`(?<=--[\\w-]{0,30}(?:${NAME.source}) )${VALUE}`, 'gi'),
  // The short flags of database clients and of curl, as probes use them.
  new RegExp(
    `(?<=\\b(?:redis|valkey)-cli\\b.{0,200} -a |\\b(?:mysql|maria|mongo)\\w*\\b.{0,200} -p ?| -u ?[\\w.-]{1,60}:)${VALUE}`,
    'g',
  ),
];
const IN_FILE = [
  new RegExp(`(?<=(?:${NAME.source})[\\w-]{0,30}": ?)(?!"(?:Bearer|Basic) )${VALUE}`, 'gi'),
  // An XML element, and a variable as a pod's manifest writes it.
  new RegExp(`(?<=<[\\w.-]{0,30}(?:${NAME.source})[\\w.-]{0,30}>)[^<\\n]+`, 'gi'),
  new RegExp(`(?<=name"?: "?[\\w.-]{0,60}(?:${NAME.source})"?,?\\s{1,40}"?value"?: )${VALUE}`, 'gi'),
  /(?<=pass(?:word|wd)?: |^\s*\w*pass(?:word)? )\S+(?=\s*$)/gim,
];
const IN_HEADER = [
  /(?<=\b(?:Bearer|Basic) )[^\s"']+/g,
  new RegExp(`(?<=(?:${NAME.source})[\\w-]{0,30}: )${VALUE}`, 'gi'),
];
/** In `token: expired` and `Basic auth`, what stands in a value's place is part of a sentence. */
const PROSE = /^(?:[A-Z]?[a-z]{1,15}|\d{1,3})[.,:]?$/;
const BEFORE_VALUE = new RegExp(
  `(?:(?:${NAME.source})[\\w-]{0,30}(?:=|": ?)["']?|(?:password|passwd): ["']?|://[^\\s:/@]*:)$`,
  'i',
);

/** Whether a variable or flag of this name holds a credential. A name that ends in "key" also needs a likely value. */
export function isCredential(name: string, value: Json | undefined): boolean {
  if (NAME.test(name)) return !ABOUT_A_CREDENTIAL.test(name);
  return /(key|salt)$/i.test(name) && !/public/i.test(name) && LETTERS_AND_DIGITS.test(String(value));
}

export function followsCredentialName(before: string): boolean {
  return BEFORE_VALUE.test(before);
}

/** Whether this is a reference to a variable, or a value that is hidden already. Neither needs hiding. */
export function isPlaceholder(value: string): boolean {
  return PLACEHOLDER.test(value);
}

function hideMatches(forms: readonly RegExp[], text: string, replace: Replacer): string {
  return forms.reduce(
    (rest, form) => rest.replace(form, (value) => (isPlaceholder(value) ? value : replace(value))),
    text,
  );
}

export function withoutUrlPasswords(text: string, replace: Replacer): string {
  return IN_ADDRESS.reduce((rest, [cue, form]) => (cue.test(rest) ? hideMatches([form], rest, replace) : rest), text);
}

export function withoutCredentials(text: string, replace: Replacer): string {
  const rest = hideMatches([...IN_COMMAND, ...IN_FILE], withoutUrlPasswords(text, replace), replace);
  return hideMatches(IN_HEADER, rest, (value) => (PROSE.test(value) ? value : replace(value)));
}

/** `withoutCredentials` for a part of an object. `isPassword` says that the whole value is one. */
export function withoutCredentialsIn(value: Json, replace: Replacer, isPassword = false): Json {
  if (typeof value === 'string') {
    if (!isPassword) return withoutCredentials(value, replace);
    return /^(true|false|)$/i.test(value) || /^(\$\(\w+\)|\(hidden[^)]*\))$/.test(value) ? value : replace(value);
  }
  // In a command, a password may be the word after its flag.
  if (Array.isArray(value))
    return value.map((item, index) =>
      withoutCredentialsIn(item, replace, isValueOfCredentialFlag(item, value[index - 1])),
    );
  if (!isMap(value)) return value;
  const hasCredentialName = typeof value.name === 'string' && isCredential(value.name, value.value);
  return Object.fromEntries(
    Object.entries(value).map(([key, each]) => [
      key,
      withoutCredentialsIn(each ?? null, replace, hasCredentialName && key === 'value'),
    ]),
  );
}

function isValueOfCredentialFlag(word: Json, before: Json | undefined): boolean {
  const isFlag = (each: Json | undefined): each is string =>
    typeof each === 'string' && /^--?[a-z][\w.-]*(=|$)/.test(each);
  return isFlag(before) && !before.includes('=') && isCredential(before, word) && !isFlag(word);
}

/** The passwords in a file or URL that a Secret holds. */
export function credentialsIn(text: string): readonly string[] {
  const found: string[] = [];
  withoutCredentials(text, (value) => {
    found.push(value.replace(/^(["'])(.*)\1$/s, '$2'));
    return value;
  });
  return found;
}
