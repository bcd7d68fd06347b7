// Hides what looks like a password. It serves where no Secret holds the value, or the Secret has not been read.

import { isMap, type Json } from '../model/json.js';

/** Gives what is shown in place of a value. */
export type Cover = (value: string) => string;

const NAME =
  /pass(word|wd|phrase)?(?![a-z])|pwd|secret|token|credential|api[-_]?key|access[-_]?key|private[-_]?key|auth(?![a-z])/i;
const VALUE = `(?:"[^"]*"|'[^']*'|[^\\s&"']+)`;
/** `TOKEN_TTL` and `DB_PASSWORD_FILE` say something about a credential, and are none. */
const ABOUT_A_CREDENTIAL =
  /[-_.](name|file|path|dir|ur[il]|endpoint|host|port|mode|type|method|provider|issuer|header|length|ttl|timeout|expir\w+|enabled?|required)$/i;
const LETTERS_AND_DIGITS = /^(?=.*\d)(?=.*[a-z])\S{8,}$/i;

/** The ways in which an address carries a password. Each is tried only on a text that has its cue, which is quicker. */
const IN_ADDRESS: readonly (readonly [cue: RegExp, form: RegExp])[] = [
  // A password may hold a slash or an at sign, and what begins as a port is none.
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

/** Whether a variable or flag of this name holds a credential. Many keys are none, so a key's value must look like one. */
export function isCredential(name: string, value: Json | undefined): boolean {
  if (NAME.test(name)) return !ABOUT_A_CREDENTIAL.test(name);
  return /(key|salt)$/i.test(name) && !/public/i.test(name) && LETTERS_AND_DIGITS.test(String(value));
}

export function followsCredentialName(before: string): boolean {
  return BEFORE_VALUE.test(before);
}

/** A variable's name says nothing of its value, and what is hidden already stays as it is. */
export function isPlaceholder(value: string): boolean {
  return /^["']?(\$[({]|\$[A-Z_]+["']?$|\(hidden|hmac:)/.test(value);
}

function without(forms: readonly RegExp[], text: string, cover: Cover): string {
  return forms.reduce(
    (rest, form) => rest.replace(form, (value) => (isPlaceholder(value) ? value : cover(value))),
    text,
  );
}

export function withoutUrlPasswords(text: string, cover: Cover): string {
  return IN_ADDRESS.reduce((rest, [cue, form]) => (cue.test(rest) ? without([form], rest, cover) : rest), text);
}

export function withoutCredentials(text: string, cover: Cover): string {
  const rest = without([...IN_COMMAND, ...IN_FILE], withoutUrlPasswords(text, cover), cover);
  return without(IN_HEADER, rest, (value) => (PROSE.test(value) ? value : cover(value)));
}

/** The same for a part of an object. `isSecret` says that the whole of it is a password. */
export function withoutCredentialsIn(value: Json, cover: Cover, isSecret = false): Json {
  if (typeof value === 'string') {
    if (!isSecret) return withoutCredentials(value, cover);
    return /^(true|false|)$/i.test(value) || /^(\$\(\w+\)|\(hidden[^)]*\))$/.test(value) ? value : cover(value);
  }
  // In a command, a password may be the word after its flag.
  if (Array.isArray(value))
    return value.map((item, index) =>
      withoutCredentialsIn(item, cover, isValueOfCredentialFlag(item, value[index - 1])),
    );
  if (!isMap(value)) return value;
  const isNamedSo = typeof value.name === 'string' && isCredential(value.name, value.value);
  return Object.fromEntries(
    Object.entries(value).map(([key, each]) => [
      key,
      withoutCredentialsIn(each ?? null, cover, isNamedSo && key === 'value'),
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
