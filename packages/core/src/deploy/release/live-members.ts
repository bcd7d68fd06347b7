import pLimit from 'p-limit';
import { DEFAULT_CONCURRENCY } from '../../cluster/bounded.js';
import type { Cluster, Resource } from '../../cluster/cluster.js';
import { ApiError, hasStatus } from '../../model/errors.js';
import { groupKindOf, groupOf, type KubeObject, type ObjectRef, type TypeRef } from '../../model/object.js';
import { accessTo, type Run } from '../survey/access.js';
import { readerFor } from '../survey/reader.js';

/** What a read of an object found. With neither field, it is gone. */
export interface Sighting {
  readonly found?: { readonly resource: Resource; readonly live: KubeObject };
  /** It could not be read, so nothing is known of it. */
  readonly refusal?: ApiError;
}

export function stubOf({ apiVersion, kind, namespace, name }: ObjectRef): KubeObject {
  return { apiVersion, kind, metadata: { name, ...(namespace && { namespace }) } };
}

/** Reads objects whose version, or whole kind, may no longer be served. */
export async function sight(refs: readonly ObjectRef[], run: Run): Promise<readonly Sighting[]> {
  const { cluster, options } = run;
  const resources = new Map<string, Resource | ApiError | undefined>();
  const typeOf = ({ apiVersion, kind }: TypeRef): string => `${apiVersion} ${kind}`;
  for (const ref of refs)
    if (!resources.has(typeOf(ref)))
      resources.set(typeOf(ref), await resourceFor(cluster, ref, options.signal).catch(asRefusal));
  const wanted = refs.map((ref) => {
    const resource = resources.get(typeOf(ref));
    if (!resource || resource instanceof ApiError) return resource;
    return { resource, desired: stubOf({ ...ref, apiVersion: resource.apiVersion }) };
  });
  const readable = wanted.flatMap((each) => (each instanceof ApiError ? [] : (each ?? [])));
  const read = readerFor(cluster, readable, options.signal);
  const limit = pLimit(options.concurrency ?? DEFAULT_CONCURRENCY);
  return limit
    .map(wanted, async (each): Promise<Sighting> => {
      if (!each || each instanceof ApiError) return { refusal: each };
      const live = await read(each, accessTo(each, run).endpoint.get).catch(asRefusal);
      if (live instanceof ApiError) return { refusal: live };
      run.masker.learn(live);
      return { found: live && { resource: each.resource, live } };
    })
    .finally(limit.clearQueue);
}

function asRefusal(error: unknown): ApiError {
  if (error instanceof ApiError && error.status !== 401) return error;
  throw error;
}

interface Group {
  readonly versions?: readonly { readonly groupVersion: string }[];
}

/** `undefined` only if the kind is surely gone. Discovery leaves out a group that merely fails to answer. */
async function resourceFor(
  { api, discovery }: Cluster,
  type: TypeRef,
  signal: AbortSignal | undefined,
): Promise<Resource | undefined> {
  const known =
    (await discovery.ofType(type, signal)) ??
    (await discovery.all(signal)).find((each) => groupKindOf(each) === groupKindOf(type));
  if (known) return known;
  const unlessAbsent = (error: unknown): undefined => {
    if (!hasStatus(error, 404)) throw error;
    return undefined;
  };
  const ask = <T>(path: string): Promise<T | undefined> =>
    api.json<T>({ path: `/apis/${path}`, signal, retry: false }).catch(unlessAbsent);
  const group = await ask<Group>(encodeURIComponent(groupOf(type.apiVersion)));
  for (const { groupVersion } of group?.versions ?? []) {
    const list = await ask<{ readonly resources?: readonly { readonly kind: string }[] }>(groupVersion);
    if (list?.resources?.some(({ kind }) => kind === type.kind))
      throw new ApiError(503, `${groupKindOf(type)} is served, but is missing from discovery`);
  }
  return undefined;
}
