import { InputError } from '@rollout-await/core';
import { parseDuration } from '@rollout-await/core/internal';

export interface Flag<Value = unknown> {
  readonly describe: string;
  readonly alias?: string;
  /** What stands for the value in help. A switch has none. */
  readonly placeholder?: string;
  readonly choices?: readonly string[];
  /** The flag's value when it is given without one. Such a flag takes another value only after `=`. */
  readonly bare?: string;
  /** A flag with a `bare` value also takes the next word as its value, if the word matches this. */
  readonly takesNextWord?: RegExp;
  /** The shell completes its value from the disk. */
  readonly isPath?: boolean;
  /** Turns every occurrence, in order, into the value. */
  readonly read: (texts: readonly string[], name: string) => Value;
}

export type Flags = Readonly<Record<string, Flag>>;
export type Values<Of extends Flags> = { readonly [Name in keyof Of]?: ReturnType<Of[Name]['read']> };

type Traits = Pick<Flag, 'alias' | 'bare' | 'takesNextWord' | 'isPath'>;

/** As in kubectl, the last occurrence wins. */
function single<Value>(
  placeholder: string | undefined,
  describe: string,
  expected: string,
  parse: (text: string) => Value | undefined,
  traits?: Traits,
): Flag<Value> {
  const read = (texts: readonly string[], name: string): Value => {
    const last = texts.at(-1) ?? '';
    const value = parse(last);
    if (value === undefined) throw new InputError(`--${name} must be ${expected}, not "${last}"`);
    return value;
  };
  return { placeholder, describe, read, ...traits };
}

export function toggle(describe: string, traits?: Traits): Flag<boolean> {
  const parse = (value: string): boolean | undefined =>
    /^(1|t|true)$/i.test(value) ? true : /^(0|f|false)$/i.test(value) ? false : undefined;
  return single(undefined, describe, 'true or false', parse, { bare: 'true', ...traits });
}

/** An empty value usually comes from an unset variable. It is refused, since the default may be another cluster. */
export function text(placeholder: string, describe: string, traits?: Traits): Flag<string> {
  const read = (texts: readonly string[], name: string): string => {
    const value = texts.at(-1);
    if (!value) throw new InputError(`--${name} is empty. Give it a value, or leave it out. Is a variable unset?`);
    return value;
  };
  return { placeholder, describe, read, ...traits };
}

export function texts(placeholder: string, describe: string, traits?: Traits): Flag<readonly string[]> {
  const each = text(placeholder, describe, traits);
  return { ...each, read: (values, name) => values.map((value) => each.read([value], name)) };
}

export function file(describe: string): Flag<string> {
  return text('FILE', describe, { isPath: true });
}

export function duration(describe: string): Flag<number> {
  return single('DURATION', describe, 'a duration with a unit, such as 90s or 5m', parseDuration);
}

export function integer(describe: string, least = 0, traits?: Traits): Flag<number> {
  const parse = (value: string): number | undefined =>
    /^\d{1,9}$/.test(value) && Number(value) >= least ? Number(value) : undefined;
  return single('N', describe, `a whole number, ${least} or more`, parse, traits);
}

export function number(describe: string): Flag<number> {
  return single('X', describe, 'a number, 0 or more', (value) =>
    /^(\d+\.?\d*|\.\d+)x?$/.test(value) ? Number.parseFloat(value) : undefined,
  );
}

export function choice<const Choice extends string>(
  choices: readonly Choice[],
  describe: string,
  traits?: Traits,
): Flag<Choice> {
  return {
    ...single(
      choices.join('|'),
      describe,
      choices.join(' or '),
      (value) => choices.find((each) => each === value),
      traits,
    ),
    choices,
  };
}
