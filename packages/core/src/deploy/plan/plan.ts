// The types of a plan. These words have one meaning throughout `deploy/`:
// - set: the manifests that one run applies.
// - member: an object that a release's record lists. It is dropped once the set no longer has it.
// - check: the read and dry run that show what applying one object would do.
// - gate: an object that must be ready before another is written, such as a CRD or a `depends-on` target.
// - marks: the label and annotation that say which release an object belongs to.
// - found: an object's state before the release first wrote to it.
// - handover: a patch of managedFields that moves fields from one field manager to another.
// - withdrawal: taking the release's fields out of an object that must not be deleted.

import type { MustReach } from '../../await/links/cut-off.js';
import type { Resource } from '../../cluster/cluster.js';
import type { NamespaceScope } from '../../manifest/scope.js';
import type { Hint } from '../../model/hint.js';
import type { HookEvent } from '../../model/hooks.js';
import type { JsonMap } from '../../model/json.js';
import type { Manifest } from '../../model/manifest.js';
import type { Membership } from '../../model/membership.js';
import { type KubeObject, type ObjectRef, type Place, refOf } from '../../model/object.js';
import type { ChartSummary, KeptObject, PreflightCause, Problem, ReleaseSummary } from '../../model/report.js';
import type { ReleaseAddress } from '../ownership/address.js';
import type { Member } from '../record/member.js';
import type { ReleaseRecord, RevisionEntry } from '../record/record.js';
import type { CheckedObject } from '../survey/check.js';
import type { HelmHistory } from '../survey/helm.js';
import type { SetObject } from '../survey/set.js';
import type { DeletionPolicy } from './may-delete.js';
import type { Phase, RecordStep } from './steps.js';

/** A manifest that this run writes. */
export interface ScheduledManifest extends Manifest {
  /** The hook events at which the manifest is written in this run. Empty for an ordinary object. */
  readonly events: readonly HookEvent[];
}

/** What a run should bring about. It is worked out before the objects are checked against the cluster. */
export interface DesiredState {
  /**
   * `apply` is an apply without a release. `undo` puts back what a failed run overwrote, and `cleanUp` runs a failed
   * run's failure hooks and delete policies.
   */
  readonly action: ReleaseSummary['action'] | 'apply' | 'undo' | 'cleanUp';
  readonly manifests: readonly ScheduledManifest[];
  readonly scope: NamespaceScope;
  /** Objects that stay without being written, such as the hooks of another event. Nothing waits for them. */
  readonly unwritten: readonly KubeObject[];
  /** The members that the set no longer has. Each is pruned if `mayDelete` allows it. */
  readonly dropped: readonly Member[];
  /** The hooks of a failed run that must now be deleted, as their delete policies say. */
  readonly finishedHooks?: readonly FinishedHook[];
  /** Set if this run prunes nothing. It is the reason that the user is given. */
  readonly pruningPostponed?: string | undefined;
  /**
   * How long to wait for a deleted object's finalizers. After that, the remaining deletions are left to a later run.
   */
  readonly deleteTimeoutMs: number;
  readonly policy: DeletionPolicy;
  /**
   * The release that the objects belong to. Only a release reruns its hooks each time and applies their delete
   * policies.
   */
  readonly membership?: Membership | undefined;
  /** Whether the run waits for every object to be ready. It is `false` with `--wait=false`. */
  readonly waitsForAll: boolean;
  /** `--early-post-hooks` */
  readonly earlyPostHooks?: boolean | undefined;
  /** Set for a run that is recorded as a revision. */
  readonly release?: ReleaseChange | undefined;
  readonly warnings: readonly string[];
}

export interface FinishedHook extends Pick<CheckedObject, 'key' | 'resource' | 'desired'> {
  /** The hook as the failed run wrote it. */
  readonly live: KubeObject;
}

/** What a run does to a release. */
export interface ReleaseChange {
  readonly address: ReleaseAddress;
  readonly action: ReleaseSummary['action'];
  /** The record that the run starts from. */
  readonly record: ReleaseRecord;
  /** The manifests of the revision that the run goes back to or uninstalls. For an apply, of the last good one. */
  readonly stored: readonly KubeObject[] | undefined;
  /**
   * All the hooks of the new revision, whatever their events. For an uninstall, the hooks that exist in the cluster.
   */
  readonly hooks: readonly KubeObject[];
  /** The revision that a rollback goes back to. */
  readonly restores?: RevisionEntry | undefined;
  /** The chart that the manifests were rendered from. */
  readonly chart?: ChartRender | undefined;
}

export interface ChartInput {
  readonly summary: ChartSummary;
  /** The values that the user gave, merged. They may hold passwords. */
  readonly values: JsonMap;
}

export interface ChartRender extends ChartInput {
  /** The `.Release.Revision` that the chart was rendered with. */
  readonly renderedAs: number;
  readonly notes: string | undefined;
  /** When the run takes over a Helm release: the chart and values that Helm had deployed. */
  readonly takenOver?: ChartInput | undefined;
  /** Helm's record of that release, so that it is read only once. */
  readonly helmHistory?: HelmHistory | undefined;
}

/** A dropped object that the run deletes or, if `withdrawal` is set, takes the release's fields out of. */
export interface Removal {
  readonly resource: Resource;
  /** The object as the survey read it. If it is replaced by one with another UID, that one is not touched. */
  readonly live: KubeObject;
  readonly member: Member;
  /**
   * The stored manifest of an object that was restored from a backup. A restore resets managedFields, so only the
   * manifest shows which keys are ours.
   */
  readonly manifest?: KubeObject | undefined;
  /** The objects that Kubernetes deletes together with this one. */
  readonly cascade: readonly KubeObject[];
  readonly withdrawal?: Withdrawal | undefined;
}

export interface Withdrawal {
  /** The object once the release's fields are taken out. */
  readonly after: KubeObject;
  /** Whether the values from before the release come back. If the server refuses that, only the marks are removed. */
  readonly restoresValues: boolean;
  /** Tells the user why the object stays, and what is taken out of it. */
  readonly message: string;
}

/** The unready pods that would stop a StatefulSet from rolling back. */
export interface BlockingPods {
  /** The pods that were unready during the survey. Others may break before the write. */
  readonly names: readonly string[];
  /** The revision that last worked, whose pods are never deleted. */
  readonly goodRevision: string | undefined;
}

/** A Service, Ingress or route that reaches pods now, and whose path to those pods the plan changes. */
export interface LiveTraffic extends Omit<MustReach, 'after'> {
  readonly ref: ObjectRef;
}

/** What a run will do, as data. `diff` prints it and `apply` executes it. The maps are by object key. */
export interface Plan {
  readonly desired: DesiredState;
  /** The objects to write, in the order of the manifests. */
  readonly objects: ReadonlyMap<string, CheckedObject>;
  /** Jobs that have already run with this spec and were then removed by their TTL. They are not created again. */
  readonly expired: readonly CheckedObject[];
  readonly removals: ReadonlyMap<string, Removal>;
  /** The dropped members that stay, each with its reason. */
  readonly kept: readonly KeptMember[];
  /** The objects that exist after the run. Nothing that they use, or that owns them, may be deleted. */
  readonly remaining: readonly KubeObject[];
  /** The members to take out of the record, because they are gone or no longer ours. */
  readonly forgotten: ReadonlySet<string>;
  /**
   * The dropped members that `refuseAccidentalPrune` would have refused to prune, had this run not postponed its
   * pruning.
   */
  readonly massDropped?: ReadonlySet<string>;
  /** For each StatefulSet, the broken pods that it would wait on for ever. */
  readonly blockingPods: ReadonlyMap<string, BlockingPods>;
  /** The faults that preflight expects. */
  readonly findings: ReadonlyMap<string, readonly PreflightCause[]>;
  /** The run fails if one of these no longer reaches pods afterwards. They need not be in the set. */
  readonly liveTraffic: ReadonlyMap<string, LiveTraffic>;
  /** For a ConfigMap or Secret with a generated name, the earlier one that it replaces. */
  readonly predecessors: ReadonlyMap<string, KubeObject>;
  /**
   * These steps come first, one at a time. If another run has changed the release meanwhile, the plan is made again.
   */
  readonly openingSteps: readonly RecordStep[];
  readonly phases: readonly Phase[];
  /** This step comes last, however the run ends. */
  readonly closingStep: RecordStep | undefined;
  /** Why the plan is refused. If there is any problem, nothing is written. */
  readonly problems: readonly Problem[];
  readonly warnings: readonly string[];
  /** The rollback command to suggest if the run fails. */
  readonly rollbackCommand?: Hint | undefined;
}

export interface KeptMember extends KeptObject {
  /** The object should be deleted, and a later run may be able to delete it. */
  readonly isPending?: boolean | undefined;
}

/** Whether the run applies the user's own manifests, rather than an earlier revision's or a clean-up's. */
export function isDeploy(action: DesiredState['action']): boolean {
  return action === 'apply' || action === 'install' || action === 'upgrade';
}

/** The `preflight` field of an object's entry in a report or diff. It is left out if there are no findings. */
export function preflightFieldOf({ findings }: Plan, key: string): { readonly preflight?: readonly PreflightCause[] } {
  const preflight = findings.get(key);
  return preflight ? { preflight } : {};
}

/** A kept object as a report lists it. The message ends with what happens next, unless the reason itself says that. */
export function keptObjectOf(kept: KeptObject, { release }: DesiredState): KeptObject {
  const { apiVersion, kind, namespace, name, reason } = kept;
  // After an uninstall there is no later run, so `planUninstall` gives advice of its own.
  const nextStep = release && release.action !== 'uninstall' ? nextStepFor(kept) : undefined;
  const message = nextStep ? `${kept.message}. ${nextStep}` : kept.message;
  return { apiVersion, kind, ...(namespace && { namespace }), name, reason, message };
}

function nextStepFor({ reason }: KeptObject): string | undefined {
  if (reason === 'InUse') return 'A later run prunes it once it is no longer in use';
  if (reason === 'Unknown') return 'A later run prunes it once that request succeeds';
  if (reason === 'OwnAccess') return 'To delete it, use other credentials';
  return undefined;
}

export function releaseSummaryOf({ desired: { release } }: Plan): ReleaseSummary | undefined {
  if (!release) return undefined;
  const { address, action, restores, chart } = release;
  return { ...address, action, restores: restores?.revision, chart: chart?.summary ?? restores?.chart };
}

/** The reference to an object of the set, with the file and line that it came from. */
export function refWithSourceOf({ desired, manifest: { place } }: SetObject): ObjectRef & { readonly source?: Place } {
  return { ...refOf(desired), ...(place && { source: place }) };
}
