import { prepareRules } from '../await/rules/prepare.js';
import type { Cluster } from '../cluster/cluster.js';
import type { ReleaseDiff } from '../deploy/preview.js';
import { draftApply, refuseUnfit } from '../deploy/release/draft-apply.js';
import type { ReleaseRunOptions } from '../deploy/release/options.js';
import { previewRelease } from '../deploy/release/preview.js';
import { runRelease } from '../deploy/release/run-release.js';
import type { Manifest } from '../model/manifest.js';
import type { RunEvent } from '../model/report.js';

export interface ApplyReleaseOptions extends ReleaseRunOptions {
  /** After a failure, go back to the last good revision. The report's `rollback` says how that went. */
  readonly rollbackOnFailure?: boolean;
}

/** Applies the set as a release: with its hooks, a stored revision and pruning. The last event is always the report. */
export async function* applyRelease(
  cluster: Cluster,
  name: string,
  manifests: readonly Manifest[],
  options: ApplyReleaseOptions = {},
): AsyncGenerator<RunEvent, void> {
  refuseUnfit(manifests, options);
  await prepareRules(options, manifests);
  yield* runRelease(cluster, name, (store, run) => draftApply(manifests, options, store, run), options);
}

/** What `applyRelease` would change and delete. It only reads and dry-runs. */
export async function diffRelease(
  cluster: Cluster,
  name: string,
  manifests: readonly Manifest[],
  options: ApplyReleaseOptions = {},
): Promise<ReleaseDiff> {
  refuseUnfit(manifests, options);
  return previewRelease(cluster, name, (store, run) => draftApply(manifests, options, store, run), options);
}
