// Chooses the values that a render begins with, and refuses a render that would lose the last deploy's values.
import { InputError } from '../../model/errors.js';
import { type JsonMap, sameJson, stringifyJson } from '../../model/json.js';
import { timeOf } from '../../model/kinds.js';
import { listText, shellWord } from '../../model/text.js';
import type { ReleaseAddress } from '../ownership/address.js';
import { includesHelm } from '../plan/helm-takeover.js';
import { isGoodRevision } from '../record/revisions.js';
import type { ReleaseStore } from '../record/store.js';
import type { DeployContext } from '../survey/access.js';
import { type HelmHistory, helmManifestsOf, readHelmHistory } from '../survey/helm.js';
import type { StoredRelease } from '../survey/release.js';
import { hasValues } from './chart.js';
import { keyTextOf, leavesOf, type ReadChart } from './given-values.js';
import type { RenderRequest } from './render.js';

const MAX_KEYS_SHOWN = 5;

/** What was deployed before this run, by us or by Helm. */
interface EarlierDeploy {
  /** Set if this run takes the release over from Helm. */
  readonly helm?: HelmHistory | undefined;
  /** What the render begins with, if it keeps the earlier values. */
  readonly base: Pick<RenderRequest, 'baseValues' | 'earlierText'>;
  /** If the render does not keep the earlier values: those values, and what a message calls their owner. */
  readonly replaced?: { readonly values: JsonMap; readonly owner: string } | undefined;
}

export async function earlierDeployOf(
  chart: ReadChart,
  { address, record, manifests }: StoredRelease,
  store: ReleaseStore,
  run: DeployContext,
): Promise<EarlierDeploy> {
  const { signal, hintFlags = [] } = run.options;
  const takesOver = includesHelm(run.options.from);
  const givesNoValues = !hasValues(chart) && !chart.resetValues;
  const rendered = record.revisions.filter((each) => each.chart);
  const good = rendered.findLast(isGoodRevision);
  const isTakenOver = good !== undefined && !record.helmReleases?.length;
  const helm = isTakenOver && !takesOver ? undefined : await readHelmHistory(address, run);
  const where = `"${address.name}" in namespace "${address.namespace}"`;

  if (helm && (!isTakenOver || helm.changedAt > timeOf(good?.startedAt))) {
    if (!takesOver && record.revisions.length === 0)
      throw new InputError(`Helm has a release ${where}. To take it over, pass --from=helm`);
    const { config: values = {} } = helm.deployed;
    if (isEmpty(values)) return { helm, base: {} };
    if (!chart.reuseValues && !(takesOver && givesNoValues))
      return { helm, base: {}, replaced: { values, owner: "Helm's release" } };
    run.warn(
      `the values are those of Helm's release. Later deploys need them too, so save them while Helm still has them: ${saveValuesCommand(address, hintFlags)}`,
    );
    return { helm, base: { baseValues: values, earlierText: helmManifestsOf(helm.deployed) } };
  }

  const last = good ?? rendered.at(-1);
  if (!last && takesOver && givesNoValues)
    throw new InputError(
      `no Secret holds a Helm release ${where}, so there are no values to take over. Check the name and the namespace, give the values with --values, or pass --reset-values for the chart's defaults`,
    );
  if (!last && record.isInstalled && givesNoValues)
    run.warn("the release was last deployed from manifests, and now gets the chart's default values");
  const values = last && !chart.resetValues && (await store.valuesOf(last, signal));
  if (!last || !values) return { base: {} };
  // The same takeover command runs again, and the values are still Helm's, so it keeps them as the first run did.
  const isRepeated = givesNoValues && sameJson(helm?.deployed.config, values);
  if (!chart.reuseValues && !isRepeated) return { base: {}, replaced: { values, owner: `revision ${last.revision}` } };
  return { base: { baseValues: values, earlierText: stringifyJson(manifests ?? []) } };
}

/** Throws if the earlier values would be dropped for none, or for an empty file. */
export function refuseLostValues({ replaced }: EarlierDeploy, values: JsonMap, chart: ReadChart): void {
  if (!replaced || chart.resetValues) return;
  const remedy = "pass --reuse-values to keep them, or pass --reset-values for the chart's defaults";
  if (isEmpty(values))
    throw new InputError(
      `no values are given, and ${replaced.owner} had some, which would all be dropped. Give them with --values, ${remedy}`,
    );
  const dropped = droppedKeysText(replaced.values, values);
  if (chart.emptyFile && dropped)
    throw new InputError(
      `${chart.emptyFile} is empty, and ${replaced.owner} had values for ${dropped}. Check what should have written it, ${remedy}`,
    );
}

/** After a takeover we tell the user to delete Helm's record, which may hold the only copy of these values. */
export function warnOfDroppedValues(
  { helm, replaced }: EarlierDeploy,
  values: JsonMap,
  address: ReleaseAddress,
  run: DeployContext,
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
  return listText(dropped, MAX_KEYS_SHOWN);
}

const HELM_FLAG_NAMES: Readonly<Record<string, string>> = {
  '--context': '--kube-context',
  '--server': '--kube-apiserver',
};

function saveValuesCommand({ name, namespace }: ReleaseAddress, hintFlags: readonly string[]): string {
  const flags = hintFlags.map((word) => HELM_FLAG_NAMES[word] ?? word);
  const words = ['helm', 'get', 'values', name, '-n', namespace, ...flags, '-o', 'yaml'];
  return `${words.map(shellWord).join(' ')} > ${name}-values.yaml`;
}
