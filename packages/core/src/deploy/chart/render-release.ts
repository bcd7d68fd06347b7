// Renders a chart as the next revision of its release.
import { sameJson } from '../../model/json.js';
import type { Manifest } from '../../model/manifest.js';
import { keyOf, keyOfObject } from '../../model/object.js';
import { possibleKeysOfAll } from '../plan/hooks.js';
import type { ChartRender } from '../plan/plan.js';
import type { ReleaseStore } from '../record/store.js';
import type { DeployContext } from '../survey/access.js';
import type { HelmRelease } from '../survey/helm.js';
import type { StoredRelease } from '../survey/release.js';
import { hasValues } from './chart.js';
import { withDeployedChecksums } from './checksums.js';
import { crdsOf } from './crds.js';
import { earlierDeployOf, refuseLostValues, warnOfDroppedValues } from './earlier-values.js';
import type { ReadChart } from './given-values.js';
import { withHelm } from './helm-program.js';
import { chartInputOf, manifestsIn, type Render, render, renderedIdOf } from './render.js';

interface RenderedRelease {
  readonly manifests: readonly Manifest[];
  readonly chart: ChartRender;
  /**
   * The stored release without the members that are now in the chart's `crds/`, which are neither written nor pruned.
   */
  readonly stored: StoredRelease;
}

/** `isRunning` says whether the cluster has the application of these manifests already. */
export async function renderRelease(
  chart: ReadChart,
  stored: StoredRelease,
  store: ReleaseStore,
  isRunning: (manifests: readonly Manifest[]) => Promise<boolean>,
  run: DeployContext,
): Promise<RenderedRelease> {
  const { address, record } = stored;
  const earlier = await earlierDeployOf(chart, stored, store, run);
  const { helm: history, base } = earlier;
  if (!hasValues(chart)) refuseLostValues(earlier, {}, chart);
  const last = Math.max(record.revisions.at(-1)?.revision ?? 0, record.lastRendered ?? 0, history?.last.version ?? 0);
  const isUpgrade = record.isInstalled || history !== undefined;

  return withHelm(chart, address, run, async (helm) => {
    const crds = await crdsOf(helm, { ...base, revision: isUpgrade ? last + 1 : undefined }, run);
    const renderAs = async (revision?: number): Promise<Render & Pick<ChartRender, 'renderedAs'>> => ({
      ...(await render(helm, chart, { ...base, revision }, run.warn)),
      renderedAs: revision ?? 1,
    });

    async function renderInstallOrUpgrade(): ReturnType<typeof renderAs> {
      if (history && history.deployed === history.last) {
        // A takeover that changes nothing keeps Helm's number, which may be in a pod template or a Job's name.
        const rerendered = await renderAs(history.last.version);
        const manifests =
          hasSameInput(rerendered, history.deployed) &&
          withDeployedChecksums(rerendered.manifests, manifestsIn(history.deployed), run.warn);
        if (manifests) return { ...rerendered, manifests };
      }
      if (isUpgrade) return renderAs(last + 1);
      const install = await renderAs();
      if (await isRunning(install.manifests)) return renderAs(Math.max(last + 1, 2));
      if (!record.members.some(({ uid }) => uid)) return install;
      // As under Helm, a failed install is tried again as an upgrade: its passwords stay, and its Jobs get new names.
      // Objects that only an install renders are kept too, since one of them may be what failed.
      const upgradeIds = new Set((await renderAs(1)).manifests.map(({ object }) => renderedIdOf(object)));
      const retry = await renderAs(last + 1);
      const installOnly = install.manifests.filter(({ object }) => !upgradeIds.has(renderedIdOf(object)));
      return { ...retry, manifests: [...retry.manifests, ...installOnly] };
    }

    const { manifests, ...rendered } = await renderInstallOrUpgrade();
    refuseLostValues(earlier, rendered.values, chart);
    warnOfDroppedValues(earlier, rendered.values, address, run);
    const objects = manifests.map(({ object }) => object);
    const templated = possibleKeysOfAll(objects, address.namespace);
    const unowned = new Set(crds.all.map(keyOfObject).filter((key) => !templated.has(key)));
    return {
      manifests: [...crds.toCreate.filter(({ object }) => unowned.has(keyOfObject(object))), ...manifests],
      chart: { ...rendered, takenOver: history && chartInputOf(history.deployed), helmHistory: history },
      stored: { ...stored, record: { ...record, members: record.members.filter((each) => !unowned.has(keyOf(each))) } },
    };
  });
}

function hasSameInput({ summary, values }: Render, { chart, config = {} }: HelmRelease): boolean {
  return summary.version === chart.metadata.version && sameJson(values, config);
}
