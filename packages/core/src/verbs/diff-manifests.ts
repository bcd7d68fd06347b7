import { selectManifests } from '../await/targets/from-manifests.js';
import type { Cluster } from '../cluster/cluster.js';
import type { PreviewOptions } from '../deploy/options.js';
import { withPreflight } from '../deploy/preflight/preflight.js';
import { type DiffReport, previewWhile } from '../deploy/preview.js';
import { planApply } from '../deploy/survey/plan-apply.js';
import { previewing } from '../deploy/survey/previewing.js';
import { PLAIN_APPLY } from '../deploy/survey/scheme.js';
import type { Manifest } from '../model/manifest.js';

/** What `applyManifests` would change. It only reads and dry-runs. */
export async function diffManifests(
  cluster: Cluster,
  all: readonly Manifest[],
  options: PreviewOptions = {},
): Promise<DiffReport> {
  const manifests = selectManifests(all, options.selector);
  return previewing(cluster, options, async (run) => {
    const plan = await planApply(manifests, run, PLAIN_APPLY);
    return previewWhile(withPreflight(plan, run), plan, run.masker);
  });
}
