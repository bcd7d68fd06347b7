import type { Cluster } from '../cluster/cluster.js';
import { type RollbackOptions, RollbackOptionsSchema } from '../deploy/options.js';
import type { DiffReport } from '../deploy/preview.js';
import { deploy, previewDeploy } from '../deploy/run.js';
import type { RunEvent } from '../model/report.js';
import { validateOptions } from '../model/validation.js';

/** Applies an earlier revision as a new one, and waits. The last event is always the report. */
export async function* rollbackRelease(
  cluster: Cluster,
  name: string,
  options: RollbackOptions = {},
): AsyncGenerator<RunEvent, void> {
  validateOptions('rollbackRelease', RollbackOptionsSchema, options, 'diffRollback');
  yield* deploy(cluster, { is: 'rollback', release: name }, options);
}

/** What `rollbackRelease` would do. It only reads and dry-runs. */
export async function diffRollback(cluster: Cluster, name: string, options: RollbackOptions = {}): Promise<DiffReport> {
  validateOptions('diffRollback', RollbackOptionsSchema, options);
  return previewDeploy(cluster, { is: 'rollback', release: name }, options);
}
