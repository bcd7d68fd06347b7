import type { Cluster } from './cluster.js';
import { listAll } from './list.js';

/** The names of a type's objects in the cluster's default namespace, for completion. */
export async function namesOf(
  { api, discovery, namespace }: Cluster,
  type: string,
  signal: AbortSignal,
): Promise<readonly string[]> {
  const resources = await discovery.ofName(type, signal);
  const listings = await Promise.all(
    resources.map((resource) => listAll(api, { resource, namespace, metadataOnly: true }, { signal, retry: false })),
  );
  return listings.flatMap(({ objects }) => objects.map(({ metadata }) => metadata.name));
}
