import * as v from 'valibot';
import { type AwaitOptions, AwaitOptionsSchema, optionalConcurrency } from '../await/engine/options.js';
import {
  callback,
  type Infer,
  optionalBoolean,
  optionalNumber,
  optionalSignal,
  optionalString,
  optionalStrings,
} from '../model/validation.js';
import type { DiffReport } from './preview.js';

export const OwnershipOptionsSchema = v.strictObject({
  /** Default: `rollout-await`. */
  fieldManager: optionalString,
  /** Other field managers whose fields to adopt, such as `helm`. */
  from: optionalStrings,
  /** How many objects to work on at once. Default: 32. */
  concurrency: optionalConcurrency,
  signal: optionalSignal,
});

export interface OwnershipOptions extends Infer<typeof OwnershipOptionsSchema> {}

const PreviewOptionsSchema = v.strictObject({
  ...OwnershipOptionsSchema.entries,
  /** A label selector: only the manifests that it matches. */
  selector: optionalString,
  /** Take the fields that other managers own. */
  forceConflicts: optionalBoolean,
  showSecrets: optionalBoolean,
  /**
   * Which preflight findings refuse the set. `safe`, the default: those that break what works now. `warn`: none.
   * `strict`: all. `off` skips the checks.
   */
  preflight: v.optional(v.picklist(['safe', 'warn', 'strict', 'off'])),
  /** Findings to let through, each as `REASON` or `REASON:KIND/NAME`, such as `'MissingSecret:deployment/web'`. */
  waive: optionalStrings,
  /** `false` restarts no workload for a changed ConfigMap or Secret. */
  restartOnConfig: optionalBoolean,
  /** Start Helm's later hooks, such as `post-install`, once the set is written, and wait for the pods afterwards. */
  earlyPostHooks: optionalBoolean,
  /** Let preflight ask each image's registry, with the user's Docker credentials. */
  checkImages: optionalBoolean,
  /** Added to every command that is advised, such as `['--context', 'prod']`. */
  hintFlags: optionalStrings,
});

export interface PreviewOptions extends Infer<typeof PreviewOptionsSchema> {}

export const ApplyOptionsSchema = v.strictObject({
  ...PreviewOptionsSchema.entries,
  ...AwaitOptionsSchema.entries,
  /**
   * `false` returns once everything is written. Objects that others depend on, and a release's hooks, are still waited
   * for.
   */
  wait: optionalBoolean,
  /**
   * After a failure, go back to the last good revision, or else to the state before this run.
   * See the report's `rollback`.
   */
  rollbackOnFailure: optionalBoolean,
  /** Asked once the set has passed its check, if anything would change. `false` ends the run as `interrupted`. */
  confirm: v.optional(callback<(diff: DiffReport) => Promise<boolean>>()),
});

export interface ApplyOptions extends AwaitOptions, Infer<typeof ApplyOptionsSchema> {}

export const ApplyReleaseOptionsSchema = v.strictObject({
  ...ApplyOptionsSchema.entries,
  /** `false` leaves the objects that the set no longer has to a later run. So does `wait: false`. */
  prune: optionalBoolean,
  /** Delete Namespaces, CRDs, claims, volumes, and ConfigMaps and Secrets that others have filled. */
  pruneData: optionalBoolean,
  /** Prune even if so much would be deleted that the set looks like an accident. */
  allowMassPrune: optionalBoolean,
  /** Take objects from other releases and ApplySets. An uninstall takes those that were restored from a backup. */
  adopt: optionalBoolean,
  /** `false` runs no hooks. */
  hooks: optionalBoolean,
  /** Run the `test` hooks after the wait and before the pruning. One that does not pass fails the release. */
  tests: optionalBoolean,
  /** One line that the history shows with the revision. */
  description: optionalString,
  /** How many revisions to keep, from now on. Default: 10. */
  history: optionalNumber,
});

export interface ApplyReleaseOptions extends AwaitOptions, Infer<typeof ApplyReleaseOptionsSchema> {}

const NOT_FOR_ROLLBACK = ['selector', 'adopt', 'allowMassPrune', 'checkImages', 'rollbackOnFailure', 'tests'] as const;

export const RollbackOptionsSchema = v.strictObject({
  ...v.omit(ApplyReleaseOptionsSchema, NOT_FOR_ROLLBACK).entries,
  /** Default: the last good revision before the present one. */
  toRevision: optionalNumber,
});

export interface RollbackOptions
  extends Omit<ApplyReleaseOptions, (typeof NOT_FOR_ROLLBACK)[number]>,
    Infer<typeof RollbackOptionsSchema> {}

export const UninstallOptionsSchema = v.pick(ApplyReleaseOptionsSchema, [
  'pruneData',
  'adopt',
  'hooks',
  'confirm',
  'timeoutMs',
  'graceMs',
  'graceByReason',
  'logLines',
  'concurrency',
  'hintFlags',
  'record',
  'signal',
]);

export type UninstallOptions = Pick<ApplyReleaseOptions, keyof typeof UninstallOptionsSchema.entries>;

/** The options of all the functions that write. */
export type DeployOptions = ApplyReleaseOptions & RollbackOptions;
