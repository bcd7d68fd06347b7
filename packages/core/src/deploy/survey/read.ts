import { mapBounded } from '../../cluster/bounded.js';
import type { Cluster, Resource } from '../../cluster/cluster.js';
import { listAll } from '../../cluster/list.js';
import { ApiError, asRefusal, unlessStatus } from '../../model/errors.js';
import { reusingEqualParts } from '../../model/json.js';
import { groupBy } from '../../model/multimap.js';
import { groupKindOf, groupOf, type KubeObject, type ObjectRef, stubOf, type TypeRef } from '../../model/object.js';
import { accessTo, type DeployContext } from './access.js';

/** With this many objects of one kind in one namespace, one list is cheaper than a get for each. */
export const LIST_THRESHOLD = 20;

interface ObjectToRead {
  readonly resource: Resource;
  readonly desired: KubeObject;
  /** The object as it was last seen. Unchanged parts are shared with it, to save memory. */
  readonly known?: KubeObject | undefined;
}

export type ObjectRead =
  | { readonly is: 'present'; readonly resource: Resource; readonly live: KubeObject }
  | { readonly is: 'absent' }
  | { readonly is: 'unknown'; readonly why: string };

/** Returns a function that reads one of these objects, from a shared list where that is cheaper and allowed. */
export function readerFor(
  all: readonly ObjectToRead[],
  run: DeployContext,
): (wanted: ObjectToRead) => Promise<KubeObject | undefined> {
  const { cluster, options, masker } = run;
  const scopeOf = ({ desired }: ObjectToRead): string =>
    `${desired.apiVersion} ${desired.kind} ${desired.metadata.namespace}`;
  const scopes = groupBy(all, scopeOf);
  const lists = new Map<string, Promise<ReadonlyMap<string, KubeObject> | undefined>>();

  async function list(
    members: readonly ObjectToRead[],
    { resource, desired }: ObjectToRead,
  ): Promise<ReadonlyMap<string, KubeObject> | undefined> {
    const known = new Map(members.map((member) => [member.desired.metadata.name, member.known]));
    const filter = ({ metadata }: KubeObject): boolean => known.has(metadata.name);
    const shape = (object: KubeObject): KubeObject => reusingEqualParts(object, known.get(object.metadata.name));
    const collection = { resource, namespace: desired.metadata.namespace };
    const listing = await listAll(cluster.api, collection, { signal: options.signal, filter, shape }).catch(asRefusal);
    if (listing instanceof ApiError) return undefined;
    for (const object of listing.objects) masker.learn(object);
    return new Map(listing.objects.map((object) => [object.metadata.name, object]));
  }

  return async (wanted) => {
    const scope = scopeOf(wanted);
    const members = scopes.get(scope) ?? [];
    if (members.length >= LIST_THRESHOLD && !lists.has(scope)) lists.set(scope, list(members, wanted));
    const listed = await lists.get(scope);
    return listed
      ? listed.get(wanted.desired.metadata.name)
      : accessTo(wanted.resource, wanted.desired, run).endpoint.get();
  };
}

/** Reads objects whose version, or whole kind, may no longer be served. */
export async function readObjects(refs: readonly ObjectRef[], run: DeployContext): Promise<readonly ObjectRead[]> {
  const { cluster, options, masker } = run;
  const resources = new Map<string, Resource | ApiError | undefined>();
  const typeOf = ({ apiVersion, kind }: TypeRef): string => `${apiVersion} ${kind}`;
  for (const ref of refs)
    if (!resources.has(typeOf(ref)))
      resources.set(typeOf(ref), await resourceFor(cluster, ref, options.signal).catch(asRefusal));
  const wanted = refs.map((ref) => {
    const resource = resources.get(typeOf(ref));
    if (!resource || resource instanceof ApiError) return resource;
    const namespace = resource.namespaced ? ref.namespace : undefined;
    return { resource, desired: stubOf({ ...ref, namespace, apiVersion: resource.apiVersion }) };
  });
  const read = readerFor(
    wanted.flatMap((each) => (each instanceof ApiError ? [] : (each ?? []))),
    run,
  );
  const unknown = ({ message }: ApiError): ObjectRead => ({ is: 'unknown', why: masker.text(message) });
  return mapBounded(wanted, options.concurrency, async (each): Promise<ObjectRead> => {
    if (each instanceof ApiError) return unknown(each);
    const live = each && (await read(each).catch(asRefusal));
    if (live instanceof ApiError) return unknown(live);
    return each && live ? { is: 'present', resource: each.resource, live } : { is: 'absent' };
  });
}

/**
 * The resource of a kind, in any served version. Returns `undefined` only if the kind is certainly gone. Discovery also
 * leaves out a group that fails to answer, so the group is asked directly.
 */
async function resourceFor(
  { api, discovery }: Cluster,
  type: TypeRef,
  signal: AbortSignal | undefined,
): Promise<Resource | undefined> {
  const known =
    (await discovery.ofType(type, signal)) ??
    (await discovery.all(signal)).find((each) => groupKindOf(each) === groupKindOf(type));
  if (known) return known;
  const ask = <T>(path: string): Promise<T | undefined> =>
    api.json<T>({ path: `/apis/${path}`, signal, retry: false }).catch(unlessStatus(404));
  const group = await ask<{ readonly versions?: readonly { readonly groupVersion: string }[] }>(
    encodeURIComponent(groupOf(type.apiVersion)),
  );
  for (const { groupVersion } of group?.versions ?? []) {
    const list = await ask<{ readonly resources?: readonly { readonly kind: string }[] }>(groupVersion);
    if (list?.resources?.some(({ kind }) => kind === type.kind))
      throw new ApiError(503, `${groupKindOf(type)} is served, but is missing from discovery`);
  }
  return undefined;
}
