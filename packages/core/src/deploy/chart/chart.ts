import { InputError } from '../../model/errors.js';
import { checkOptions, type Names } from '../../model/options.js';

/** A Helm chart and its values. Each field means what Helm's flag of that name means. */
export interface Chart {
  /** A folder, an archive, `REPO/NAME`, a URL or an `oci://` reference. */
  readonly ref: string;
  readonly version?: string | undefined;
  readonly repo?: string | undefined;
  /** Files or URLs, or `-` for standard input. */
  readonly values?: readonly string[] | undefined;
  readonly set?: readonly string[] | undefined;
  readonly setString?: readonly string[] | undefined;
  readonly setJson?: readonly string[] | undefined;
  readonly setFile?: readonly string[] | undefined;
  readonly setLiteral?: readonly string[] | undefined;
  /** Begin with the last revision's values, as Helm's `--reset-then-reuse-values` does. */
  readonly reuseValues?: boolean | undefined;
  /** Go back to the chart's defaults, although the last revision had values. */
  readonly resetValues?: boolean | undefined;
}

const SET_FLAGS = {
  set: '--set',
  setString: '--set-string',
  setJson: '--set-json',
  setFile: '--set-file',
  setLiteral: '--set-literal',
} as const;

const FIELDS: Names<Chart> = {
  ref: 0,
  version: 0,
  repo: 0,
  values: 0,
  set: 0,
  setString: 0,
  setJson: 0,
  setFile: 0,
  setLiteral: 0,
  reuseValues: 0,
  resetValues: 0,
};

export function checkChart(chart: Chart): void {
  checkOptions('a chart', chart, FIELDS);
  if (!chart.ref) throw new InputError('the chart has no ref; give its folder, archive, name or URL');
  if (chart.reuseValues && chart.resetValues)
    throw new InputError('--reuse-values and --reset-values contradict each other; give one of them');
}

/** Each `--set` or one of its kin, as its flag and its text. */
export function settingsOf(chart: Chart): readonly (readonly [flag: string, text: string])[] {
  return Object.entries(SET_FLAGS).flatMap(([field, flag]) =>
    (chart[field as keyof typeof SET_FLAGS] ?? []).map((text) => [flag, text] as const),
  );
}

/** The names of the files that `--values` and `--set-file` give. */
export function filesOf({ values = [], setFile = [] }: Pick<Chart, 'values' | 'setFile'>): {
  readonly values: readonly string[];
  readonly setFile: readonly string[];
} {
  return { values: values.flatMap(namesIn), setFile: setFile.flatMap(pairsIn).map(([, file]) => file) };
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
export function pairsIn(text: string): readonly (readonly [key: string, file: string])[] {
  return text.split(/(?<!\\),/).map((pair) => {
    const [, key = pair, file = ''] = /^((?:\\.|[^=])*)=(.*)$/s.exec(pair) ?? [];
    return [key, file];
  });
}

export function hasValues(chart: Chart): boolean {
  return Boolean(chart.values?.length) || settingsOf(chart).length > 0;
}
