import type { Cluster } from '../../cluster/cluster.js';
import { warnOfThrottling } from '../../cluster/throttling-notice.js';
import { Masker } from '../../mask/masker.js';
import type { PreviewOptions } from '../options.js';
import type { DiffReport } from '../preview.js';
import type { Run } from './access.js';

/** Gives a run that only reads and dry-runs its masker, and its report the time and the warnings. */
export async function previewing<Change>(
  cluster: Cluster,
  options: PreviewOptions,
  preview: (run: Run) => Promise<DiffReport<Change>>,
): Promise<DiffReport<Change>> {
  const began = performance.now();
  const warnings = new Set<string>();
  const run = { cluster, options, masker: new Masker(options), warn: (message: string) => warnings.add(message) };
  const report = await preview(run).finally(warnOfThrottling(cluster, run.warn));
  return {
    ...report,
    durationMs: Math.round(performance.now() - began),
    ...(warnings.size > 0 && { warnings: [...warnings] }),
  };
}
