import type { Environment } from '@marcbachmann/cel-js';
import { InputError } from '../../model/errors.js';
import { isMap, type Json } from '../../model/json.js';
import type { KubeObject } from '../../model/object.js';
import { closest } from '../../model/suggest.js';

/** `true`, `false`, or why the expression has no value yet. */
export type Predicate = (object: KubeObject) => boolean | string;

/** Whether an expression that is true lets the object pass, or holds it back. */
type Purpose = 'passes' | 'holds back';

const USUAL_FIELDS = ['apiVersion', 'kind', 'metadata', 'spec', 'status', 'data', 'self', 'object'];
const OPTIONS = { homogeneousAggregateLiterals: false, enableOptionalTypes: true };

/** `anyVariable` allows any variable. `usualFields` allows only the usual fields, and is used to find misspellings. */
let environments: { readonly anyVariable: Environment; readonly usualFields: Environment } | undefined;
const compiled = new Map<string, Predicate>();

/** Most runs have no expression, so the library is loaded only for those that do. */
export async function loadCel(): Promise<void> {
  const { Environment } = await import('@marcbachmann/cel-js');
  environments ??= {
    anyVariable: new Environment({ ...OPTIONS, unlistedVariablesAreDyn: true }),
    usualFields: USUAL_FIELDS.reduce(
      (environment, name) => environment.registerVariable(name, 'dyn'),
      new Environment(OPTIONS),
    ),
  };
}

/** The object's top-level fields are variables, as in Flux, and `self` is the whole. Needs `loadCel` first. */
export function compileCel(expression: string, purpose: Purpose = 'passes'): Predicate {
  const key = `${purpose} ${expression}`;
  const known = compiled.get(key);
  if (known) return known;
  if (!environments) throw new Error('CEL is not loaded');
  const refuse = (why: string): InputError => new InputError(`the expression "${expression}" ${why}`);

  const { valid, type = '', error } = environments.anyVariable.check(expression);
  if (!valid) throw refuse(`is not valid CEL: ${withWholeCharacter(firstLine(error), expression, error?.range?.end)}`);
  if (!['bool', 'dyn'].includes(String(type))) throw refuse(`gives ${type}, not true or false`);
  // A misspelt variable would be a field that is missing for ever.
  const unknownName = /^Unknown variable: (\w+)/.exec(firstLine(environments.usualFields.check(expression).error))?.[1];
  if (unknownName && /^[A-Z]/.test(unknownName))
    throw refuse(
      `uses ${unknownName} as a field. Write '${unknownName}' for the word: did the shell remove the quotes?`,
    );
  const meant = unknownName && closest(unknownName, USUAL_FIELDS);
  if (meant) throw refuse(`uses "${unknownName}". Did you mean "${meant}"?`);

  const evaluate = environments.anyVariable.parse(guardAbsentConditions(expression, purpose));
  const predicate: Predicate = (object) => {
    const self = withIntegers(object as Json) as object;
    let result: unknown;
    try {
      result = evaluate({ ...self, self, object: self });
    } catch (failure) {
      const why = firstLine(failure);
      // A field that is absent or null may be set later, but one of another type will stay so.
      if (/^(no such overload|found no matching overload|Logical operator requires)/.test(why) && !/null/.test(why))
        throw refuse(`mixes types: ${why}. Convert with int(), double() or string().`);
      return /index out of bounds/.test(why) ? 'a list lacks the entry' : why;
    }
    if (typeof result !== 'boolean' && result !== null)
      throw refuse(`gives a ${typeof result === 'bigint' ? 'number' : typeof result}, not true or false`);
    return result === true;
  };
  compiled.set(key, predicate);
  return predicate;
}

/** Matches `LIST.filter(c, c.type == "T")` where `.all(TEST)` follows. */
const ALL_OF_TYPE =
  /(?<![\w.])\w[\w.]*\s*\.filter\(\s*(\w+)\s*,\s*\1\.type\s*==\s*(["'])[^"']+\2\s*\)(?=\s*\.all\(([^)]*))/g;

/**
 * `conditions.filter(c, c.type == 'Ready').all(...)`, Flux's usual form, is true of anything until that condition is
 * written. This makes it a missing field instead. Only "no fault of this type is true" may pass on an absence.
 */
function guardAbsentConditions(expression: string, purpose: Purpose): string {
  return expression.replace(ALL_OF_TYPE, (list: string, _name: string, _quote: string, test: string) =>
    purpose === 'passes' && !/==\s*["']True["']/.test(test) ? list : `(size(${list}[0]) > 0 ? ${list} : [])`,
  );
}

/** JSON has only doubles, and CEL does not mix them with the integers in an expression. */
function withIntegers(value: Json | undefined): unknown {
  if (Array.isArray(value)) return value.map(withIntegers);
  if (isMap(value))
    return Object.fromEntries(
      Object.entries(value).flatMap(([name, each]) => (each === undefined ? [] : [[name, withIntegers(each)]])),
    );
  return typeof value === 'number' && Number.isSafeInteger(value) ? BigInt(value) : value;
}

function firstLine(error: unknown): string {
  return error instanceof Error ? (error.message.split('\n')[0] ?? '') : '';
}

/** The parser reads code units, so it quotes only the first half of an emoji that it stops at. */
function withWholeCharacter(message: string, expression: string, stoppedAt = 0): string {
  return /[\ud800-\udbff]$/.test(message) ? message + expression.charAt(stoppedAt) : message;
}
