import type { Resource } from '../../cluster/cluster.js';
import type { Masker } from '../../mask/masker.js';
import { hasStatus, RolloutAwaitError } from '../../model/errors.js';
import type { ImageAddress } from '../../model/image-name.js';
import { groupBy } from '../../model/multimap.js';
import {
  groupKindOf,
  type KubeObject,
  keyOf,
  labelOf,
  type ObjectRef,
  refOf,
  type TypeRef,
} from '../../model/object.js';
import type { Plan } from '../plan/plan.js';
import type { CheckedObject } from '../survey/check.js';
import type { Answer } from '../survey/registry/registries.js';
import { producersIn } from './producers.js';

/** All that preflight can ask. Each answer decides the next question, so it is given this and not a finished survey. */
export interface PreflightReader {
  /** `null` if there is no such object. `undefined`, here and below, if its kind is not served. */
  get(ref: ObjectRef): Promise<KubeObject | null | undefined>;
  list(type: TypeRef, namespace: string | undefined): Promise<readonly KubeObject[] | undefined>;
  /** With the values that `get` leaves out. */
  getWhole(resource: Resource, object: KubeObject): Promise<KubeObject | undefined>;
  /** Dry-runs its creation. */
  tryPod(pod: KubeObject): Promise<KubeObject>;
  servedTypes(): Promise<readonly TypeRef[]>;
  /** There only with `--check-images`. */
  readonly image?: ((address: ImageAddress) => Promise<Answer>) | undefined;
}

/** The cluster as it will be once the set is applied. `undefined` means that it is not known. */
export class PlannedCluster {
  readonly reader: PreflightReader;
  readonly masker: Masker;
  readonly set: readonly CheckedObject[];
  readonly #plan: Plan;
  readonly #byKind: ReadonlyMap<string, readonly CheckedObject[]>;
  readonly #unchecked = new Set<string>();
  #phaseOf: ReadonlyMap<string, number> | undefined;
  #producerOf: ReturnType<typeof producersIn> | undefined;

  constructor(plan: Plan, reader: PreflightReader, masker: Masker) {
    this.reader = reader;
    this.masker = masker;
    this.set = [...plan.objects.values()];
    this.#plan = plan;
    this.#byKind = groupBy(this.set, ({ desired }) => groupKindOf(desired));
  }

  get unchecked(): readonly string[] {
    return [...this.#unchecked].sort();
  }

  leaveUnchecked(what: string): undefined {
    this.#unchecked.add(what);
    return undefined;
  }

  inSet(ref: ObjectRef): CheckedObject | undefined {
    return this.#plan.objects.get(keyOf(ref));
  }

  /** The set's objects of a kind, such as `LimitRange`, that will be created or changed. */
  changing(groupKind: string, namespace?: string): readonly CheckedObject[] {
    return (this.#byKind.get(groupKind) ?? []).filter(
      ({ desired, check }) => desired.metadata.namespace === namespace && check.change !== 'unchanged',
    );
  }

  /** Whether the one object is written in an earlier phase than the other, as a pre-install hook is. */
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

  /** What a release is going to prune in this namespace. */
  prunedIn(namespace: string | undefined): readonly KubeObject[] {
    return [...this.#plan.removals.values()].flatMap(({ live, withdrawal }) =>
      !withdrawal && live.metadata.namespace === namespace ? live : [],
    );
  }

  isNewNamespace(name: string | undefined): boolean {
    const namespace = name === undefined ? undefined : this.inSet({ apiVersion: 'v1', kind: 'Namespace', name });
    return namespace !== undefined && !namespace.check.live;
  }

  /** Whether something in the set may yet create or fill it, which leaves it unchecked. */
  mayCome(ref: ObjectRef, user: KubeObject): boolean {
    this.#producerOf ??= producersIn(this.set.map(({ check }) => check.after));
    const producer = this.#producerOf(ref, user);
    if (producer) this.leaveUnchecked(`${labelOf(ref)} (${labelOf(refOf(producer))} may create it)`);
    return producer !== undefined;
  }

  /** `null` if it is neither in the set nor in the cluster. */
  async get(ref: ObjectRef): Promise<KubeObject | null | undefined> {
    const own = this.inSet(ref);
    if (own) return own.check.after;
    return this.isNewNamespace(ref.namespace) ? null : this.attempt(pluralOf(ref), () => this.reader.get(ref));
  }

  async list<Shape extends KubeObject>(type: TypeRef, namespace?: string): Promise<readonly Shape[] | undefined> {
    const live = this.isNewNamespace(namespace)
      ? []
      : await this.attempt(pluralOf(type), () => this.reader.list(type, namespace));
    const own = (this.#byKind.get(groupKindOf(type)) ?? []).filter(
      ({ desired }) => desired.metadata.namespace === namespace,
    );
    const others = live?.filter((object) => !this.inSet(refOf(object)));
    return others && ([...others, ...own.map(({ check }) => check.after)] as Shape[]);
  }

  /** Asks one of preflight's questions. One that the server refuses, or does not answer, is left unchecked. */
  async attempt<T>(what: string | undefined, ask: () => Promise<T>): Promise<T | undefined> {
    try {
      return await ask();
    } catch (error) {
      if (!(error instanceof RolloutAwaitError)) throw error;
      return what
        ? this.leaveUnchecked(`${what} (${hasStatus(error, 403) ? 'no permission' : 'no answer'})`)
        : undefined;
    }
  }
}

function pluralOf({ kind }: TypeRef): string {
  return `${kind}${kind.endsWith('s') ? 'es' : 's'}`;
}
