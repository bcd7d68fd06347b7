// Which values a render begins with, and when it would lose the last ones.
import { InputError } from '../../model/errors.js';
import { type JsonMap, sameJson, stringifyJson } from '../../model/json.js';
import { timeOf } from '../../model/kinds.js';
import { shellWord } from '../../model/text.js';
import type { Address } from '../ownership/address.js';
import { namesHelm } from '../plan/helm-takeover.js';
import { isGood } from '../record/revisions.js';
import type { ReleaseStore } from '../record/store.js';
import type { Run } from '../survey/access.js';
import { type HelmHistory, readHelmHistory, textOf } from '../survey/helm.js';
import type { StoredRelease } from '../survey/release.js';
import { hasValues } from './chart.js';
import { keyTextOf, leavesOf, type ReadChart } from './given-values.js';
import type { RenderRequest } from './render.js';

const MAX_NAMED = 5;

/** What was deployed before this run, by us or by Helm. */
export interface EarlierDeploy {
  /** Set if this run takes the release over from Helm. */
  readonly helm?: HelmHistory | undefined;
  /** What the render begins with, if it keeps the earlier values. */
  readonly base: Pick<RenderRequest, 'baseValues' | 'earlierText'>;
  /** Otherwise: the values that the render's take the place of, and whose they are. */
  readonly replaced?: { readonly values: JsonMap; readonly whose: string } | undefined;
}

export async function earlierDeployOf(
  chart: ReadChart,
  { address, record, manifests }: StoredRelease,
  store: ReleaseStore,
  run: Run,
): Promise<EarlierDeploy> {
  const { signal, hintFlags = [] } = run.options;
  const takesOver = namesHelm(run.options.from);
  const isBare = !hasValues(chart) && !chart.resetValues;
  const rendered = record.revisions.filter((each) => each.chart);
  const good = rendered.findLast(isGood);
  const isTakenOver = good !== undefined && !record.helmReleases?.length;
  const helm = isTakenOver && !takesOver ? undefined : await readHelmHistory(address, run);
  const where = `"${address.name}" in namespace "${address.namespace}"`;

  if (helm && (!isTakenOver || helm.changedAt > timeOf(good?.startedAt))) {
    if (!takesOver && record.revisions.length === 0)
      throw new InputError(`Helm has a release ${where}. To take it over, pass --from=helm`);
    const { config: values = {} } = helm.deployed;
    if (isEmpty(values)) return { helm, base: {} };
    if (!chart.reuseValues && !(takesOver && isBare))
      return { helm, base: {}, replaced: { values, whose: "Helm's release" } };
    run.warn(
      `the values are those of Helm's release. Later deploys need them too, so save them while Helm still has them: ${saveValuesCommand(address, hintFlags)}`,
    );
    return { helm, base: { baseValues: values, earlierText: textOf(helm.deployed) } };
  }

  const last = good ?? rendered.at(-1);
  if (!last && takesOver && isBare)
    throw new InputError(
      `no Secret holds a Helm release ${where}, so there are no values to take over. Check the name and the namespace, give the values with --values, or pass --reset-values for the chart's defaults`,
    );
  if (!last && record.isInstalled && isBare)
    run.warn("the release was last deployed from manifests, and now gets the chart's default values");
  const values = last && !chart.resetValues && (await store.valuesOf(last, signal));
  if (!last || !values) return { base: {} };
  // The takeover is repeated as it was, and nothing has changed the values since.
  const isRepeated = isBare && sameJson(helm?.deployed.config, values);
  if (!chart.reuseValues && !isRepeated) return { base: {}, replaced: { values, whose: `revision ${last.revision}` } };
  return { base: { baseValues: values, earlierText: stringifyJson(manifests ?? []) } };
}

/** Throws if the earlier values would be dropped for none, or for an empty file. */
export function refuseLostValues({ replaced }: EarlierDeploy, values: JsonMap, chart: ReadChart): void {
  if (!replaced || chart.resetValues) return;
  const remedy = "pass --reuse-values to keep them, or pass --reset-values for the chart's defaults";
  if (isEmpty(values))
    throw new InputError(
      `no values are given, and ${replaced.whose} had some, which would all be dropped. Give them with --values, ${remedy}`,
    );
  const dropped = droppedKeysText(replaced.values, values);
  if (chart.emptyFile && dropped)
    throw new InputError(
      `${chart.emptyFile} is empty, and ${replaced.whose} had values for ${dropped}. Check what should have written it, ${remedy}`,
    );
}

/** The user is about to be told to delete Helm's record, which may hold the only copy. */
export function warnOfDroppedValues(
  { helm, replaced }: EarlierDeploy,
  values: JsonMap,
  address: Address,
  run: Run,
): void {
  const dropped = helm && replaced && droppedKeysText(replaced.values, values);
  if (dropped)
    run.warn(
      `Helm's release has values for ${dropped}, which this deploy lacks. To keep them, pass --reuse-values. To save them: ${saveValuesCommand(address, run.options.hintFlags ?? [])}`,
    );
}

function isEmpty(values: JsonMap): boolean {
  return Object.keys(values).length === 0;
}

function droppedKeysText(before: JsonMap, after: JsonMap): string {
  const keysIn = (values: JsonMap): ReadonlySet<string> =>
    new Set(leavesOf(values).map(([path]) => keyTextOf(path).replace(/\[\d+\].*/, '')));
  const kept = keysIn(after);
  const dropped = [...keysIn(before)].filter((key) => !kept.has(key));
  return `${dropped.slice(0, MAX_NAMED).join(', ')}${dropped.length > MAX_NAMED ? ' and more' : ''}`;
}

const HELM_SPELLINGS: Readonly<Record<string, string>> = {
  '--context': '--kube-context',
  '--server': '--kube-apiserver',
};

function saveValuesCommand({ name, namespace }: Address, hintFlags: readonly string[]): string {
  const flags = hintFlags.map((word) => HELM_SPELLINGS[word] ?? word);
  const words = ['helm', 'get', 'values', name, '-n', namespace, ...flags, '-o', 'yaml'];
  return `${words.map(shellWord).join(' ')} > ${name}-values.yaml`;
}
