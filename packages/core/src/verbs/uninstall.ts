import type { Cluster } from '../cluster/cluster.js';
import { type UninstallOptions, UninstallOptionsSchema } from '../deploy/options.js';
import type { DiffReport } from '../deploy/preview.js';
import { deploy, previewDeploy } from '../deploy/run.js';
import type { RunEvent } from '../model/report.js';
import { validateOptions } from '../model/validation.js';

/** Deletes a release's objects, waits until they have gone, and removes its record. The last event is always the report. */
export async function* uninstallRelease(
  cluster: Cluster,
  name: string,
  options: UninstallOptions = {},
): AsyncGenerator<RunEvent, void> {
  validateOptions('uninstallRelease', UninstallOptionsSchema, options, 'diffUninstall');
  yield* deploy(cluster, { is: 'uninstall', release: name }, options);
}

/** What `uninstallRelease` would do. It only reads and dry-runs. */
export async function diffUninstall(
  cluster: Cluster,
  name: string,
  options: UninstallOptions = {},
): Promise<DiffReport> {
  validateOptions('diffUninstall', UninstallOptionsSchema, options);
  return previewDeploy(cluster, { is: 'uninstall', release: name }, options);
}
