// Checks unknown data against valibot schemas, and words the result. No message here quotes the value that was checked,
// because it may be a Secret's or a password.
import * as v from 'valibot';
import { InputError } from './errors.js';
import { isMap } from './json.js';
import { closest } from './suggest.js';
import { oneLine } from './text.js';

/**
 * The type of the values that a schema accepts. The compiler drops the doc comments of entries that are spread in from
 * another file, so a public interface also extends the interface that those entries come from.
 */
export type Infer<Schema extends v.GenericSchema> = Readonly<v.InferOutput<Schema>>;

/** The first place where a value does not fit its schema. */
export interface SchemaViolation {
  /** Such as `members[3].name`. It is empty for the value as a whole. */
  readonly field: string;
  /** The same place, as keys and indexes. */
  readonly path: readonly (string | number)[];
  /** Such as `must be a string`. A message that is given to a schema or a check must have the same form. */
  readonly problem: string;
}

/**
 * Throws `toError`'s error unless the value fits. The caller goes on with its own value and not with valibot's copy,
 * so unknown fields and the order of keys are kept. The schema must therefore have no transforms and no defaults.
 */
export function assertValid<Schema extends v.GenericSchema>(
  schema: Schema,
  value: unknown,
  toError: (violation: SchemaViolation) => Error,
): asserts value is Infer<Schema> {
  const [issue] = v.safeParse(schema, value, { abortEarly: true, message: problemOf }).issues ?? [];
  if (!issue) return;
  const path = (issue.path ?? []).map(({ key }) => (typeof key === 'number' ? key : oneLine(String(key), 100)));
  const field = path.map((key, index) => (typeof key === 'number' ? `[${key}]` : index > 0 ? `.${key}` : key)).join('');
  throw toError({ field, path, problem: issue.message });
}

const TYPE_NAMES: Readonly<Record<string, string>> = {
  string: 'a string',
  number: 'a number',
  finite: 'a number',
  integer: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a map',
  loose_object: 'a map',
  strict_object: 'a map',
  record: 'a map',
};

/** It replaces valibot's own messages, which quote the value. */
function problemOf({ type, expected, requirement, path }: v.BaseIssue<unknown>): string {
  if (path?.at(-1)?.origin === 'key') return expected === 'never' ? 'is not a known field' : 'is missing';
  if (type === 'min_value') return `must be ${requirement} or more`;
  if (type === 'max_value') return `must be ${requirement} or less`;
  // valibot lists alternatives as `("a" | "b")`.
  return `must be ${TYPE_NAMES[type] ?? expected?.replace(/^\(|\)$/g, '').replaceAll(' | ', ' or ') ?? 'valid'}`;
}

/**
 * Refuses an unknown option or a value of the wrong type, since ignoring `dryRun`, a misspelt `prune` or
 * `prune: 'false'` would write what was not meant. An option that is `undefined` counts as absent.
 *
 * A function that writes gives the name of its `preview`. Any other function only reads, so it accepts `dryRun`.
 */
export function validateOptions(
  functionName: string,
  schema: v.StrictObjectSchema<v.ObjectEntries, undefined>,
  options: unknown,
  preview?: string,
): void {
  if (!isMap(options)) throw new InputError(`${functionName} takes its options as an object.`);
  const names = Object.keys(schema.entries);
  const given = new Map(Object.entries(options).filter(([, value]) => value !== undefined));
  if (!names.includes('dryRun')) {
    if (preview && given.has('dryRun') && given.get('dryRun') !== false)
      throw new InputError(`${functionName} has no dry run. To see what it would do, call ${preview}.`);
    given.delete('dryRun');
  }
  // A misspelt option is named before the required one that it was meant to be, which valibot would report as missing.
  const unknownName = [...given.keys()].find((name) => !names.includes(name));
  if (unknownName !== undefined) {
    const meant = closest(unknownName, names);
    const remedy = meant ? `Did you mean "${meant}"?` : `It takes ${names.sort().join(', ')}.`;
    throw new InputError(`${functionName} has no option "${unknownName}". ${remedy}`);
  }
  assertValid(
    schema,
    Object.fromEntries(given),
    ({ field, problem }) => new InputError(`${functionName}: the option "${field}" ${problem}.`),
  );
}

/** An array whose type is read-only. */
export function listOf<Item>(item: v.GenericSchema<Item>): v.GenericSchema<readonly Item[]> {
  return v.array(item);
}

/** A callback. Only the compiler can check its parameters and its result. */
export function callback<Signature extends (...args: never[]) => unknown>(): v.GenericSchema<Signature> {
  return v.custom((value) => typeof value === 'function', 'must be a function');
}

export const optionalString = v.optional(v.string());
export const optionalStrings = v.optional(listOf(v.string()));
export const optionalBoolean = v.optional(v.boolean());
export const optionalNumber = v.optional(v.number());
export const finiteNumber: v.GenericSchema<number> = v.pipe(v.number(), v.finite());
export const nonNegativeNumber: v.GenericSchema<number> = v.pipe(v.number(), v.minValue(0));

/** It does not use `instanceof`, which would refuse a signal from another realm, such as a test runner's. */
export const optionalSignal = v.optional(
  v.custom<AbortSignal>((value) => isMap(value) && 'aborted' in value, 'must be an AbortSignal'),
);
