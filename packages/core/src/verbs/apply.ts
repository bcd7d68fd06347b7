import type { Cluster } from '../cluster/cluster.js';
import type { ApplyOptions, ApplyReleaseOptions, DeployOptions } from '../deploy/options.js';
import type { DiffReport, ReleaseDiff } from '../deploy/preview.js';
import { deploy, diff } from '../deploy/run.js';
import type { Manifest } from '../model/manifest.js';
import { checkOptions } from '../model/options.js';
import type { RunEvent } from '../model/report.js';
import { APPLY_OPTIONS, RELEASE_OPTIONS } from './options.js';

/** Checks the whole set, migrates, applies server-side and waits. The last event is always the report. */
export async function* applyManifests(
  cluster: Cluster,
  manifests: readonly Manifest[],
  options: ApplyOptions = {},
): AsyncGenerator<RunEvent, void> {
  checkOptions('applyManifests', options, APPLY_OPTIONS, 'diffManifests');
  yield* deploy(cluster, { is: 'apply', manifests }, options as DeployOptions);
}

/** What `applyManifests` would change. It only reads and dry-runs. */
export async function diffManifests(
  cluster: Cluster,
  manifests: readonly Manifest[],
  options: ApplyOptions = {},
): Promise<DiffReport> {
  checkOptions('diffManifests', options, APPLY_OPTIONS);
  return (await diff(cluster, { is: 'apply', manifests }, options as DeployOptions)) as DiffReport;
}

/** Applies the set as a release: with its hooks, a stored revision and pruning. The last event is always the report. */
export async function* applyRelease(
  cluster: Cluster,
  name: string,
  manifests: readonly Manifest[],
  options: ApplyReleaseOptions = {},
): AsyncGenerator<RunEvent, void> {
  checkOptions('applyRelease', options, RELEASE_OPTIONS, 'diffRelease');
  yield* deploy(cluster, { is: 'apply', manifests, release: name }, options);
}

/** What `applyRelease` would change and delete. It only reads and dry-runs. */
export async function diffRelease(
  cluster: Cluster,
  name: string,
  manifests: readonly Manifest[],
  options: ApplyReleaseOptions = {},
): Promise<ReleaseDiff> {
  checkOptions('diffRelease', options, RELEASE_OPTIONS);
  return diff(cluster, { is: 'apply', manifests, release: name }, options);
}
