import type { Lookup } from '../../await/links/lookup.js';
import { producersIn } from '../../await/links/producers.js';
import { isSilentKind } from '../../await/readiness/custom/rule-for.js';
import type { Resource } from '../../cluster/cluster.js';
import type { Masker } from '../../mask/masker.js';
import { completionOf } from '../../model/completion.js';
import { hasStatus, RolloutAwaitError } from '../../model/errors.js';
import { runsOnlyAfterRollout } from '../../model/hooks.js';
import type { ImageAddress } from '../../model/image-name.js';
import { sameJson, valueAt } from '../../model/json.js';
import { runsToCompletion } from '../../model/kinds.js';
import { groupBy } from '../../model/multimap.js';
import {
  groupKindOf,
  isBuiltIn,
  type KubeObject,
  keyOf,
  labelOf,
  type ObjectRef,
  refOf,
  type TypeRef,
} from '../../model/object.js';
import type { PreflightFinding } from '../../model/preflight-finding.js';
import { parseSelector } from '../../model/selector.js';
import { pluralOf } from '../../model/text.js';
import { isTestEvent } from '../plan/hooks.js';
import type { Plan } from '../plan/plan.js';
import type { Step } from '../plan/steps.js';
import type { CheckedObject } from '../survey/check.js';
import type { ImageLookup } from '../survey/registry/registries.js';
import { type PlannedPods, plannedPodsIn } from './planned-pods.js';
import type { FullPodSpec } from './starting-workload.js';

/**
 * Preflight's only access to the cluster. It gets a reader, and not a finished survey, because each answer decides the
 * next question.
 */
export interface PreflightReader {
  /** `null` if there is no such object. Both `get` and `list` return `undefined` if the kind is not served. */
  get(ref: ObjectRef): Promise<KubeObject | null | undefined>;
  list(type: TypeRef, namespace: string | undefined): Promise<readonly KubeObject[] | undefined>;
  /** Like `get`, but with a ConfigMap's or Secret's values, which `get` leaves out. */
  getWithValues(resource: Resource, object: KubeObject): Promise<KubeObject | undefined>;
  /** Dry-runs the creation of a pod. */
  dryRunPod(pod: KubeObject): Promise<KubeObject>;
  servedTypes(): Promise<readonly TypeRef[]>;
  /** Looks an image up in its registry. It is set only with `--check-images`. */
  readonly image?: ((address: ImageAddress) => Promise<ImageLookup>) | undefined;
}

/** An object that exists, before and after the plan's write to it. */
export interface PlannedChange {
  readonly live: KubeObject;
  readonly after: KubeObject;
}

export interface ObjectFinding {
  readonly key: string;
  /** The object as it will be. It need not be in the set. */
  readonly object: KubeObject;
  readonly finding: PreflightFinding;
  /** Set if the change or pruning of another object causes the finding. That object's waivers count too. */
  readonly causedBy?: KubeObject | undefined;
}

/** The cluster as it will be once the set is applied. A method returns `undefined` if the answer is not known. */
export class PlannedCluster {
  readonly reader: PreflightReader;
  readonly masker: Masker;
  readonly set: readonly CheckedObject[];
  /** The writes that change an object, and the removals that take our fields out of one. */
  readonly changes: readonly PlannedChange[];
  readonly pruned: readonly KubeObject[];
  /** Each workload's pod as admission would store it, by the workload's key. */
  readonly admitted = new Map<string, FullPodSpec>();
  /** The keys of the workloads whose new pods are expected not to start. */
  readonly notStarting = new Set<string>();
  readonly #pods = new Map<string | undefined, Promise<PlannedPods | undefined>>();
  readonly #plan: Plan;
  readonly #byKind: ReadonlyMap<string, readonly CheckedObject[]>;
  readonly #unchecked = new Set<string>();
  #phaseOf: ReadonlyMap<string, number> | undefined;
  #producerOf: ReturnType<typeof producersIn> | undefined;

  constructor(plan: Plan, reader: PreflightReader, masker: Masker) {
    this.reader = reader;
    this.masker = masker;
    this.set = [...plan.objects.values()];
    const removals = [...plan.removals.values()];
    this.changes = [
      ...this.set.flatMap(({ unchecked, check: { live, after, change, refusal } }) =>
        live && change !== 'unchanged' && (unchecked || !refusal) ? { live, after } : [],
      ),
      ...removals.flatMap(({ live, withdrawal }) => (withdrawal ? { live, after: withdrawal.after } : [])),
    ];
    this.pruned = removals.flatMap(({ live, withdrawal }) => (withdrawal ? [] : live));
    this.#plan = plan;
    this.#byKind = groupBy(this.set, ({ desired }) => groupKindOf(desired));
  }

  get unchecked(): readonly string[] {
    return [...this.#unchecked].sort();
  }

  /** Notes something that preflight could not check, for the warning at the end. */
  noteUnchecked(what: string): undefined {
    this.#unchecked.add(what);
    return undefined;
  }

  inSet(ref: ObjectRef): CheckedObject | undefined {
    return this.#plan.objects.get(keyOf(ref));
  }

  /** The set's objects of a kind, such as `LimitRange`. */
  ofKind(groupKind: string, namespace?: string): readonly CheckedObject[] {
    return (this.#byKind.get(groupKind) ?? []).filter(({ desired }) => desired.metadata.namespace === namespace);
  }

  /** The set's objects of a kind that will be created or changed. */
  changing(groupKind: string, namespace?: string): readonly CheckedObject[] {
    return this.ofKind(groupKind, namespace).filter(({ check }) => check.change !== 'unchanged');
  }

  /** Whether the first object is written in an earlier phase than the second, as a pre-install hook is. */
  comesBefore(key: string, other: string): boolean {
    this.#phaseOf ??= new Map(
      this.#plan.phases
        .flatMap((phase, index) =>
          phase.flatMap(({ action, ref }) => (action === 'write' ? [[keyOf(ref), index] as const] : [])),
        )
        .reverse(),
    );
    return (this.#phaseOf.get(key) ?? 0) < (this.#phaseOf.get(other) ?? 0);
  }

  /** The objects that the release will prune in this namespace. */
  prunedIn(namespace: string | undefined): readonly KubeObject[] {
    return this.pruned.filter(({ metadata }) => metadata.namespace === namespace);
  }

  isPruned(object: KubeObject): boolean {
    const removal = this.#plan.removals.get(keyOf(refOf(object)));
    return removal !== undefined && !removal.withdrawal;
  }

  podsIn(namespace: string | undefined): Promise<PlannedPods | undefined> {
    const pods = this.#pods.get(namespace) ?? plannedPodsIn(namespace, this);
    this.#pods.set(namespace, pods);
    return pods;
  }

  isNewNamespace(name: string | undefined): boolean {
    const namespace = name === undefined ? undefined : this.inSet({ apiVersion: 'v1', kind: 'Namespace', name });
    return namespace !== undefined && !namespace.check.live;
  }

  /** Whether something in the set may still create or fill this object. If so, the object is noted as unchecked. */
  mayBeCreated(ref: ObjectRef, user: KubeObject): boolean {
    this.#producerOf ??= producersIn(
      this.set.filter((each) => this.#mayStartInTime(each) && mayCreateObjects(each)).map(({ check }) => check.after),
    );
    const producer = this.#producerOf(ref, user);
    if (producer) this.noteUnchecked(`${labelOf(ref)} (${labelOf(refOf(producer))} may create it)`);
    return producer !== undefined;
  }

  /** Whether the object starts in time to help the workloads. A post hook does only if the plan lets it start early. */
  #mayStartInTime({ events }: CheckedObject): boolean {
    const startsEarly = ({ checkpoint }: Step): boolean =>
      (checkpoint?.postHook?.starts ?? 'whenReady') !== 'whenReady';
    return !runsOnlyAfterRollout(events) || (!events.every(isTestEvent) && this.#plan.phases.flat().some(startsEarly));
  }

  /**
   * The object as it will be, or `null` if it is in neither the set nor the cluster. With `isQuiet`, a failed read is
   * not noted as unchecked.
   */
  async get(ref: ObjectRef, isQuiet = false): Promise<KubeObject | null | undefined> {
    const own = this.inSet(ref);
    if (own) return own.check.after;
    return this.isNewNamespace(ref.namespace)
      ? null
      : this.attempt(isQuiet ? undefined : pluralOf(ref.kind), () => this.reader.get(ref));
  }

  async list<Shape extends KubeObject>(
    type: TypeRef,
    namespace?: string,
    isQuiet = false,
  ): Promise<readonly Shape[] | undefined> {
    const live = this.isNewNamespace(namespace)
      ? []
      : await this.attempt(isQuiet ? undefined : pluralOf(type.kind), () => this.reader.list(type, namespace));
    const own = this.ofKind(groupKindOf(type), namespace);
    const others = live?.filter((object) => !this.inSet(refOf(object)));
    return others && ([...others, ...own.map(({ check }) => check.after)] as Shape[]);
  }

  /**
   * Runs one of the rules that the verdicts use too, against the cluster as it will be. Such a rule is synchronous, so
   * it is run again with the answers until it asks nothing new. With `isQuiet`, a failed read is not noted as
   * unchecked.
   */
  async runRule<T>(rule: (lookup: Lookup) => T, { isQuiet = false } = {}): Promise<T> {
    const answers = new Map<string, unknown>();
    for (;;) {
      const asked = new Map<string, Promise<unknown>>();
      const answer = <Answer>(id: string, ask: () => Promise<unknown>): Answer | undefined => {
        if (!answers.has(id) && !asked.has(id)) asked.set(id, ask());
        return answers.get(id) as Answer | undefined;
      };
      const result = rule({
        find: <Shape extends KubeObject>(
          { apiVersion, kind }: TypeRef,
          namespace: string | undefined,
          name: string,
        ) => {
          const ref = { apiVersion, kind, namespace, name };
          return answer<Shape | null>(keyOf(ref), () => this.get(ref, isQuiet));
        },
        select: <Shape extends KubeObject>(type: TypeRef, namespace: string | undefined, labels: string) =>
          answer<readonly Shape[]>(`${groupKindOf(type)}/${namespace}`, () =>
            this.list(type, namespace, isQuiet),
          )?.filter(({ metadata }) => parseSelector(labels)(metadata.labels)),
      });
      if (asked.size === 0) return result;
      await Promise.all(Array.from(asked, async ([id, coming]) => answers.set(id, await coming)));
    }
  }

  /** Leaves out the faults that something in the set may still fix by creating the missing object. */
  withoutFixable(faults: readonly PreflightFinding[], user: KubeObject): readonly PreflightFinding[] {
    return faults.filter(({ lacks }) => !lacks || !this.mayBeCreated(lacks, user));
  }

  /**
   * Makes one request. If the server refuses it or does not answer, returns `undefined` and notes `what` as unchecked.
   */
  async attempt<T>(what: string | undefined, ask: () => Promise<T>): Promise<T | undefined> {
    try {
      return await ask();
    } catch (error) {
      if (!(error instanceof RolloutAwaitError)) throw error;
      return what
        ? this.noteUnchecked(`${what} (${hasStatus(error, 403) ? 'no permission' : 'no answer'})`)
        : undefined;
    }
  }
}

/**
 * Whether the object may still create something while the workloads start. A finished Job or a settled resource will
 * not.
 */
function mayCreateObjects({ check: { live, after, recreates } }: CheckedObject): boolean {
  if (runsToCompletion(after)) return !live || recreates === true || !completionOf(live);
  if (isBuiltIn(after)) return true;
  const conditions = valueAt(live, 'status', 'conditions');
  const isReconciling =
    Array.isArray(conditions) &&
    conditions.some((each) => valueAt(each, 'type') === 'Ready' && valueAt(each, 'status') !== 'True');
  return !isSilentKind(after) && (!live || isReconciling || !sameJson(live.spec, after.spec));
}
