// Renders a chart as the next revision of its release.
import { InputError } from '../../model/errors.js';
import { sameJson } from '../../model/json.js';
import type { Manifest } from '../../model/manifest.js';
import { keyOf, keyOfObject } from '../../model/object.js';
import { namesHelm } from '../plan/helm-takeover.js';
import { possibleKeysOf } from '../plan/hooks.js';
import type { ChartRender } from '../plan/plan.js';
import type { ReleaseStore } from '../record/store.js';
import type { Run } from '../survey/access.js';
import type { StoredRelease } from '../survey/release.js';
import { hasValues } from './chart.js';
import { withDeployedChecksums } from './checksums.js';
import { crdsOf } from './crds.js';
import { earlierDeployOf, isEmpty } from './earlier-values.js';
import type { ReadChart } from './given-values.js';
import { withHelm } from './helm-program.js';
import { manifestsIn, type Render, render, renderedIdOf } from './render.js';

export interface RenderedRelease {
  readonly manifests: readonly Manifest[];
  readonly chart: ChartRender;
  /** Without the members that are now in the chart's `crds/`, which are to be neither written nor pruned. */
  readonly stored: StoredRelease;
}

/** `isRunning` says whether the cluster has the application of these manifests already. */
export async function renderRelease(
  chart: ReadChart,
  stored: StoredRelease,
  store: ReleaseStore,
  isRunning: (manifests: readonly Manifest[]) => Promise<boolean>,
  run: Run,
): Promise<RenderedRelease> {
  const { address, record } = stored;
  const { helm: history, loss, ...base } = await earlierDeployOf(chart, stored, store, run);
  if (loss && !hasValues(chart)) throw loss;
  const last = Math.max(record.revisions.at(-1)?.revision ?? 0, record.lastRendered ?? 0, history?.last ?? 0);
  const isUpgrade = record.isInstalled || history !== undefined;

  return withHelm(chart, address, run, async (helm) => {
    const crds = await crdsOf(helm, { ...base, revision: isUpgrade ? last + 1 : undefined }, run);
    const renderAs = async (revision?: number): Promise<Render & Pick<ChartRender, 'renderedAs'>> => ({
      ...(await render(helm, chart, { ...base, revision }, run.warn)),
      renderedAs: revision ?? 1,
    });

    async function renderForOccasion(): ReturnType<typeof renderAs> {
      if (history && history.deployed.version === history.last) {
        // A takeover that changes nothing keeps Helm's number, which may be in a pod template or a Job's name.
        const { config = {}, chart: deployed } = history.deployed;
        const same = await renderAs(history.last);
        if (same.summary.version === deployed.metadata.version && sameJson(same.values, config))
          return {
            ...same,
            manifests: withDeployedChecksums(
              same.manifests,
              manifestsIn(history.deployed, () => {}),
              run.warn,
            ),
          };
      }
      if (isUpgrade) return renderAs(last + 1);
      const install = await renderAs();
      if (await isRunning(install.manifests)) {
        if (namesHelm(run.options.from) && !hasValues(chart) && !chart.resetValues) throw noHelmRelease(stored);
        return renderAs(Math.max(last + 1, 2));
      }
      if (!record.members.some(({ uid }) => uid)) return install;
      // As under Helm, a failed install is tried again as an upgrade: its passwords stay, and its Jobs get new names.
      // What only an install has is kept too, since it may be what failed.
      const ofUpgrades = new Set((await renderAs(1)).manifests.map(({ object }) => renderedIdOf(object)));
      const retry = await renderAs(last + 1);
      const installOnly = install.manifests.filter(({ object }) => !ofUpgrades.has(renderedIdOf(object)));
      return { ...retry, manifests: [...retry.manifests, ...installOnly] };
    }

    const { manifests, ...rendered } = await renderForOccasion();
    if (loss && isEmpty(rendered.values)) throw loss;
    const templated = new Set(manifests.flatMap(({ object }) => possibleKeysOf(object, address.namespace)));
    const unowned = new Set(crds.all.map(keyOfObject).filter((key) => !templated.has(key)));
    return {
      manifests: [...crds.toCreate.filter(({ object }) => unowned.has(keyOfObject(object))), ...manifests],
      chart: rendered,
      stored: { ...stored, record: { ...record, members: record.members.filter((each) => !unowned.has(keyOf(each))) } },
    };
  });
}

function noHelmRelease({ address: { name, namespace } }: StoredRelease): InputError {
  return new InputError(
    `the chart's objects are there already, but no Secret in namespace "${namespace}" holds a Helm release "${name}", so its values are not known. Give them with --values, or pass --reset-values for the chart's defaults`,
  );
}
