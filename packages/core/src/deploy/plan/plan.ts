import type { MustReach } from '../../await/links/cut-off.js';
import type { Resource } from '../../cluster/cluster.js';
import type { NamespaceScope } from '../../manifest/scope.js';
import type { Hint } from '../../model/hint.js';
import type { HookEvent } from '../../model/hooks.js';
import type { JsonMap } from '../../model/json.js';
import type { Manifest } from '../../model/manifest.js';
import type { Membership } from '../../model/membership.js';
import { type KubeObject, type ObjectRef, type Place, refOf } from '../../model/object.js';
import type { ChartSummary, Forecast, KeptObject, Problem, ReleaseSummary } from '../../model/report.js';
import type { Address } from '../ownership/address.js';
import type { Member } from '../record/member.js';
import type { ReleaseRecord, RevisionEntry } from '../record/record.js';
import type { CheckedObject } from '../survey/check.js';
import type { SetObject } from '../survey/set.js';
import type { DeletionPolicy } from './may-delete.js';
import type { Phase, RecordStep } from './steps.js';

export interface DueManifest extends Manifest {
  /** When it runs, if it is a hook. */
  readonly events: readonly HookEvent[];
}

/** The state that a run is to bring about, before the cluster has been asked about it. */
export interface DesiredState {
  /** `apply` is one without a release. `undo` puts back what a failed run found, and `cleanUp` deals with its hooks. */
  readonly action: ReleaseSummary['action'] | 'apply' | 'undo' | 'cleanUp';
  readonly manifests: readonly DueManifest[];
  readonly scope: NamespaceScope;
  /** Objects that stay without being written, such as the hooks of another event. Nothing waits for them. */
  readonly unwritten: readonly KubeObject[];
  /** The objects that are to go, if they may. */
  readonly dropped: readonly Member[];
  /** The hooks of a failed run that their delete policies remove. */
  readonly spentHooks?: readonly SpentHook[];
  /** Why nothing is deleted in this run, if that is so. */
  readonly postponed?: string | undefined;
  /** How long to wait for a finalizer, after which what was to follow is left to a later run. */
  readonly deleteTimeoutMs: number;
  readonly policy: DeletionPolicy;
  /** The release that the objects belong to. Only then do hooks run each time, and follow their delete policies. */
  readonly membership?: Membership | undefined;
  /** `false` is `--wait=false`. */
  readonly awaitsAll: boolean;
  /** `--early-post-hooks` */
  readonly earlyPostHooks?: boolean | undefined;
  /** Set for a run that is recorded as a revision. */
  readonly release?: ReleaseChange | undefined;
  readonly warnings: readonly string[];
}

export interface SpentHook extends Pick<CheckedObject, 'key' | 'resource' | 'desired'> {
  /** As that run wrote it. */
  readonly live: KubeObject;
}

export interface ReleaseChange {
  readonly address: Address;
  readonly action: ReleaseSummary['action'];
  /** The record that the run starts from. */
  readonly record: ReleaseRecord;
  /** The manifests of the revision that the run goes back to or uninstalls. For an apply, of the last good one. */
  readonly stored: readonly KubeObject[] | undefined;
  /** All the new revision's hooks, whatever their events. For an uninstall, those that are in the cluster. */
  readonly hooks: readonly KubeObject[];
  readonly restores?: RevisionEntry | undefined;
  /** The chart that the manifests were rendered from. */
  readonly chart?: ChartRender | undefined;
}

export interface ChartInput {
  readonly summary: ChartSummary;
  /** The user's own, merged. They may hold passwords. */
  readonly values: JsonMap;
}

export interface ChartRender extends ChartInput {
  /** The `.Release.Revision` that it was given. */
  readonly renderedAs: number;
  readonly notes: string | undefined;
  /** In a takeover, what Helm had deployed. */
  readonly takenOver?: ChartInput | undefined;
}

/** A dropped object that is deleted, or from which the release takes its fields. */
export interface Removal {
  readonly resource: Resource;
  /** As the survey found it. No object with another UID is touched in its place. */
  readonly live: KubeObject;
  readonly member: Member;
  /** For one that was restored from a backup, whose ownership no longer tells which of its keys are ours. */
  readonly manifest?: KubeObject | undefined;
  readonly goesAlong: readonly KubeObject[];
  readonly withdrawal?: Withdrawal | undefined;
}

export interface Withdrawal {
  readonly after: KubeObject;
  /** Otherwise the server refuses the object without our fields, and only the release's marks come off. */
  readonly restores: boolean;
  /** Why it stays, and what is taken out of it. */
  readonly message: string;
}

export interface BlockingPods {
  /** As the survey found them. Another may break before the write. */
  readonly names: readonly string[];
  /** The revision that last worked, whose pods are never deleted. */
  readonly goodRevision: string | undefined;
}

/** A Service, Ingress or route that reaches pods now, and whose way to them the plan changes. */
export interface ServedTraffic extends Omit<MustReach, 'after'> {
  readonly ref: ObjectRef;
}

/** What a run will do, as data. `diff` prints it and `apply` executes it. The maps are by object key. */
export interface Plan {
  readonly desired: DesiredState;
  /** In the order of the manifests. */
  readonly objects: ReadonlyMap<string, CheckedObject>;
  /** Jobs that have run as they are, and that their TTL has removed. */
  readonly expired: readonly CheckedObject[];
  readonly removals: ReadonlyMap<string, Removal>;
  readonly kept: readonly Kept[];
  /** The objects whose needs and owners must not be deleted. */
  readonly staying: readonly KubeObject[];
  /** The members that are gone, or no longer ours. */
  readonly forgotten: ReadonlySet<string>;
  /** The dropped members whose pruning would be refused as an accident, if it were not put off. */
  readonly massDropped?: ReadonlySet<string>;
  /** The broken pods that a StatefulSet would wait on for ever. */
  readonly blockingPods: ReadonlyMap<string, BlockingPods>;
  /** What preflight foresees. */
  readonly findings: ReadonlyMap<string, readonly Forecast[]>;
  /** The run fails if one of these is cut off. They need not be in the set. */
  readonly served: ReadonlyMap<string, ServedTraffic>;
  /** For a generated ConfigMap or Secret, the one that it replaces. */
  readonly predecessors: ReadonlyMap<string, KubeObject>;
  /** These come first, one by one. If one finds that another run was quicker, the plan is made again. */
  readonly opening: readonly RecordStep[];
  readonly phases: readonly Phase[];
  /** This comes last, however the run ends. */
  readonly closing: RecordStep | undefined;
  /** With any of these, nothing may be written. */
  readonly problems: readonly Problem[];
  readonly warnings: readonly string[];
  /** The command that goes back, if the run fails. */
  readonly wayBack?: Hint | undefined;
}

export interface Kept extends KeptObject {
  /** It should go, and a later run may find that it can. */
  readonly isPending?: boolean | undefined;
}

/** Whether the manifests are the user's own, and not those of an earlier revision or of a clean-up. */
export function isDeploy(action: DesiredState['action']): boolean {
  return action === 'apply' || action === 'install' || action === 'upgrade';
}

export function findingsOf({ findings }: Plan, key: string): { readonly preflight?: readonly Forecast[] } {
  const preflight = findings.get(key);
  return preflight ? { preflight } : {};
}

/** As a report lists it. */
export function keptObjectOf({ apiVersion, kind, namespace, name, reason, message }: KeptObject): KeptObject {
  return { apiVersion, kind, ...(namespace && { namespace }), name, reason, message };
}

export function releaseSummaryOf({ desired: { release } }: Plan): ReleaseSummary | undefined {
  if (!release) return undefined;
  const { address, action, restores, chart } = release;
  return { ...address, action, restores: restores?.revision, chart: chart?.summary ?? restores?.chart };
}

/** How a report names an object of the set. */
export function identityOf({ desired, manifest: { place } }: SetObject): ObjectRef & { readonly source?: Place } {
  return { ...refOf(desired), ...(place && { source: place }) };
}
