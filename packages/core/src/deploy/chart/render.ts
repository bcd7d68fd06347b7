// From Helm's output to manifests.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { parseSources } from '../../manifest/parse.js';
import { type Source, withoutPlace } from '../../manifest/source.js';
import { InputError } from '../../model/errors.js';
import { hookOf, withHelmsHooksOnly } from '../../model/hooks.js';
import { type JsonMap, parseJson } from '../../model/json.js';
import type { Manifest } from '../../model/manifest.js';
import { type KubeObject, keyOfObject } from '../../model/object.js';
import type { ChartSummary } from '../../model/report.js';
import { type HelmRelease, textOf } from '../survey/helm.js';
import type { Chart } from './chart.js';
import { leavesOf } from './given-values.js';
import type { Helm, RenderInput } from './helm-program.js';

export interface Render {
  readonly manifests: readonly Manifest[];
  readonly summary: ChartSummary;
  readonly values: JsonMap;
  readonly notes: string | undefined;
}

export interface RenderRequest extends RenderInput {
  /** What the base values gave when they were last rendered. */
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
  const baseSettings = settingsForWholeNumbers(first, request);
  const release = baseSettings.length > 0 ? await dryRun({ ...request, baseSettings }) : first;
  const { name, version, appVersion } = release.chart.metadata;
  const isFolder = !chart.repo && statSync(chart.ref, { throwIfNoEntry: false })?.isDirectory();
  const fileOf = (path: string): string => (isFolder ? join(chart.ref, path.slice(path.indexOf('/'))) : path);
  return {
    manifests: manifestsIn(release, warn, fileOf),
    summary: { name, version, appVersion },
    values: release.config ?? {},
    notes: release.info.notes?.trim() || undefined,
  };
}

/** Its ordinary objects and its hooks. `fileOf` says where the template of this path is. */
export function manifestsIn(
  release: HelmRelease,
  warn: (message: string) => void,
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

/** Tells the objects of one render apart, although hooks may share a name. */
export function renderedIdOf(object: KubeObject): string {
  return `${keyOfObject(object)} ${hookOf(object)?.names.join() ?? ''}`;
}

/** A line of the output is not that line of the template, so an object's place is its template's first line. */
export function parseRendered(sources: readonly Source[], warn: (message: string) => void): readonly Manifest[] {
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
 * 2.0240101e+07. These settings make integers again of those that the last render did not print so.
 */
function settingsForWholeNumbers(
  release: HelmRelease,
  { baseValues, earlierText = '' }: RenderRequest,
): readonly string[] {
  const settingsIn = (values: JsonMap | undefined): readonly string[] =>
    leavesOf(values).flatMap(([path, value]) => {
      if (typeof value !== 'number' || !Number.isSafeInteger(value)) return [];
      const asFloat = value.toExponential().replace(/e\+(\d)$/, 'e+0$1');
      if (Math.abs(value) < 1e6 || !textOf(release).includes(asFloat) || earlierText.includes(asFloat)) return [];
      const steps = path.map((step) =>
        typeof step === 'number' ? `[${step}]` : `.${step.replace(/[.,=[\]\\]/g, '\\$&')}`,
      );
      return `${steps.join('').slice(1)}=${value}`;
    });
  const inForce = new Set(settingsIn(release.config));
  return settingsIn(baseValues).filter((setting) => inForce.has(setting));
}
