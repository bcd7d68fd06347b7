import { InputError } from '@rollout-await/core';
import { closest } from '@rollout-await/core/internal';
import type { Flag, Flags } from '../flags/flag.js';
import { ADVICE_FOR_FLAGS } from './other-tools.js';

/**
 * Spells out the short forms that kubectl allows and yargs would misread: `-ojson` is not five flags, `-Rf x` is two,
 * a switch never takes the next word, and a value may begin with a dash. Other words pass as they are.
 */
export function normalizeFlags(words: readonly string[], flags: Flags): readonly string[] {
  const [first] = words;
  if (first === 'help' || first === 'version') return normalizeFlags([...words.slice(1, 2), `--${first}`], flags);
  const rest = [...words];
  const spelled: string[] = [];
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    if (word === '--') return [...spelled, ...rest];
    const [, long, equals] = /^--([^=]+)(=)?/.exec(word) ?? [];
    if (/^-[^-]/.test(word)) {
      rest.unshift(...longForm(word, flags));
    } else if (long) {
      const flag = Object.hasOwn(flags, long) ? flags[long] : undefined;
      if (!flag && ADVICE_FOR_FLAGS.has(long))
        throw new InputError(`unknown flag --${long}. ${ADVICE_FOR_FLAGS.get(long)}`);
      if (!flag) throw unknownFlag(`--${long}`, closest(long, Object.keys(flags)));
      spelled.push(equals ? word : withValue(word, flag, rest));
    } else {
      spelled.push(word);
    }
  }
  return spelled;
}

/** `-ojson` is `--output=json`, and `-Rf` is `--recursive -f`. */
function longForm(word: string, flags: Flags): readonly string[] {
  const letter = word.charAt(1);
  const attached = word.slice(2);
  const [name, flag] = Object.entries(flags).find(([, { alias }]) => alias === letter) ?? [];
  if (!flag) throw unknownFlag(`-${letter}`);
  if (attached === '') return [`--${name}`];
  const isBundle = flag.bare !== undefined && /^[a-z]/i.test(attached);
  return isBundle ? [`--${name}`, `-${attached}`] : [`--${name}=${attached.replace(/^=/, '')}`];
}

/** Joins the flag and its value with `=` where yargs would not find the value. Such a value is removed from `rest`. */
function withValue(word: string, { bare, takesNextWord, placeholder }: Flag, rest: string[]): string {
  const [next] = rest;
  if (bare !== undefined) return takesNextWord?.test(next ?? '') ? word : `${word}=${bare}`;
  if (next === undefined || next.startsWith('--'))
    throw new InputError(`${word} needs a value: ${word}=${placeholder}`);
  return next.startsWith('-') ? `${word}=${rest.shift()}` : word;
}

function unknownFlag(word: string, near?: string): InputError {
  return new InputError(`unknown flag ${word}. ${near ? `Did you mean --${near}?` : '--help lists the flags.'}`);
}
