// A plain wait is the commonest run and needs none of this code, so each part is loaded at its first use.

import type * as recordingFormat from './await/recording/format.js';
import type * as recordingLines from './await/recording/lines.js';
import type * as read from './manifest/read.js';
import type * as rules from './manifest/rule-file.js';
import type * as apply from './verbs/apply.js';
import type * as judge from './verbs/judge-objects.js';
import type * as migrate from './verbs/migrate-objects.js';
import type * as history from './verbs/release-history.js';
import type * as replay from './verbs/replay-recording.js';
import type * as rollback from './verbs/rollback.js';
import type * as run from './verbs/run-and-await.js';
import type * as uninstall from './verbs/uninstall.js';
import type * as watch from './verbs/watch-objects.js';

/** Reads files, folders, URLs, standard input or a kustomization, as kubectl does. */
export const readManifests: typeof read.readManifests = async (...args) =>
  (await import('./manifest/read.js')).readManifests(...args);

/** Reads Flux `healthCheckExprs` entries: one, a list, or those of a whole Kustomization or HelmRelease. */
export const parseRules: typeof rules.parseRules = async (...args) =>
  (await import('./manifest/rule-file.js')).parseRules(...args);

/** Judges a saved state with no cluster. All the objects, events included, serve as evidence. */
export const judgeObjects: typeof judge.judgeObjects = async (...args) =>
  (await import('./verbs/judge-objects.js')).judgeObjects(...args);

/** Calls `deploy`, and judges what changes in the cluster meanwhile. It only reads. The last event is always the report. */
export const runAndAwait: typeof run.runAndAwait = async function* (...args) {
  yield* (await import('./verbs/run-and-await.js')).runAndAwait(...args);
};

/** What `applyManifests` would change. It only reads and dry-runs. */
export const diffManifests: typeof apply.diffManifests = async (...args) =>
  (await import('./verbs/apply.js')).diffManifests(...args);

/** Checks the whole set, migrates, applies server-side and waits. The last event is always the report. */
export const applyManifests: typeof apply.applyManifests = async function* (...args) {
  yield* (await import('./verbs/apply.js')).applyManifests(...args);
};

/** Moves field ownership and changes nothing else. Each object is one patch, so stopping at any point is safe. */
export const migrateObjects: typeof migrate.migrateObjects = async (...args) =>
  (await import('./verbs/migrate-objects.js')).migrateObjects(...args);

/** Applies manifests or a chart as a release: with hooks, a stored revision and pruning. The last event is the report. */
export const applyRelease: typeof apply.applyRelease = async function* (...args) {
  yield* (await import('./verbs/apply.js')).applyRelease(...args);
};

/** What `applyRelease` would change and delete. It only reads and dry-runs. */
export const diffRelease: typeof apply.diffRelease = async (...args) =>
  (await import('./verbs/apply.js')).diffRelease(...args);

/** Applies an earlier revision as a new one, and waits. The last event is always the report. */
export const rollbackRelease: typeof rollback.rollbackRelease = async function* (...args) {
  yield* (await import('./verbs/rollback.js')).rollbackRelease(...args);
};

/** What `rollbackRelease` would do. It only reads and dry-runs. */
export const diffRollback: typeof rollback.diffRollback = async (...args) =>
  (await import('./verbs/rollback.js')).diffRollback(...args);

/** Deletes a release's objects, waits until they have gone, and removes its record. */
export const uninstallRelease: typeof uninstall.uninstallRelease = async function* (...args) {
  yield* (await import('./verbs/uninstall.js')).uninstallRelease(...args);
};

/** What `uninstallRelease` would do. It only reads and dry-runs. */
export const diffUninstall: typeof uninstall.diffUninstall = async (...args) =>
  (await import('./verbs/uninstall.js')).diffUninstall(...args);

/** Lists a release's revisions, or those of every release in the namespace. It only reads. */
export const releaseHistory: typeof history.releaseHistory = async (...args) =>
  (await import('./verbs/release-history.js')).releaseHistory(...args);

/** For the plugin. `watchObjects` returns no promise, so its module is loaded beforehand. */
export const loadWatch = (): Promise<typeof watch> => import('./verbs/watch-objects.js');

/** For the plugin: the functions that read and play a recording. */
export async function loadReplay(): Promise<typeof replay & typeof recordingFormat & typeof recordingLines> {
  return {
    ...(await import('./verbs/replay-recording.js')),
    ...(await import('./await/recording/format.js')),
    ...(await import('./await/recording/lines.js')),
  };
}
