import pLimit from 'p-limit';
import { DEFAULT_CONCURRENCY } from '../../cluster/bounded.js';
import { listAll } from '../../cluster/list.js';
import { keepMarkerOf } from '../../model/keep.js';
import type { Membership } from '../../model/membership.js';
import { groupKindOf, type KubeObject } from '../../model/object.js';
import { CRD, definedKind } from '../plan/prerequisites.js';
import { RECORD_LABEL } from '../record/address.js';
import type { Run } from './access.js';
import { otherOwnerOf } from './membership.js';

/** An object in this Namespace, or of this definition, that is marked to be kept or is another release's. */
export async function protectedContentOf(
  live: KubeObject,
  membership: Membership | undefined,
  { cluster: { api, discovery }, options: { signal, concurrency } }: Run,
): Promise<KubeObject | undefined> {
  const kind = groupKindOf(live);
  if (kind !== 'Namespace' && kind !== CRD) return undefined;
  const namespace = kind === CRD ? undefined : live.metadata.name;
  const resources = (await discovery.all(signal)).filter(
    (each) =>
      each.verbs.includes('delete') &&
      each.verbs.includes('list') &&
      (kind === CRD ? groupKindOf(each) === definedKind(live) : each.namespaced),
  );
  const isProtected = (object: KubeObject): boolean =>
    Boolean(keepMarkerOf(object) ?? otherOwnerOf(object, membership) ?? object.metadata.labels?.[RECORD_LABEL]);
  const limit = pLimit(concurrency ?? DEFAULT_CONCURRENCY);
  const found = await limit
    .map(resources, async (resource) =>
      (await listAll(api, { resource, namespace, metadataOnly: true }, { signal })).objects.find(isProtected),
    )
    .finally(limit.clearQueue);
  return found.find(Boolean);
}
