export type { AwaitOptions, WaitOptions } from './await/engine/options.js';
export type { KindRule } from './await/rules/user-rules.js';
export type { Selection } from './await/targets/selection.js';
export type { Cluster } from './cluster/cluster.js';
export { type ConnectOptions, connect } from './cluster/connect.js';
export type { Chart } from './deploy/chart/chart.js';
export type {
  ApplyOptions,
  ApplyReleaseOptions,
  PreviewOptions,
  RollbackOptions,
  UninstallOptions,
} from './deploy/options.js';
export type { Conflict } from './deploy/ownership/conflicts.js';
export type { DiffReport, ObjectDiff } from './deploy/preview.js';
export type { ReadOptions } from './manifest/read.js';
export { ApiError, type ApiErrorDetails, ConnectionError, InputError, RolloutAwaitError } from './model/errors.js';
export type { Hint } from './model/hint.js';
export type { Json } from './model/json.js';
export type { KeyChange } from './model/key-changes.js';
export type { Manifest } from './model/manifest.js';
export type { KubeObject, ObjectRef, Place } from './model/object.js';
export type {
  AppliedEvent,
  AppliedObject,
  Cause,
  ChartSummary,
  CommandEndedEvent,
  CommandResult,
  ConnectionEvent,
  DeletedEvent,
  FieldChange,
  ForeseenEvent,
  KeptObject,
  LogEvent,
  ObjectReport,
  Outage,
  Outcome,
  PodCounts,
  PreflightCause,
  Problem,
  RecentChange,
  RemovedEvent,
  Report,
  RollingBackEvent,
  RunEvent,
  Severity,
  State,
  StatusEvent,
  WarningEvent,
} from './model/report.js';
export {
  applyManifests,
  applyRelease,
  diffManifests,
  diffRelease,
  diffRollback,
  diffUninstall,
  judgeObjects,
  migrateObjects,
  parseRules,
  readManifests,
  releaseHistory,
  rollbackRelease,
  runAndAwait,
  uninstallRelease,
} from './on-demand.js';
export { awaitObjects } from './verbs/await-objects.js';
export { explainObjects } from './verbs/explain-objects.js';
export type { JudgeOptions } from './verbs/judge-objects.js';
export type {
  MigrateOptions,
  MigrationReport,
  ObjectMigration,
} from './verbs/migrate-objects.js';
export type { HistoryOptions, HistoryReport } from './verbs/release-history.js';
export type { Deploy, RunOptions } from './verbs/run-and-await.js';
