import type { V1APIGroupList, V1APIResourceList, V1APIVersions } from '@kubernetes/client-node';
import { ApiError, hasStatus } from '../../model/errors.js';
import { isMap } from '../../model/json.js';
import type { ApiClient } from '../api/client.js';
import type { Api } from '../cluster.js';
import { isTransient } from '../retry.js';
import type { DiscoveryCache } from './cache.js';
import type { Catalog, NamedResource } from './catalog.js';

interface AggregatedResource {
  readonly resource: string;
  readonly responseKind?: { readonly kind?: string };
  readonly scope?: string;
  readonly singularResource?: string;
  readonly verbs?: readonly string[];
  readonly shortNames?: readonly string[];
  readonly categories?: readonly string[];
  readonly subresources?: readonly { readonly subresource: string }[];
}

interface AggregatedGroup {
  readonly metadata?: { readonly name?: string };
  readonly versions?: readonly {
    readonly version: string;
    readonly freshness?: string;
    readonly resources?: readonly AggregatedResource[];
  }[];
}

type Root = Partial<V1APIVersions & V1APIGroupList> & { readonly items?: readonly AggregatedGroup[] };

const ACCEPT = [
  'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList',
  'application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList',
  'application/json',
].join(',');

/** The API server waits long for an extension server that drops packets. */
const GROUP_TIMEOUT_MS = 15_000;

export async function fetchCatalog(api: ApiClient, cache: DiscoveryCache): Promise<Catalog> {
  return mergeCatalogs(await Promise.all(['/api', '/apis'].map((path) => fetchRoot(api, cache, path))));
}

async function fetchRoot(api: ApiClient, cache: DiscoveryCache, path: string): Promise<Catalog> {
  const known = await cache.read(path);
  const current = await api.revalidate({ path, accept: ACCEPT }, known);
  const root: Root = isMap(current.body) ? current.body : {};
  if (root.items) {
    if (current !== known && current.etag) await cache.write(path, current);
    return mergeCatalogs(root.items.map(fromAggregated));
  }
  const grouped = (root.groups ?? []).flatMap(({ preferredVersion, versions }) =>
    [preferredVersion, ...versions].flatMap((each) => each?.groupVersion ?? []),
  );
  const apiVersions = [...new Set([...(root.versions ?? []), ...grouped])];
  return mergeCatalogs(await Promise.all(apiVersions.map((apiVersion) => fetchVersion(api, path, apiVersion))));
}

function mergeCatalogs(parts: readonly Catalog[]): Catalog {
  return {
    resources: parts.flatMap(({ resources }) => resources),
    unavailable: parts.flatMap(({ unavailable }) => unavailable),
  };
}

function fromAggregated({ metadata, versions = [] }: AggregatedGroup): Catalog {
  const parts = versions.map(({ version, freshness, resources = [] }): Catalog => {
    const apiVersion = metadata?.name ? `${metadata.name}/${version}` : version;
    if (freshness === 'Stale') return { resources: [], unavailable: [apiVersion] };
    return { resources: resources.flatMap((each) => fromAggregatedResource(apiVersion, each)), unavailable: [] };
  });
  return mergeCatalogs(parts);
}

function fromAggregatedResource(apiVersion: string, resource: AggregatedResource): NamedResource[] {
  const kind = resource.responseKind?.kind;
  // An entry without a kind only holds subresources.
  if (!kind) return [];
  return [
    {
      apiVersion,
      kind,
      plural: resource.resource,
      singular: resource.singularResource || kind.toLowerCase(),
      shortNames: resource.shortNames ?? [],
      categories: resource.categories ?? [],
      namespaced: resource.scope === 'Namespaced',
      verbs: resource.verbs ?? [],
      hasStatusSubresource: resource.subresources?.some(({ subresource }) => subresource === 'status') ?? false,
    },
  ];
}

/** Servers and front ends without aggregated discovery are asked about each version in turn. */
export async function fetchVersion(api: Api, root: string, apiVersion: string): Promise<Catalog> {
  const path = `${root}/${apiVersion}`;
  const signal = AbortSignal.timeout(GROUP_TIMEOUT_MS);
  try {
    const list = await api.json<V1APIResourceList>({ path, signal, retry: false }).catch((error: unknown) => {
      if (!isTransient(error)) throw error;
      // 503 is how a dead APIService answers, and it stays dead for longer than we can wait.
      return api.json<V1APIResourceList>({ path, signal, retry: !hasStatus(error, 503) });
    });
    return { resources: fromLegacy(apiVersion, list), unavailable: [] };
  } catch (error) {
    if (error instanceof ApiError || signal.aborted) return { resources: [], unavailable: [apiVersion] };
    throw error;
  }
}

function fromLegacy(apiVersion: string, list: V1APIResourceList): NamedResource[] {
  const resources = list.resources ?? [];
  const names = new Set(resources.map(({ name }) => name));
  return resources
    .filter(({ name }) => !name.includes('/'))
    .map(({ name, kind, singularName, shortNames, categories, namespaced, verbs }) => ({
      apiVersion,
      kind,
      plural: name,
      singular: singularName || kind.toLowerCase(),
      shortNames: shortNames ?? [],
      categories: categories ?? [],
      namespaced,
      verbs: verbs ?? [],
      hasStatusSubresource: names.has(`${name}/status`),
    }));
}
