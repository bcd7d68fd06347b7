import type { Cluster } from '../../cluster/cluster.js';
import type { PreviewOptions } from '../options.js';
import { type ReleaseDiff, releasePreviewOf } from '../preview.js';
import { addressOf } from '../record/address.js';
import { Store } from '../record/store.js';
import { previewing } from '../survey/previewing.js';
import { type Drafter, summaryOf } from './draft.js';

/** What a run on the release would do. It takes no lock, and writes nothing. */
export function previewRelease(
  cluster: Cluster,
  name: string,
  drafter: Drafter,
  options: PreviewOptions,
): Promise<ReleaseDiff> {
  return previewing(cluster, options, async (run) => {
    const address = addressOf(name, cluster.namespace);
    const draft = await drafter(new Store(cluster.api, address, options.hintFlags), run);
    return { ...releasePreviewOf(draft.plan, run.masker), release: summaryOf(draft, address) };
  });
}
