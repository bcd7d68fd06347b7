import pLimit from 'p-limit';
import { DEFAULT_CONCURRENCY } from '../../cluster/bounded.js';
import { builtinByName } from '../../cluster/builtin-resources.js';
import type { Resource } from '../../cluster/cluster.js';
import { type ListOptions, listAll } from '../../cluster/list.js';
import { endOf } from '../../model/ending.js';
import { ApiError, asRefusal } from '../../model/errors.js';
import { hookOf } from '../../model/hooks.js';
import { valueAt } from '../../model/json.js';
import { holdsData } from '../../model/keep.js';
import { POD, type Pod } from '../../model/kinds.js';
import { addTo } from '../../model/multimap.js';
import { groupKindOf, groupOf, isBuiltIn, type KubeObject, keyOfObject, type TypeRef } from '../../model/object.js';
import { hasEnded } from '../../model/pod.js';
import { mayBeNeeded, referencedKeysOf } from '../../model/references.js';
import {
  type Candidate,
  type Delete,
  type DeletionPolicy,
  type Keep,
  mayDelete,
  NOTHING_AROUND,
  type Surroundings,
} from '../plan/may-delete.js';
import { CRD } from '../plan/prerequisites.js';
import type { Staying } from '../plan/staying.js';
import type { Run } from './access.js';
import { grantsAccess, type OwnAccess } from './own-access.js';

/** What controllers make and remake. Each copies labels and annotations from its owner, which say nothing of itself. */
const DERIVED = /^(Pod|Endpoints|(ReplicaSet|ControllerRevision)\.apps|EndpointSlice\.discovery\.k8s\.io)$/;
const USERS = ['pods', 'deployments', 'statefulsets', 'daemonsets', 'jobs', 'cronjobs'].map(
  (name) => builtinByName(name) as Resource,
);
/** A list serves for this long, or for some times as long as it took, so that reading does not crowd out deleting. */
const FRESH_MS = 1000;
const FRESH_FACTOR = 5;

/** The objects of several kinds, by what they point at. */
interface Index {
  readonly objects: ReadonlyMap<string, ReadonlySet<KubeObject>>;
  readonly refusals: ReadonlyMap<TypeRef, ApiError>;
}

interface Cached {
  readonly index: Promise<Index>;
  readonly startedAt: number;
  validUntil: number;
}

/** Reads what `mayDelete` must know of the cluster. Many candidates share each list. */
export class SurroundingsReader {
  readonly #run: Run;
  readonly #ownAccess: OwnAccess;
  readonly #limit: ReturnType<typeof pLimit>;
  readonly #cache = new Map<string, Cached>();

  constructor(run: Run, ownAccess: OwnAccess) {
    this.#run = run;
    this.#ownAccess = ownAccess;
    this.#limit = pLimit(run.options.concurrency ?? DEFAULT_CONCURRENCY);
  }

  /** Nothing is listed for an object that is kept whatever is around it. No list that began before `since` is used. */
  async ask(candidate: Candidate, policy: DeletionPolicy, staying: Staying, since = 0): Promise<Keep | Delete> {
    const alone = mayDelete(candidate, NOTHING_AROUND, policy, staying);
    return alone.is === 'delete' ? mayDelete(candidate, await this.read(candidate, since), policy, staying) : alone;
  }

  async read(candidate: Candidate, since = 0): Promise<Surroundings> {
    const { live, purpose } = candidate;
    const text = (error: ApiError): string => this.#run.masker.text(error.message);
    const dependants = await this.#dependantsOf(candidate, since);
    if (dependants instanceof ApiError)
      return { ...NOTHING_AROUND, unknown: `what would go with it is not known: ${text(dependants)}` };
    if (purpose === 'recreate') return { ...NOTHING_AROUND, dependants };

    const users = new Map<string, readonly KubeObject[]>();
    const goingNamespaces = [live, ...dependants].flatMap(({ kind, metadata }) =>
      kind === 'Namespace' ? metadata.name : [],
    );
    for (const object of [live, ...dependants].filter(mayBeNeeded)) {
      const { namespace } = object.metadata;
      if (namespace && goingNamespaces.includes(namespace)) continue;
      const { objects, refusals } = await this.#users(namespace, since);
      const [refusal] = refusals.values();
      if (refusal) return { ...NOTHING_AROUND, unknown: `whether anything needs it is not known: ${text(refusal)}` };
      users.set(keyOfObject(object), [...(objects.get(keyOfObject(object)) ?? [])]);
    }
    const mayGrant = purpose === 'prune' && [live, ...dependants].some(grantsAccess);
    const ownAccess = mayGrant ? await this.#ownAccess().catch(asRefusal) : NOTHING_AROUND.ownAccess;
    if (ownAccess instanceof ApiError)
      return { ...NOTHING_AROUND, unknown: `whether this run's own access needs it is not known: ${text(ownAccess)}` };
    return { dependants, users, ownAccess };
  }

  async #dependantsOf(
    { live, purpose, manifest }: Candidate,
    since: number,
  ): Promise<readonly KubeObject[] | ApiError> {
    // Hooks are deleted at every deploy, and a scan of every kind for each would take longer than the hooks do.
    const isRoutine = purpose !== 'prune' && hookOf(manifest) !== undefined && isBuiltIn(live);
    const owned = await this.#owned(live.metadata.namespace, isRoutine, since);
    const all = new Map([[live.metadata.uid, live]]);
    // The map grows as it is walked.
    for (const object of all.values()) {
      const contents = await this.#contentsOf(object, since);
      const refusal = contents?.refusals.values().next().value ?? missedDataOf(object, owned);
      if (refusal) return refusal;
      for (const each of [
        ...(owned.objects.get(object.metadata.uid ?? '') ?? []),
        ...(contents?.objects.get('') ?? []),
      ])
        if (!all.has(each.metadata.uid)) all.set(each.metadata.uid, each);
    }
    return [...all.values()].slice(1);
  }

  /** By their owners' UIDs. A namespaced owner's dependants are in its namespace, and another's may be anywhere. */
  #owned(namespace: string | undefined, isRoutine: boolean, since: number): Promise<Index> {
    const isScanned = (resource: Resource): boolean =>
      (resource.namespaced || !namespace) &&
      (isRoutine
        ? holdsData(resource) || Boolean(namespace && mayBeNeeded(resource))
        : !DERIVED.test(groupKindOf(resource)));
    const ownersOf = ({ metadata }: KubeObject): readonly string[] =>
      metadata.ownerReferences?.map(({ uid }) => uid) ?? [];
    return this.#cached(`owned ${namespace} ${isRoutine}`, since, async () =>
      this.#index((await this.#deletable()).filter(isScanned), namespace, ownersOf, true),
    );
  }

  /** What a Namespace holds, or the objects of a definition's kind, under the empty key. */
  async #contentsOf(object: KubeObject, since: number): Promise<Index | undefined> {
    const kind = groupKindOf(object);
    if (kind !== 'Namespace' && kind !== CRD) return undefined;
    const { name } = object.metadata;
    const isHeld = ({ plural, apiVersion, namespaced }: Resource): boolean =>
      kind === CRD ? `${plural}.${groupOf(apiVersion)}` === name : namespaced;
    const keysOf = (each: KubeObject): readonly string[] => {
      const isDerived =
        DERIVED.test(groupKindOf(each)) && (each.metadata.ownerReferences?.length || each.kind === 'Endpoints');
      return isDerived ? [] : [''];
    };
    return this.#cached(`contents ${keyOfObject(object)}`, since, async () => {
      const resources = (await this.#deletable()).filter(isHeld);
      if (resources.length > 0) return this.#index(resources, kind === CRD ? undefined : name, keysOf, true);
      const unserved = new ApiError(503, `${name} is not served, so its objects cannot be listed`);
      return { objects: new Map(), refusals: new Map([[object, unserved]]) };
    });
  }

  /** By the keys of what they need. */
  #users(namespace: string | undefined, since: number): Promise<Index> {
    const keysOf = (user: KubeObject): readonly string[] => {
      const isOver =
        user.metadata.deletionTimestamp || endOf(user) || (user.kind === POD.kind && hasEnded(user as Pod));
      return isOver ? [] : [...referencedKeysOf(user)];
    };
    return this.#cached(`users ${namespace}`, since, () => this.#index(USERS, namespace, keysOf, false));
  }

  async #deletable(): Promise<readonly Resource[]> {
    const all = await this.#run.cluster.discovery.all(this.#run.options.signal);
    return all.filter(({ kind, verbs }) => kind !== 'Event' && verbs.includes('delete') && verbs.includes('list'));
  }

  /** Only a little of each object's metadata is held on to, since a namespace may have thousands. */
  async #index(
    resources: readonly Resource[],
    namespace: string | undefined,
    keysOf: (object: KubeObject) => readonly string[],
    metadataOnly: boolean,
  ): Promise<Index> {
    const objects = new Map<string, Set<KubeObject>>();
    const refusals = new Map<TypeRef, ApiError>();
    const filter: ListOptions['filter'] = (object) => {
      let brief: KubeObject | undefined;
      for (const key of keysOf(object)) {
        brief ??= briefOf(object);
        addTo(objects, key, brief);
      }
      return false;
    };
    await this.#limit.map(resources, async (resource) => {
      const options = { signal: this.#run.options.signal, filter };
      const listing = await listAll(this.#run.cluster.api, { resource, namespace, metadataOnly }, options).catch(
        asRefusal,
      );
      if (listing instanceof ApiError) refusals.set(resource, listing);
    });
    return { objects, refusals };
  }

  #cached(id: string, since: number, read: () => Promise<Index>): Promise<Index> {
    const known = this.#cache.get(id);
    const startedAt = performance.now();
    if (known && known.startedAt >= since && startedAt < known.validUntil) return known.index;
    const entry: Cached = { index: read(), startedAt, validUntil: Number.POSITIVE_INFINITY };
    const settle = (): void => {
      entry.validUntil = performance.now() + Math.max(FRESH_MS, FRESH_FACTOR * (performance.now() - startedAt));
    };
    entry.index.then(settle, settle);
    this.#cache.set(id, entry);
    return entry.index;
  }
}

function briefOf({ apiVersion, kind, metadata }: KubeObject): KubeObject {
  const { name, namespace, uid, labels, annotations, ownerReferences } = metadata;
  const managedFields = metadata.managedFields?.map(({ manager, subresource }) => ({ manager, subresource }));
  return { apiVersion, kind, metadata: { name, namespace, uid, labels, annotations, ownerReferences, managedFields } };
}

/**
 * The refusal that may hide data which this object owns. Hardly anyone may list every kind, so a denied list counts
 * only where something is known to make such data: an operator, or a StatefulSet that deletes its claims.
 */
function missedDataOf(owner: KubeObject, { objects, refusals }: Index): ApiError | undefined {
  if (refusals.size === 0) return undefined;
  const deletesClaims = valueAt(owner, 'spec', 'persistentVolumeClaimRetentionPolicy', 'whenDeleted') === 'Delete';
  const mayOwnData = !isBuiltIn(owner) || deletesClaims;
  for (const [type, refusal] of refusals) {
    // A definition's own webhook may be down for good. Any other failure says nothing of what is there.
    if (refusal.status === 403 ? mayOwnData && holdsData(type) : isBuiltIn(type)) return refusal;
  }
  if (isBuiltIn(owner)) return undefined;
  // The way from the owner to its data may lead through a kind that could not be listed.
  const data = [...objects.values()].flatMap((each) => [...each].filter(holdsData));
  const owners = data.flatMap(({ metadata }) => metadata.ownerReferences ?? []);
  const kinds = new Set(owners.filter(({ uid }) => uid !== owner.metadata.uid).map(groupKindOf));
  return [...refusals].find(([type]) => kinds.has(groupKindOf(type)))?.[1];
}
