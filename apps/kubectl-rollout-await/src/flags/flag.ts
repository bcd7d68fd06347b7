import { InputError } from '@rollout-await/core';
import { closest, parseDuration } from '@rollout-await/core/internal';

export interface Flag<Value = unknown> {
  readonly describe: string;
  readonly alias?: string;
  /** What stands for the value in help. A switch has none. */
  readonly placeholder?: string;
  readonly choices?: readonly string[];
  /** The value of the flag when it is given bare, though it can take one after `=`. */
  readonly bare?: string;
  /** Turns every occurrence, in order, into the value. */
  readonly read: (texts: readonly string[], name: string) => Value;
}

export type Flags = Readonly<Record<string, Flag>>;
export type Values<Of extends Flags> = { readonly [Name in keyof Of]?: ReturnType<Of[Name]['read']> };

type More = Pick<Flag, 'alias' | 'bare'>;

/** As in kubectl, the last occurrence wins. */
function single<Value>(
  placeholder: string | undefined,
  describe: string,
  expected: string,
  parse: (text: string) => Value | undefined,
  more?: More,
): Flag<Value> {
  const read = (texts: readonly string[], name: string): Value => {
    const last = texts.at(-1) ?? '';
    const value = parse(last);
    if (value === undefined) throw new InputError(`--${name} must be ${expected}, not "${last}"`);
    return value;
  };
  return { placeholder, describe, read, ...more };
}

export function toggle(describe: string, more?: More): Flag<boolean> {
  const parse = (value: string): boolean | undefined =>
    /^(1|t|true)$/i.test(value) ? true : /^(0|f|false)$/i.test(value) ? false : undefined;
  return single(undefined, describe, 'true or false', parse, { bare: 'true', ...more });
}

/** An empty value is refused: it is an unset variable, and falling back would aim at another cluster or namespace. */
export function text(placeholder: string, describe: string, more?: More): Flag<string> {
  return single(placeholder, describe, 'given a value', (value) => value || undefined, more);
}

export function texts(placeholder: string, describe: string, more?: More): Flag<readonly string[]> {
  const each = text(placeholder, describe, more);
  return { ...each, read: (values, name) => values.map((value) => each.read([value], name)) };
}

export function duration(describe: string): Flag<number> {
  return single('DURATION', describe, 'a duration with a unit, such as 90s or 5m', parseDuration);
}

export function integer(describe: string, least = 0, more?: More): Flag<number> {
  const parse = (value: string): number | undefined =>
    /^\d{1,9}$/.test(value) && Number(value) >= least ? Number(value) : undefined;
  return single('N', describe, `a whole number, ${least} or more`, parse, more);
}

export function number(describe: string): Flag<number> {
  return single('X', describe, 'a number, 0 or more', (value) =>
    /^(\d+\.?\d*|\.\d+)x?$/.test(value) ? Number.parseFloat(value) : undefined,
  );
}

export function choice<const Choice extends string>(
  choices: readonly Choice[],
  describe: string,
  more?: More,
): Flag<Choice> {
  return {
    ...single(
      choices.join('|'),
      describe,
      choices.join(' or '),
      (value) => choices.find((each) => each === value),
      more,
    ),
    choices,
  };
}

/**
 * Rewrites every flag as `--name=value`, reading the words as kubectl does.
 * Left to itself, yargs takes `-ojson` for five flags and `--wait=flase` for false.
 */
export function spellOut(words: readonly string[], flags: Flags): readonly string[] {
  const rest = [...words];
  const spelled: string[] = [];
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    if (word === '--') return [...spelled, ...rest];
    const [, long, longValue, short, attached = ''] = /^--([^=]+)(?:=(.*))?$|^-([^-])(.*)$/s.exec(word) ?? [];
    if (!long && !short) {
      spelled.push(word);
      continue;
    }
    const [name, flag] =
      Object.entries(flags).find(([each, { alias }]) => (long ? each === long : alias === short)) ?? [];
    if (!flag) throw unknownFlag(long ? `--${long}` : `-${short}`, flags);
    const isBundle = flag.bare !== undefined && /^[a-z]/i.test(attached);
    if (isBundle) rest.unshift(`-${attached}`);
    const given = long ? longValue : attached && !isBundle ? attached.replace(/^=/, '') : undefined;
    const next = rest[0] ?? '';
    const takesNext = flag.bare === undefined ? !next.startsWith('--') : flag.placeholder === 'N' && /^\d+$/.test(next);
    const value = given ?? (takesNext ? rest.shift() : flag.bare);
    if (value === undefined) throw new InputError(`--${name} needs a value: --${name}=${flag.placeholder}`);
    spelled.push(`--${name}=${value}`);
  }
  return spelled;
}

function unknownFlag(word: string, flags: Flags): InputError {
  const near = word.startsWith('--') ? closest(word.slice(2), Object.keys(flags)) : undefined;
  return new InputError(`unknown flag ${word}. ${near ? `Did you mean --${near}?` : '--help lists the flags.'}`);
}
