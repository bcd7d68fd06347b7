import pLimit from 'p-limit';
import { DEFAULT_CONCURRENCY } from '../../cluster/bounded.js';
import { getOne, listAll } from '../../cluster/list.js';
import { hasStatus, RolloutAwaitError } from '../../model/errors.js';
import { addTo, groupBy } from '../../model/multimap.js';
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
import type { Run } from '../survey/access.js';
import { changeOf } from '../survey/check-object.js';
import type { Checked } from '../survey/check-set.js';
import { producersIn } from './producers.js';
import { keysOf } from './requirements.js';

/** From so many objects of one kind in one namespace, a list is cheaper than a get for each. */
const LIST_FROM = 20;

/** A Secret's values are dropped as they arrive, and nothing here needs ownership. */
function slimmed(object: KubeObject): KubeObject {
  const { managedFields: _, ...metadata } = object.metadata;
  if (object.kind !== 'Secret' && object.kind !== 'ConfigMap') return { ...object, metadata };
  const { apiVersion, kind, type } = object;
  const data = Object.fromEntries(keysOf(object).map((key) => [key, '']));
  return { apiVersion, kind, type, metadata: { name: metadata.name, namespace: metadata.namespace }, data };
}

/** The cluster as it will be once the set is applied. Each thing is read once. `undefined` means that it is not known. */
export class Foresight {
  readonly run: Run;
  /** Ends when preflight has had its time, or the run is stopped. */
  readonly signal: AbortSignal;
  readonly set: readonly Checked[];
  readonly #plan: Plan;
  readonly #byKind: ReadonlyMap<string, readonly Checked[]>;
  readonly #limit: ReturnType<typeof pLimit>;
  readonly #reads = new Map<string, Promise<readonly KubeObject[] | undefined>>();
  readonly #asked = new Map<string, Set<string>>();
  readonly #unchecked = new Set<string>();
  #phaseOf: ReadonlyMap<string, number> | undefined;
  #producerOf: ReturnType<typeof producersIn> | undefined;

  constructor(plan: Plan, run: Run, signal: AbortSignal) {
    this.run = run;
    this.signal = signal;
    this.set = [...plan.objects.values()];
    this.#plan = plan;
    this.#byKind = groupBy(this.set, ({ item }) => groupKindOf(item.desired));
    this.#limit = pLimit(run.options.concurrency ?? DEFAULT_CONCURRENCY);
  }

  get unchecked(): readonly string[] {
    return [...this.#unchecked].sort();
  }

  leaveUnchecked(what: string): undefined {
    this.#unchecked.add(what);
    return undefined;
  }

  inSet(ref: ObjectRef): Checked | undefined {
    return this.#plan.objects.get(keyOf(ref));
  }

  /** The set's objects of a kind, such as `LimitRange`, that will be created or changed. */
  changing(groupKind: string, namespace?: string): readonly Checked[] {
    return (this.#byKind.get(groupKind) ?? []).filter(
      ({ item, check }) => item.desired.metadata.namespace === namespace && changeOf(check, item) !== 'unchanged',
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
    return [...this.#plan.removals.values()].flatMap(({ live, isHook }) =>
      !isHook && live.metadata.namespace === namespace ? live : [],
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
    const scope = `${groupKindOf(ref)}/${ref.namespace}`;
    addTo(this.#asked, scope, ref.name);
    // Lets the other workloads ask too, so that it is known whether a list would do.
    await new Promise(setImmediate);
    const listed =
      (this.#asked.get(scope)?.size ?? 0) >= LIST_FROM
        ? await this.#read(ref, ref.namespace, undefined, false)
        : undefined;
    const objects = listed ?? (await this.#read(ref, ref.namespace, ref.name));
    return objects && (objects.find(({ metadata }) => metadata.name === ref.name) ?? null);
  }

  async list<Shape extends KubeObject>(type: TypeRef, namespace?: string): Promise<readonly Shape[] | undefined> {
    const live = await this.#read(type, namespace);
    const own = (this.#byKind.get(groupKindOf(type)) ?? []).filter(
      ({ item }) => item.desired.metadata.namespace === namespace,
    );
    const others = live?.filter((object) => !this.inSet(refOf(object)));
    return others && ([...others, ...own.map(({ check }) => check.after)] as Shape[]);
  }

  /** Makes one of preflight's requests. No failure of it fails the run. */
  async attempt<T>(what: string | undefined, request: () => Promise<T>): Promise<T | undefined> {
    try {
      return await this.#limit(request);
    } catch (error) {
      this.run.options.signal?.throwIfAborted();
      if (!(error instanceof RolloutAwaitError)) throw error;
      return what
        ? this.leaveUnchecked(`${what} (${hasStatus(error, 403) ? 'no permission' : 'no answer'})`)
        : undefined;
    }
  }

  #read(
    type: TypeRef,
    namespace: string | undefined,
    name?: string,
    isMissed = true,
  ): Promise<readonly KubeObject[] | undefined> {
    const id = `${groupKindOf(type)}/${namespace}/${name}`;
    const { api, discovery } = this.run.cluster;
    const read = async (): Promise<readonly KubeObject[] | undefined> => {
      const resource = await discovery.ofType(type, this.signal);
      if (!resource) return undefined;
      if (this.isNewNamespace(namespace)) return [];
      const options = { signal: this.signal, retry: false, shape: slimmed };
      return (await (name === undefined ? listAll : getOne)(api, { resource, namespace, name }, options)).objects;
    };
    const what = `${type.kind}${type.kind.endsWith('s') ? 'es' : 's'}`;
    if (!this.#reads.has(id)) this.#reads.set(id, this.attempt(isMissed ? what : undefined, read));
    return this.#reads.get(id) as Promise<readonly KubeObject[] | undefined>;
  }
}
