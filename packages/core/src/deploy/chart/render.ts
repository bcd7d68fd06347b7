// Turns Helm's output into manifests.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { parseSources } from '../../manifest/parse.js';
import { type ManifestSource, withoutPlace } from '../../manifest/source.js';
import { InputError } from '../../model/errors.js';
import { hookOf, withHelmsHooksOnly } from '../../model/hooks.js';
import { type JsonMap, parseJson } from '../../model/json.js';
import type { Manifest } from '../../model/manifest.js';
import { type KubeObject, keyOfObject } from '../../model/object.js';
import type { ChartInput } from '../plan/plan.js';
import { type HelmRelease, helmManifestsOf } from '../survey/helm.js';
import type { Chart } from './chart.js';
import { keyTextOf, leavesOf } from './given-values.js';
import type { Helm, RenderInput } from './helm-program.js';

export interface Render extends ChartInput {
  readonly manifests: readonly Manifest[];
  readonly notes: string | undefined;
}

export interface RenderRequest extends RenderInput {
  /** The text that was rendered from the base values the last time. */
  readonly earlierText?: string | undefined;
}

export async function render(
  helm: Helm,
  chart: Chart,
  request: RenderRequest,
  warn: (message: string) => void,
): Promise<Render> {
  const dryRun = async (input: RenderInput): Promise<HelmRelease> =>
    parseJson(await helm.dryRun(input)) as unknown as HelmRelease;
  const first = await dryRun(request);
  const integers = misprintedIntegers(first, request);
  const baseSettings = Array.from(integers, ([key, value]) => `${key}=${value}`);
  if (integers.size > 0)
    warn(
      `Helm reads a large whole number from a file as a float. In a values file, put the value of ${[...integers.keys()].join(', ')} in quotes, or give it with --set`,
    );
  const release = baseSettings.length > 0 ? await dryRun({ ...request, baseSettings }) : first;
  const isFolder = !chart.repo && statSync(chart.ref, { throwIfNoEntry: false })?.isDirectory();
  const fileOf = (path: string): string => (isFolder ? join(chart.ref, path.slice(path.indexOf('/'))) : path);
  return {
    manifests: manifestsIn(release, warn, fileOf),
    ...chartInputOf(release),
    notes: release.info.notes?.trim() || undefined,
  };
}

export function chartInputOf({ chart: { metadata }, config = {} }: HelmRelease): ChartInput {
  const { name, version, appVersion } = metadata;
  return { summary: { name, version, appVersion }, values: config };
}

/** A Helm release's ordinary objects and its hooks. `fileOf` gives the file name to show for a template's path. */
export function manifestsIn(
  release: HelmRelease,
  warn: (message: string) => void = () => {},
  fileOf: (path: string) => string = String,
): readonly Manifest[] {
  const [, ...pieces] = (release.manifest ?? '').split(/^---\n# Source: (.*)\n/m);
  const sources = [
    ...pieces.flatMap((path, index) =>
      index % 2 === 0 ? { file: fileOf(path), content: pieces[index + 1] ?? '' } : [],
    ),
    ...(release.hooks ?? []).map(({ path, manifest }) => ({ file: fileOf(path), content: `${manifest}\n` })),
  ];
  return parseRendered(sources, warn).map((each) => ({ ...each, object: withHelmsHooksOnly(each.object) }));
}

/** An id that is unique among the objects of one render, although hooks may share a name. */
export function renderedIdOf(object: KubeObject): string {
  return `${keyOfObject(object)} ${hookOf(object)?.names.join() ?? ''}`;
}

/** The lines of Helm's output do not match those of the template, so an object's place is its template's first line. */
export function parseRendered(
  sources: readonly ManifestSource[],
  warn: (message: string) => void,
): readonly Manifest[] {
  try {
    return parseSources(sources, { onWarning: (message) => warn(message.replace(/:\d+: /, ': ')) }).map(
      ({ object, place }) => ({ object, ...(place && { place: { file: place.file, line: 1 } }) }),
    );
  } catch (error) {
    if (!(error instanceof InputError) || !error.place) throw error;
    const { file, line } = error.place;
    throw new InputError(`in line ${line} of an object that it renders: ${withoutPlace(error)}`, { file, line: 1 });
  }
}

/**
 * `--set tag=20240101` gives an integer, but the same number from stored values is a float, which a template prints as
 * 2.0240101e+07. Returns the base values that this render prints as floats and the last one did not.
 */
function misprintedIntegers(
  release: HelmRelease,
  { baseValues, earlierText = '' }: RenderRequest,
): ReadonlyMap<string, number> {
  const largeIn = (values: JsonMap | undefined): ReadonlyMap<string, number> =>
    new Map(
      leavesOf(values).flatMap(([path, value]) =>
        typeof value === 'number' && Number.isSafeInteger(value) && Math.abs(value) >= 1e6
          ? [[keyTextOf(path), value]]
          : [],
      ),
    );
  const effective = largeIn(release.config);
  const candidates = [...largeIn(baseValues)].filter(([key, value]) => effective.get(key) === value);
  if (candidates.length === 0) return new Map();
  const withSecretsDecoded = (text: string): string =>
    [text, ...(text.match(/[A-Za-z\d+/]{7,}/g) ?? []).map((word) => Buffer.from(word, 'base64'))].join(' ');
  const now = withSecretsDecoded(helmManifestsOf(release));
  const before = withSecretsDecoded(earlierText);
  return new Map(
    candidates.filter(([, value]) => {
      const asFloat = value.toExponential().replace(/e\+(\d)$/, 'e+0$1');
      return now.includes(asFloat) && !before.includes(asFloat);
    }),
  );
}
