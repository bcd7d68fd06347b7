import pLimit from 'p-limit';
import { DEFAULT_CONCURRENCY } from '../../cluster/bounded.js';
import { builtinByName } from '../../cluster/builtin-resources.js';
import type { Resource } from '../../cluster/cluster.js';
import { type ListOptions, listAll } from '../../cluster/list.js';
import { completionOf } from '../../model/completion.js';
import { ApiError, asRefusal } from '../../model/errors.js';
import { hookOf } from '../../model/hooks.js';
import { valueAt } from '../../model/json.js';
import { holdsData } from '../../model/keep-markers.js';
import { POD, type Pod } from '../../model/kinds.js';
import { addTo } from '../../model/multimap.js';
import { groupKindOf, groupOf, isBuiltIn, type KubeObject, keyOfObject, type TypeRef } from '../../model/object.js';
import { hasEnded } from '../../model/pod.js';
import { isPodDependencyKind, referencedKeysOf } from '../../model/references.js';
import {
  type DeleteDecision,
  type DeletionCandidate,
  type DeletionContext,
  type DeletionPolicy,
  type KeepDecision,
  mayDelete,
  NO_CONTEXT,
} from '../plan/may-delete.js';
import { CRD } from '../plan/prerequisites.js';
import type { RemainingObjects } from '../plan/remaining-objects.js';
import type { DeployContext } from './access.js';
import { grantsAccess, type OwnAccess } from './own-access.js';

/** The kinds that controllers create and replace. Their labels and annotations are copies of their owner's. */
const DERIVED = /^(Pod|Endpoints|(ReplicaSet|ControllerRevision)\.apps|EndpointSlice\.discovery\.k8s\.io)$/;
const USERS = ['pods', 'deployments', 'statefulsets', 'daemonsets', 'jobs', 'cronjobs'].map(
  (name) => builtinByName(name) as Resource,
);
/**
 * A list is reused for FRESH_MS, or for FRESH_FACTOR times as long as it took, so that listing cannot crowd out
 * deleting.
 */
const FRESH_MS = 1000;
const FRESH_FACTOR = 5;

/** Listed objects, grouped by a key such as their owner's UID, and the kinds that could not be listed. */
interface Index {
  readonly objects: ReadonlyMap<string, ReadonlySet<KubeObject>>;
  readonly refusals: ReadonlyMap<TypeRef, ApiError>;
}

interface Cached {
  readonly index: Promise<Index>;
  readonly startedAt: number;
  validUntil: number;
}

/** Reads what `mayDelete` must know about the cluster. The lists are cached, so many candidates share each. */
export class DeletionContextReader {
  readonly #run: DeployContext;
  readonly #ownAccess: OwnAccess;
  readonly #limit: ReturnType<typeof pLimit>;
  readonly #cache = new Map<string, Cached>();

  constructor(run: DeployContext, ownAccess: OwnAccess) {
    this.#run = run;
    this.#ownAccess = ownAccess;
    this.#limit = pLimit(run.options.concurrency ?? DEFAULT_CONCURRENCY);
  }

  /**
   * Asks `mayDelete`, and lists nothing if the object is kept in any case. A cached list is used only if it was started
   * after `since`.
   */
  async ask(
    candidate: DeletionCandidate,
    policy: DeletionPolicy,
    remaining: RemainingObjects,
    since = 0,
  ): Promise<KeepDecision | DeleteDecision> {
    const alone = mayDelete(candidate, NO_CONTEXT, policy, remaining);
    return alone.is === 'delete' ? mayDelete(candidate, await this.read(candidate, since), policy, remaining) : alone;
  }

  async read(candidate: DeletionCandidate, since = 0): Promise<DeletionContext> {
    const { live, purpose } = candidate;
    const text = (error: ApiError): string => this.#run.masker.text(error.message);
    const dependents = await this.#dependentsOf(candidate, since);
    if (dependents instanceof ApiError)
      return {
        ...NO_CONTEXT,
        unknown: `the objects that would be deleted with it cannot be listed: ${text(dependents)}`,
      };
    if (purpose === 'recreate') return { ...NO_CONTEXT, dependents };

    const users = new Map<string, readonly KubeObject[]>();
    const deletedNamespaces = [live, ...dependents].flatMap(({ kind, metadata }) =>
      kind === 'Namespace' ? metadata.name : [],
    );
    for (const object of [live, ...dependents].filter(isPodDependencyKind)) {
      const { namespace } = object.metadata;
      if (namespace && deletedNamespaces.includes(namespace)) continue;
      const { objects, refusals } = await this.#users(namespace, since);
      const [refusal] = refusals.values();
      if (refusal)
        return {
          ...NO_CONTEXT,
          unknown: `the pods and workloads that may use it cannot be listed: ${text(refusal)}`,
        };
      users.set(keyOfObject(object), [...(objects.get(keyOfObject(object)) ?? [])]);
    }
    const mayGrant = purpose === 'prune' && [live, ...dependents].some(grantsAccess);
    const ownAccess = mayGrant ? await this.#ownAccess().catch(asRefusal) : NO_CONTEXT.ownAccess;
    if (ownAccess instanceof ApiError)
      return {
        ...NO_CONTEXT,
        unknown: `it is not known whether this run's own access depends on it: ${text(ownAccess)}`,
      };
    return { dependents, users, ownAccess };
  }

  async #dependentsOf(
    { live, purpose, manifest }: DeletionCandidate,
    since: number,
  ): Promise<readonly KubeObject[] | ApiError> {
    // Hooks are deleted at every deploy, and listing every kind would take longer than they do, so only some are
    // listed.
    const isBuiltInHook = purpose !== 'prune' && hookOf(manifest) !== undefined && isBuiltIn(live);
    const owned = await this.#owned(live.metadata.namespace, isBuiltInHook, since);
    const all = new Map([[live.metadata.uid, live]]);
    // The map grows as it is walked.
    for (const object of all.values()) {
      const contents = await this.#contentsOf(object, since);
      const refusal = contents?.refusals.values().next().value ?? refusalHidingDataOf(object, owned);
      if (refusal) return refusal;
      for (const each of [
        ...(owned.objects.get(object.metadata.uid ?? '') ?? []),
        ...(contents?.objects.get('') ?? []),
      ])
        if (!all.has(each.metadata.uid)) all.set(each.metadata.uid, each);
    }
    return [...all.values()].slice(1);
  }

  /** Objects by their owners' UIDs. A namespaced owner's dependents are in its namespace. Others may be anywhere. */
  #owned(namespace: string | undefined, isBuiltInHook: boolean, since: number): Promise<Index> {
    const isScanned = (resource: Resource): boolean =>
      (resource.namespaced || !namespace) &&
      (isBuiltInHook
        ? holdsData(resource) || Boolean(namespace && isPodDependencyKind(resource))
        : !DERIVED.test(groupKindOf(resource)));
    const ownersOf = ({ metadata }: KubeObject): readonly string[] =>
      metadata.ownerReferences?.map(({ uid }) => uid) ?? [];
    return this.#cached(`owned ${namespace} ${isBuiltInHook}`, since, async () =>
      this.#index((await this.#deletable()).filter(isScanned), namespace, ownersOf, true),
    );
  }

  /** The objects in a Namespace, or the objects of a CRD's kind. They are all under the key `''`. */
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

  /** The namespace's pods and workloads, by the keys of the objects that they use. */
  #users(namespace: string | undefined, since: number): Promise<Index> {
    const keysOf = (user: KubeObject): readonly string[] => {
      const isOver =
        user.metadata.deletionTimestamp || completionOf(user) || (user.kind === POD.kind && hasEnded(user as Pod));
      return isOver ? [] : [...referencedKeysOf(user)];
    };
    return this.#cached(`users ${namespace}`, since, () => this.#index(USERS, namespace, keysOf, false));
  }

  async #deletable(): Promise<readonly Resource[]> {
    const all = await this.#run.cluster.discovery.all(this.#run.options.signal);
    return all.filter(({ kind, verbs }) => kind !== 'Event' && verbs.includes('delete') && verbs.includes('list'));
  }

  /**
   * Lists and indexes these resources. Only a little metadata is kept, since a namespace may have thousands of objects.
   */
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
        brief ??= metadataOnlyOf(object);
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

function metadataOnlyOf({ apiVersion, kind, metadata }: KubeObject): KubeObject {
  const { name, namespace, uid, labels, annotations, ownerReferences } = metadata;
  const managedFields = metadata.managedFields?.map(({ manager, subresource }) => ({ manager, subresource }));
  return { apiVersion, kind, metadata: { name, namespace, uid, labels, annotations, ownerReferences, managedFields } };
}

/**
 * The failed list, if any, that may hide data which this object owns. Few users may list every kind, so a 403 counts
 * only if the owner is known to create such data: a custom resource, or a StatefulSet that deletes its claims.
 */
function refusalHidingDataOf(owner: KubeObject, { objects, refusals }: Index): ApiError | undefined {
  if (refusals.size === 0) return undefined;
  const deletesClaims = valueAt(owner, 'spec', 'persistentVolumeClaimRetentionPolicy', 'whenDeleted') === 'Delete';
  const mayOwnData = !isBuiltIn(owner) || deletesClaims;
  for (const [type, refusal] of refusals) {
    // A custom kind that fails to list is ignored, as its conversion webhook may be down for good. A built-in kind is
    // not.
    if (refusal.status === 403 ? mayOwnData && holdsData(type) : isBuiltIn(type)) return refusal;
  }
  if (isBuiltIn(owner)) return undefined;
  // The chain of owners from this object to its data may pass through a kind that could not be listed.
  const data = [...objects.values()].flatMap((each) => [...each].filter(holdsData));
  const owners = data.flatMap(({ metadata }) => metadata.ownerReferences ?? []);
  const kinds = new Set(owners.filter(({ uid }) => uid !== owner.metadata.uid).map(groupKindOf));
  return [...refusals].find(([type]) => kinds.has(groupKindOf(type)))?.[1];
}
