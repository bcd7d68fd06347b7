import type { ErrorReport } from './errors.js';
import type { Hint } from './hint.js';
import type { Json } from './json.js';
import type { KeyChange } from './key-changes.js';
import type { ObjectRef, Place } from './object.js';

export const API_VERSION = 'rollout-await/v1';

export type State = 'ready' | 'progressing' | 'suspended' | 'failed' | 'unverified';
export type Outcome = 'ready' | 'failed' | 'timeout' | 'pending' | 'interrupted' | 'error';

/** When a cause ends the wait: at once, after the grace period, or only at the timeout. */
export type Severity = 'fatal' | 'stuck' | 'slow';

export interface Cause {
  /** A stable code, such as `ImageNotFound`. Later releases add codes. */
  readonly reason: string;
  readonly severity: Severity;
  readonly message: string;
  /** For a Kustomization, HelmRelease or Application: the member that has this cause. The pods are in its namespace. */
  readonly member?: ObjectRef;
  readonly pods?: readonly string[];
  readonly container?: string;
  /** The objects that lead from the pod, or from the object itself, to the one at fault, which is the last. */
  readonly path?: readonly ObjectRef[];
  /** What to do, in words. */
  readonly advice?: string;
  /** The next step, as a command. */
  readonly hint?: string;
  /** The same command as data. */
  readonly hintParts?: Hint;
  /** The end of the failing container's log, after any earlier lines that name the error. `...` marks a gap. */
  readonly logs?: readonly string[];
  /** What the failing probe does, such as `GET /healthz on port 8080`. */
  readonly probe?: string;
  /** What an init container that does not finish runs. */
  readonly commandLine?: string;
  /** When the fault began, if the cluster's timestamps show that. */
  readonly since?: string;
}

/** A cause that preflight predicts, before anything is written. */
export interface PreflightCause extends Cause {
  /** It may be intended, so no mode of preflight refuses the set for it. */
  readonly note?: boolean;
  /** The line of the field at fault, where that is known. */
  readonly source?: Place;
}

export interface PodCounts {
  readonly desired: number;
  /** Pods of the awaited revision. */
  readonly updated: number;
  /** Those of them that are available. */
  readonly available: number;
  /** Pods of earlier revisions. */
  readonly old: number;
}

export interface FieldChange {
  /** List items are named by key: `spec.template.spec.containers[name=app].image`. */
  readonly path: string;
  /** `null` where the field is absent. */
  readonly before: Json;
  readonly after: Json;
}

/** A workload that was healthy has lost pods. */
export interface Outage {
  /** For a total outage, no pod has been ready after this time. */
  readonly since: string;
  /** When its pods began to fail, where some have served after that. */
  readonly failingSince?: string;
  /** Whether no pod is available, or only some. */
  readonly extent: 'total' | 'partial';
}

/** A write that came before a fault. */
export interface RecentChange {
  /** The workload itself, or a ConfigMap or Secret that its pods read. */
  readonly object: ObjectRef;
  readonly at?: string;
  /** Such as `kubectl patch` or `release shop`. */
  readonly by?: string;
  /** The field manager. */
  readonly manager?: string;
  /** The release that the workload is a member of. `fromRevision` is then one of the release's, or is absent. */
  readonly release?: string;
  /** For the workload: the revision that its template is compared with, and the first fields that differ. */
  readonly fromRevision?: number;
  readonly fields?: readonly FieldChange[];
  /** For a generated ConfigMap or Secret: the one that it replaces and, if both can be read, the first keys that differ. */
  readonly forerunner?: string;
  readonly keys?: readonly KeyChange[];
  /** How many more differ. */
  readonly unlisted?: number;
}

export interface ObjectReport extends ObjectRef {
  /** What `apply` did to the object. */
  readonly change?: 'created' | 'updated' | 'unchanged';
  /** `apply` moved its ownership to server-side apply. */
  readonly migrated?: boolean;
  /** `apply` deleted it and created it again. */
  readonly recreated?: boolean;
  /** The run deleted it, either to prune it, or to recreate it and then stopped before creating it. */
  readonly deleted?: boolean;
  /** The event at which it ran as a hook, such as `pre-upgrade`. */
  readonly hook?: string;
  /** For a test: `couldNotRun` if it gave no result, and `unfinished` if it was still running. */
  readonly test?: 'passed' | 'failed' | 'couldNotRun' | 'unfinished';
  readonly state: State;
  readonly reason: string;
  readonly message: string;
  readonly causes: readonly Cause[];
  readonly outage?: Outage;
  /** What changed before the causes began. */
  readonly changes?: readonly RecentChange[];
  /** What preflight found before the object was written. */
  readonly preflight?: readonly PreflightCause[];
  readonly warnings?: readonly string[];
  readonly replicas?: PodCounts;
  readonly source?: Place;
}

export const TEST_WORDS: Readonly<Record<NonNullable<ObjectReport['test']>, string>> = {
  passed: 'passed',
  failed: 'failed',
  couldNotRun: 'could not run',
  unfinished: 'did not finish',
};

/** A reason why an object cannot be written. */
export interface Problem extends ObjectRef {
  readonly reason: string;
  readonly message: string;
  readonly advice?: string;
  /** On a summary entry: how many more problems the object has that are not listed. */
  readonly unlisted?: number;
  /** The line of the field at fault, where that is known. */
  readonly source?: Place;
}

/** An object that the set no longer has, and that is not deleted. */
export interface KeptObject extends ObjectRef {
  /** `Data`, `KeepMarker`, `NotOurs`, `InUse`, `OwnAccess`, `Hook`, `Unknown` or `Postponed`. Later releases add codes. */
  readonly reason: string;
  readonly message: string;
}

export interface ChartSummary {
  readonly name: string;
  readonly version: string;
  readonly appVersion?: string | undefined;
}

export interface ReleaseSummary {
  readonly name: string;
  readonly namespace: string;
  readonly action: 'install' | 'upgrade' | 'rollback' | 'uninstall';
  /** The revision that the run recorded or, if it changed nothing, the present one. */
  readonly revision?: number;
  /** The revision that a rollback goes back to. */
  readonly restores?: number;
  /** After a failure, the command that rolls back. */
  readonly hint?: string;
  readonly chart?: ChartSummary | undefined;
  /** After a success, the chart's notes. */
  readonly notes?: string | undefined;
}

/** How the command of `run` has ended. */
export interface CommandResult {
  /** 128 and the signal's number, if a signal ended it. */
  readonly exitCode: number;
  /** Whether a workload was created, changed or deleted. Absent if that is not known. */
  readonly changed?: boolean;
  /** Set if it has failed, or was interrupted. */
  readonly message?: string;
  readonly advice?: string;
  /** In the library: the message of the error that the function threw. */
  readonly error?: string;
}

/** The last event of every run. */
export interface Report {
  readonly apiVersion: typeof API_VERSION;
  readonly kind: 'Report';
  readonly outcome: Outcome;
  readonly durationMs: number;
  readonly objects: readonly ObjectReport[];
  /** Why the job could not be done, when the outcome is `error`. */
  readonly error?: ErrorReport;
  readonly problems?: readonly Problem[];
  /** Set when the run ended without contact to the cluster: the states are those last seen before this time. */
  readonly unknownSince?: string;
  readonly warnings?: readonly string[];
  readonly release?: ReleaseSummary;
  readonly kept?: readonly KeptObject[];
  /** The report of the rollback that followed this run's failure. */
  readonly rollback?: Report;
  /** Set by `run`, once its command has started. */
  readonly run?: CommandResult;
}

interface Timed {
  readonly apiVersion: typeof API_VERSION;
  /** Milliseconds since the run began. */
  readonly elapsedMs: number;
}

/** Set while a grace period is running. */
export interface Countdown {
  /** The `elapsedMs` at which the grace period runs out. */
  readonly graceEndsMs: number;
  /** The `elapsedMs` at which the object times out, if that comes first. */
  readonly deadlineMs?: number;
}

/** An object's verdict or causes changed. */
export interface StatusEvent extends Timed, Partial<Countdown> {
  readonly kind: 'Status';
  readonly object: ObjectReport;
}

export type AppliedObject = ObjectRef &
  Required<Pick<ObjectReport, 'change'>> &
  Pick<ObjectReport, 'migrated' | 'recreated' | 'hook'>;

/** `apply` has written an object, or found it unchanged. */
export interface AppliedEvent extends Timed {
  readonly kind: 'Applied';
  readonly object: AppliedObject;
}

/** Preflight has found something. These come before the first write. */
export interface ForeseenEvent extends Timed {
  readonly kind: 'Foreseen';
  readonly object: ObjectRef;
  readonly cause: PreflightCause;
}

/** A line that a container wrote, under the `logs` option. */
export interface LogEvent extends Timed {
  readonly kind: 'Log';
  /** The Job, hook or workload. */
  readonly object: ObjectRef;
  readonly pod: string;
  readonly container: string;
  readonly line: string;
}

/** The run has deleted an object, and it has gone. */
export interface DeletedEvent extends Timed {
  readonly kind: 'Deleted';
  readonly object: ObjectRef;
}

/** The run has failed. The events from here to the report are those of its rollback. */
export interface RollingBackEvent extends Timed {
  readonly kind: 'RollingBack';
  readonly message: string;
}

/** The command of `run` has ended, and the timeout begins. */
export interface CommandEndedEvent extends Timed {
  readonly kind: 'CommandEnded';
  readonly exitCode: number;
}

/** A watched object is gone, or no longer selected. */
export interface RemovedEvent extends Timed {
  readonly kind: 'Removed';
  readonly object: ObjectRef;
}

export interface WarningEvent extends Timed {
  readonly kind: 'Warning';
  readonly message: string;
}

export interface ConnectionEvent extends Timed {
  readonly kind: 'Connection';
  readonly state: 'lost' | 'restored';
  readonly message: string;
}

/** Later releases add kinds of event: ignore those that you do not know. */
export type RunEvent =
  | StatusEvent
  | AppliedEvent
  | ForeseenEvent
  | LogEvent
  | DeletedEvent
  | RollingBackEvent
  | CommandEndedEvent
  | RemovedEvent
  | WarningEvent
  | ConnectionEvent
  | Report;
