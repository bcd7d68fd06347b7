import type { Cluster } from '../../cluster/cluster.js';
import { listAll } from '../../cluster/list.js';
import { ApiError } from '../../model/errors.js';
import { groupBy } from '../../model/multimap.js';
import type { KubeObject } from '../../model/object.js';
import type { Item } from './items.js';

/** From so many objects of one kind in one namespace, a list is cheaper than a get for each. */
const LIST_FROM = 20;

type Wanted = Pick<Item, 'desired' | 'resource'>;

/** Returns a function that reads an item's live object, from a shared list where that is cheaper and allowed. */
export function readerFor(
  { api }: Cluster,
  items: readonly Wanted[],
  signal: AbortSignal | undefined,
): (item: Wanted, get: () => Promise<KubeObject | undefined>) => Promise<KubeObject | undefined> {
  const scopeOf = ({ desired }: Wanted): string =>
    `${desired.apiVersion} ${desired.kind} ${desired.metadata.namespace}`;
  const scopes = groupBy(items, scopeOf);
  const lists = new Map<string, Promise<ReadonlyMap<string, KubeObject> | undefined>>();

  async function list(
    members: readonly Wanted[],
    { resource, desired }: Wanted,
  ): Promise<ReadonlyMap<string, KubeObject> | undefined> {
    const names = new Set(members.map((member) => member.desired.metadata.name));
    const shape = (object: KubeObject): KubeObject =>
      names.has(object.metadata.name) ? object : { ...resource, metadata: { name: '' } };
    const listing = await listAll(api, { resource, namespace: desired.metadata.namespace }, { signal, shape }).catch(
      (error: unknown) => {
        if (!(error instanceof ApiError)) throw error;
      },
    );
    return listing ? new Map(listing.objects.map((object) => [object.metadata.name, object])) : undefined;
  }

  return async (item, get) => {
    const scope = scopeOf(item);
    const members = scopes.get(scope) ?? [];
    if (members.length < LIST_FROM) return get();
    if (!lists.has(scope)) lists.set(scope, list(members, item));
    const listed = await lists.get(scope);
    return listed ? listed.get(item.desired.metadata.name) : get();
  };
}
