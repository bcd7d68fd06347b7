// Which values a render begins with, and when it would lose the last ones.
import { InputError } from '../../model/errors.js';
import { type JsonMap, stringifyJson } from '../../model/json.js';
import { shellWord } from '../../model/text.js';
import { type Address, digestOf } from '../ownership/address.js';
import { namesHelm } from '../plan/helm-takeover.js';
import { isGood } from '../record/revisions.js';
import type { ReleaseStore } from '../record/store.js';
import type { Run } from '../survey/access.js';
import { type HelmHistory, readHelmHistory, textOf } from '../survey/helm.js';
import type { StoredRelease } from '../survey/release.js';
import { type Chart, hasValues } from './chart.js';
import type { RenderRequest } from './render.js';

export interface EarlierDeploy extends Pick<RenderRequest, 'baseValues' | 'earlierText'> {
  /** Set if this run takes the release over from Helm. */
  readonly helm?: HelmHistory | undefined;
  /** The error for a render that turns out to have no values, where the last one had some. */
  readonly loss?: InputError | undefined;
}

export function isEmpty(values: JsonMap | undefined): boolean {
  return Object.keys(values ?? {}).length === 0;
}

export async function earlierDeployOf(
  chart: Chart,
  { address, record, manifests }: StoredRelease,
  store: ReleaseStore,
  run: Run,
): Promise<EarlierDeploy> {
  const { from, signal, hintFlags = [] } = run.options;
  const rendered = record.revisions.filter((each) => each.chart);
  const good = rendered.findLast(isGood);
  const helm = good && !namesHelm(from) ? undefined : await readHelmHistory(address, run);
  const wantsEarlier = chart.reuseValues || (namesHelm(from) && !hasValues(chart) && !chart.resetValues);
  const lossOf = (whose: string, keep: string): InputError | undefined =>
    chart.resetValues
      ? undefined
      : new InputError(
          `no values are given, and ${whose} had some, which would all be dropped. Give them with --values, pass ${keep} to keep them, or pass --reset-values for the chart's defaults`,
        );

  if (helm && !good) {
    const { config } = helm.deployed;
    if (!namesHelm(from) && record.revisions.length === 0)
      throw new InputError(
        `Helm has a release "${address.name}" in namespace "${address.namespace}". To take it over, pass --from=helm`,
      );
    if (isEmpty(config)) return { helm };
    if (!wantsEarlier) return { helm, loss: lossOf("Helm's release", '--from=helm') };
    run.warn(
      `the values are those of Helm's release. Later deploys need them too, so save them while Helm still has them: ${saveValuesCommand(address, hintFlags)}`,
    );
    return { helm, baseValues: config, earlierText: textOf(helm.deployed) };
  }

  const last = good ?? rendered.at(-1);
  if (!last?.values) return {};
  // The takeover is repeated as it was, and nothing has changed the values since.
  const isRepeated = helm !== undefined && digestOf(stringifyJson(helm.deployed.config ?? {})) === last.values.digest;
  if (!chart.reuseValues && !(wantsEarlier && isRepeated))
    return { loss: lossOf(`revision ${last.revision}`, '--reuse-values') };
  return { baseValues: await store.valuesOf(last, signal), earlierText: stringifyJson(manifests ?? []) };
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
