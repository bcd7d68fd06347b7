export type { WaitOptions } from './await/options.js';
export type { Selection } from './await/selection.js';
export type { Cluster } from './cluster/cluster.js';
export { type ConnectOptions, connect } from './cluster/connect.js';
export { type AwaitOptions, awaitObjects } from './live/await-objects.js';
export { type ReadOptions, readManifests } from './manifest/read.js';
export { ApiError, ConnectionError, InputError, RolloutAwaitError } from './model/errors.js';
export type { Manifest } from './model/manifest.js';
export type { KubeObject, ObjectRef, Place } from './model/object.js';
export type {
  Cause,
  ConnectionEvent,
  ObjectReport,
  Outcome,
  PodCounts,
  Report,
  RunEvent,
  Severity,
  State,
  StatusEvent,
  WarningEvent,
} from './model/report.js';
