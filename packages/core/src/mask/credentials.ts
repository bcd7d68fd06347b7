// Hides what looks like a password. It serves where no Secret holds the value, or the Secret has not been read.
import { isMap, type Json } from '../model/json.js';

/** Gives what is shown in place of a value. */
export type Cover = (value: string) => string;

const NAME =
  /pass(word|wd|phrase)?(?![a-z])|pwd|secret|token|credential|api[-_]?key|access[-_]?key|private[-_]?key|auth(?![a-z])/i;
const VALUE = `(?:"[^"]*"|'[^']*'|[^\\s&"']+)`;
const IN_URL = /(?<=:\/\/[^\s:/@]*:)[^\s@]+(?=@)/g;
const IN_COMMAND = [
  IN_URL,
  new RegExp(`(?<=(?:${NAME.source})[\\w-]{0,30}=)${VALUE}`, 'gi'),
  new RegExp(`(?<=--[\\w-]{0,30}(?:${NAME.source}) )${VALUE}`, 'gi'),
  // The short flags of database clients and of curl, as probes use them.
  new RegExp(
    `(?<=\\b(?:redis|valkey)-cli\\b.{0,200} -a |\\b(?:mysql|maria|mongo)\\w*\\b.{0,200} -p ?| -u ?[\\w.-]{1,60}:)${VALUE}`,
    'g',
  ),
];
const IN_HEADER = [
  /(?<=\b(?:Bearer|Basic) )[^\s"']+/g,
  new RegExp(`(?<=(?:${NAME.source})[\\w-]{0,30}(?:: |": ?))(?!Bearer |Basic )${VALUE}`, 'gi'),
];
const BEFORE_VALUE = new RegExp(
  `(?:(?:${NAME.source})[\\w-]{0,30}(?:=|": ?)["']?|(?:password|passwd): ["']?|://[^\\s:/@]*:)$`,
  'i',
);

export function namesCredential(name: string): boolean {
  return NAME.test(name);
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
  return text.includes('://') ? without([IN_URL], text, cover) : text;
}

/** Leaves `token: expired` alone, which in a message is prose. */
export function withoutCommandCredentials(text: string, cover: Cover): string {
  return without(IN_COMMAND, text, cover);
}

export function withoutCredentials(text: string, cover: Cover): string {
  return without([...IN_COMMAND, ...IN_HEADER], text, cover);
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
  const isNamedSo = typeof value.name === 'string' && namesCredential(value.name);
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
  return isFlag(before) && !before.includes('=') && namesCredential(before) && !isFlag(word);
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
