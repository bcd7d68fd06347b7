import { type Chart, InputError, type Manifest } from '@rollout-await/core';
import type { Io } from '../process.js';
import { type Flag, text, texts, toggle, type Values } from './flag.js';
import { FILE_FLAGS, requiredManifests } from './targets.js';

const CHART_VERSION = text('VERSION', "The chart's version, or a range");

/** Given bare and without a chart, it asks for the plugin's own version, as it does with every command. */
const VERSION: Flag<string | true> = {
  ...CHART_VERSION,
  bare: 'true',
  takesNextWord: /^(v?\d|[\^~<>=*])/,
  read: (given, name) => (given.at(-1) === 'true' ? true : CHART_VERSION.read(given, name)),
};

export const SOURCE_FLAGS = {
  ...FILE_FLAGS,
  chart: text('REF', 'Render a chart with helm; needs --release', { isPath: true }),
};

export const CHART_FLAGS = {
  version: VERSION,
  repo: text('URL', "The chart's repository"),
  values: texts('FILE|URL|-', "The chart's values; repeatable", { isPath: true }),
  set: texts('KEY=VALUE', 'Set values, as in Helm; repeatable'),
  'set-string': texts('KEY=VALUE', 'The same, as strings'),
  'set-json': texts('KEY=JSON', 'The same, from JSON'),
  'set-file': texts('KEY=FILE', 'The same, from files'),
  'set-literal': texts('KEY=VALUE', 'One string, taken as it is'),
  'reuse-values': toggle("Begin with the last revision's values"),
  'reset-values': toggle("Drop the last revision's values"),
};

type SourceValues = Values<typeof CHART_FLAGS & typeof SOURCE_FLAGS>;

export type Source =
  | { readonly release: string; readonly content: readonly Manifest[] | Chart }
  | { readonly release?: undefined; readonly content: readonly Manifest[] };

/** What `apply` or `diff` is to deploy: the manifests of `-f` or `-k`, or the chart. */
export async function sourceFrom(
  operands: readonly string[],
  flags: SourceValues & { readonly release?: string },
  io: Io,
): Promise<Source> {
  const { chart: ref, release } = flags;
  if (ref === undefined) {
    const chartFlag = Object.keys(CHART_FLAGS).find((name) => name in flags);
    if (chartFlag) throw new InputError(`--${chartFlag} needs --chart=REF`);
    const content = await requiredManifests(operands, flags, io);
    return release ? { release, content } : { content };
  }
  if (flags.version === true) throw new InputError("--version needs the chart's version, such as --version=1.2.3");
  if (operands.length > 0)
    throw new InputError(`unexpected "${operands[0]}". Name the chart with --chart, and the release with --release.`);
  if (flags.filename)
    throw new InputError('-f names manifests, so it cannot be used with --chart. Give values with --values.');
  if (flags.kustomize) throw new InputError('-k and --chart cannot be used together; give one of them');
  if (!release) throw new InputError('--chart needs --release=NAME, which is the name that Helm would give it');
  const content = {
    ref,
    version: flags.version,
    repo: flags.repo,
    values: flags.values,
    set: flags.set,
    setString: flags['set-string'],
    setJson: flags['set-json'],
    setFile: flags['set-file'],
    setLiteral: flags['set-literal'],
    reuseValues: flags['reuse-values'],
    resetValues: flags['reset-values'],
  };
  return { release, content };
}
