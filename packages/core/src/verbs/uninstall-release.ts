import type { Cluster } from '../cluster/cluster.js';
import type { ReleaseDiff } from '../deploy/preview.js';
import { draftUninstall, type UninstallOptions } from '../deploy/release/draft-uninstall.js';
import { previewRelease } from '../deploy/release/preview.js';
import { runRelease } from '../deploy/release/run-release.js';
import type { RunEvent } from '../model/report.js';

/** Deletes a release's objects, waits until they have gone, and removes its record. The last event is always the report. */
export function uninstallRelease(
  cluster: Cluster,
  name: string,
  options: UninstallOptions = {},
): AsyncGenerator<RunEvent, void> {
  return runRelease(cluster, name, (store, run) => draftUninstall(options, store, run), options);
}

/** What `uninstallRelease` would do. It only reads and dry-runs. */
export function diffUninstall(cluster: Cluster, name: string, options: UninstallOptions = {}): Promise<ReleaseDiff> {
  return previewRelease(cluster, name, (store, run) => draftUninstall(options, store, run), options);
}
