import type { Cluster } from '../cluster/cluster.js';
import type { ReleaseDiff } from '../deploy/preview.js';
import { draftRollback, type RollbackOptions } from '../deploy/release/draft-rollback.js';
import { previewRelease } from '../deploy/release/preview.js';
import { runRelease } from '../deploy/release/run-release.js';
import type { RunEvent } from '../model/report.js';

/** Applies an earlier revision as a new one, and waits. The last event is always the report. */
export function rollbackRelease(
  cluster: Cluster,
  name: string,
  given: RollbackOptions = {},
): AsyncGenerator<RunEvent, void> {
  const options = { ...given, showSecrets: false };
  return runRelease(cluster, name, (store, run) => draftRollback(options, store, run), options);
}

/** What `rollbackRelease` would do. It only reads and dry-runs. */
export function diffRollback(cluster: Cluster, name: string, given: RollbackOptions = {}): Promise<ReleaseDiff> {
  const options = { ...given, showSecrets: false };
  return previewRelease(cluster, name, (store, run) => draftRollback(options, store, run), options);
}
