import type { AwaitOptions } from '../await/live/session.js';
import type { DiffReport, ReleaseDiff } from './preview.js';

export interface OwnershipOptions {
  /** Default: `rollout-await`. */
  readonly fieldManager?: string;
  /** Other field managers whose fields to adopt, such as `helm`. */
  readonly from?: readonly string[];
  /** How many objects to work on at once. Default: 32. */
  readonly concurrency?: number;
  readonly signal?: AbortSignal;
}

export interface PreviewOptions extends OwnershipOptions {
  /** A label selector: only the manifests that it matches. */
  readonly selector?: string;
  /** Take the fields that other managers own. */
  readonly forceConflicts?: boolean;
  readonly showSecrets?: boolean;
  /** Which foreseen causes refuse the set: those that break what works now (`safe`, the default), none or all. `off` does not look. */
  readonly preflight?: 'safe' | 'warn' | 'strict' | 'off';
  /** Findings to let through, each as `REASON` or `REASON:KIND/NAME`, such as `'MissingSecret:deployment/web'`. */
  readonly waive?: readonly string[];
  /** `false` restarts no workload for a changed ConfigMap or Secret. */
  readonly restartOnConfig?: boolean;
  /** Start Helm's later hooks, such as `post-install`, once the set is written, and wait for the pods afterwards. */
  readonly earlyPostHooks?: boolean;
  /** Let preflight ask each image's registry, with the user's Docker credentials. */
  readonly checkImages?: boolean;
  /** Added to every command that is advised, such as `['--context', 'prod']`. */
  readonly hintFlags?: readonly string[];
}

export interface ApplyOptions extends AwaitOptions, PreviewOptions {
  /** `false` returns once everything is written. Objects that others depend on, and a release's hooks, are still waited for. */
  readonly wait?: boolean;
  /** After a failure, go back to the last good revision, or else to what this run found. See the report's `rollback`. */
  readonly rollbackOnFailure?: boolean;
  /** Asked once the set has passed its check, if anything would change. `false` ends the run as `interrupted`. */
  readonly confirm?: (diff: DiffReport) => Promise<boolean>;
}

export interface ApplyReleaseOptions extends Omit<ApplyOptions, 'confirm'> {
  /** `false` leaves the objects that the set no longer has to a later run. So does `wait: false`. */
  readonly prune?: boolean;
  /** Delete Namespaces, CRDs, claims, volumes, and ConfigMaps and Secrets that others have filled. */
  readonly pruneData?: boolean;
  /** Prune even if the set looks like an accident. */
  readonly allowMassPrune?: boolean;
  /** Take objects from other releases and ApplySets. An uninstall takes those that were restored from a backup. */
  readonly adopt?: boolean;
  /** `false` runs no hooks. */
  readonly hooks?: boolean;
  /** Run the `test` hooks after the wait and before the pruning. One that does not pass fails the release. */
  readonly tests?: boolean;
  /** One line that the history shows with the revision. */
  readonly description?: string;
  /** How many revisions to keep, from now on. Default: 10. */
  readonly history?: number;
  /** Asked once the check has passed, if anything would be done. `false` ends the run as `interrupted`. */
  readonly confirm?: (diff: ReleaseDiff) => Promise<boolean>;
}

export interface RollbackOptions
  extends Omit<
    ApplyReleaseOptions,
    'selector' | 'adopt' | 'allowMassPrune' | 'checkImages' | 'rollbackOnFailure' | 'tests'
  > {
  /** Default: the last good one before the present one. */
  readonly toRevision?: number;
}

export type UninstallOptions = Pick<
  ApplyReleaseOptions,
  | 'pruneData'
  | 'adopt'
  | 'hooks'
  | 'confirm'
  | 'timeoutMs'
  | 'graceMs'
  | 'graceByReason'
  | 'logLines'
  | 'concurrency'
  | 'hintFlags'
  | 'record'
  | 'signal'
>;

/** Whatever any run that writes may be given. */
export type DeployOptions = ApplyReleaseOptions & RollbackOptions;
