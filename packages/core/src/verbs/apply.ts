import type { Cluster } from '../cluster/cluster.js';
import type { Chart } from '../deploy/chart/chart.js';
import { readChart } from '../deploy/chart/given-values.js';
import {
  type ApplyOptions,
  ApplyOptionsSchema,
  type ApplyReleaseOptions,
  ApplyReleaseOptionsSchema,
  type DeployOptions,
} from '../deploy/options.js';
import type { Intent } from '../deploy/planning.js';
import type { DiffReport } from '../deploy/preview.js';
import { deploy, previewDeploy } from '../deploy/run.js';
import type { Manifest } from '../model/manifest.js';
import type { RunEvent } from '../model/report.js';
import { validateOptions } from '../model/validation.js';

/** Checks the whole set, migrates, applies server-side and waits. The last event is always the report. */
export async function* applyManifests(
  cluster: Cluster,
  manifests: readonly Manifest[],
  options: ApplyOptions = {},
): AsyncGenerator<RunEvent, void> {
  validateOptions('applyManifests', ApplyOptionsSchema, options, 'diffManifests');
  yield* deploy(cluster, { is: 'apply', manifests }, options as DeployOptions);
}

/** What `applyManifests` would change. It only reads and dry-runs. */
export async function diffManifests(
  cluster: Cluster,
  manifests: readonly Manifest[],
  options: ApplyOptions = {},
): Promise<DiffReport> {
  validateOptions('diffManifests', ApplyOptionsSchema, options);
  return previewDeploy(cluster, { is: 'apply', manifests }, options as DeployOptions);
}

/** Applies manifests or a chart as a release: with hooks, a stored revision and pruning. The last event is the report. */
export async function* applyRelease(
  cluster: Cluster,
  name: string,
  source: readonly Manifest[] | Chart,
  options: ApplyReleaseOptions = {},
): AsyncGenerator<RunEvent, void> {
  validateOptions('applyRelease', ApplyReleaseOptionsSchema, options, 'diffRelease');
  yield* deploy(cluster, await intentOf(name, source, options), options);
}

/** What `applyRelease` would change and delete. It only reads and dry-runs. */
export async function diffRelease(
  cluster: Cluster,
  name: string,
  source: readonly Manifest[] | Chart,
  options: ApplyReleaseOptions = {},
): Promise<DiffReport> {
  validateOptions('diffRelease', ApplyReleaseOptionsSchema, options);
  return previewDeploy(cluster, await intentOf(name, source, options), options);
}

async function intentOf(
  release: string,
  source: readonly Manifest[] | Chart,
  { signal }: ApplyReleaseOptions,
): Promise<Intent> {
  return 'length' in source
    ? { is: 'apply', manifests: source, release }
    : { is: 'chart', chart: await readChart(source, signal), release };
}
