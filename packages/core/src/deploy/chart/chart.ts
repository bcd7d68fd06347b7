import * as v from 'valibot';
import { InputError } from '../../model/errors.js';
import {
  type Infer,
  optionalBoolean,
  optionalString,
  optionalStrings,
  validateOptions,
} from '../../model/validation.js';

const ChartSchema = v.strictObject({
  /** A folder, an archive, `REPO/NAME`, a URL or an `oci://` reference. */
  ref: v.string(),
  version: optionalString,
  repo: optionalString,
  /** Files or URLs, or `-` for standard input. */
  values: optionalStrings,
  set: optionalStrings,
  setString: optionalStrings,
  setJson: optionalStrings,
  setFile: optionalStrings,
  setLiteral: optionalStrings,
  /** Begin with the last revision's values, as Helm's `--reset-then-reuse-values` does. */
  reuseValues: optionalBoolean,
  /** Go back to the chart's defaults, although the last revision had values. */
  resetValues: optionalBoolean,
});

/** A Helm chart and its values. Each field means what Helm's flag of that name means. */
export interface Chart extends Infer<typeof ChartSchema> {}

const SET_FLAGS = {
  set: '--set',
  setString: '--set-string',
  setJson: '--set-json',
  setFile: '--set-file',
  setLiteral: '--set-literal',
} as const;

export function checkChart(chart: Chart): void {
  validateOptions('a chart', ChartSchema, chart, 'diffRelease');
  if (!chart.ref) throw new InputError('the chart has no ref; give its folder, archive, name or URL');
  if (chart.reuseValues && chart.resetValues)
    throw new InputError('--reuse-values and --reset-values contradict each other; give one of them');
}

/** Each use of `--set`, `--set-string` and the other `--set-*` flags, as the flag and its text. */
export function setFlagsOf(chart: Chart): readonly (readonly [flag: string, text: string])[] {
  return Object.entries(SET_FLAGS).flatMap(([field, flag]) =>
    (chart[field as keyof typeof SET_FLAGS] ?? []).map((text) => [flag, text] as const),
  );
}

/** The names of the files that `--values` and `--set-file` give. */
export function filesOf({ values = [], setFile = [] }: Pick<Chart, 'values' | 'setFile'>): {
  readonly values: readonly string[];
  readonly setFile: readonly string[];
} {
  return { values: values.flatMap(namesIn), setFile: setFile.flatMap(setFilePairsIn).map(([, file]) => file) };
}

/** Helm reads one `--values` as a line of CSV, so a comma between double quotes is part of a name. */
function namesIn(list: string): readonly string[] {
  const names = list
    .split(/,(?=[^"]*(?:"[^"]*"[^"]*)*$)/)
    .map((name) => /^"(.*)"$/s.exec(name)?.[1]?.replaceAll('""', '"') ?? name);
  if (names.includes(''))
    throw new InputError(`--values=${list} has an empty file name; check the variable that should have given it`);
  return names;
}

/** The keys and files of one `--set-file`. */
export function setFilePairsIn(text: string): readonly (readonly [key: string, file: string])[] {
  return text.split(/(?<!\\),/).map((pair) => {
    const [, key = pair, file = ''] = /^((?:\\.|[^=])*)=(.*)$/s.exec(pair) ?? [];
    return [key, file];
  });
}

export function hasValues(chart: Chart): boolean {
  return Boolean(chart.values?.length) || setFlagsOf(chart).length > 0;
}
