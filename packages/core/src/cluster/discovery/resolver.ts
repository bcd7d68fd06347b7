import { UnknownTypeError } from '../../model/errors.js';
import type { TypeRef } from '../../model/object.js';
import { unlessAborted } from '../abort.js';
import { builtinByName, builtinByType } from '../builtin-resources.js';
import type { Discovery, Resource } from '../cluster.js';
import { type Catalog, findByName, preferredVersions } from './catalog.js';
import { explainUnknown, explainUnserved } from './explain.js';

const CUSTOM_VERSION = /^[a-z0-9-]+(\.[a-z0-9-]+)+\/[a-z0-9-]+$/;
const EMPTY_CATALOG: Catalog = { resources: [], unavailable: [] };

/** Answers from the built-in table where it can, and else from one fetch that all callers share. */
export function createDiscovery(
  fetchCatalog: () => Promise<Catalog>,
  fetchVersion: (apiVersion: string) => Promise<Catalog>,
): Discovery {
  const versions = new Map<string, Promise<Catalog>>();
  let shared: Promise<Catalog> | undefined;
  const justDefined: Resource[] = [];

  function catalog(signal: AbortSignal | undefined): Promise<Catalog> {
    signal?.throwIfAborted();
    if (!shared) {
      const fetching = fetchCatalog();
      shared = fetching;
      fetching.catch(() => {
        if (shared === fetching) shared = undefined;
      });
    }
    return unlessAborted(shared, signal);
  }

  /** For a moment after a definition is created, the catalog may lack a type that its own version already lists. */
  async function resourcesOfVersion(apiVersion: string, signal: AbortSignal | undefined): Promise<readonly Resource[]> {
    if (!CUSTOM_VERSION.test(apiVersion) || (await catalog(signal)).unavailable.includes(apiVersion)) return [];
    const version = versions.get(apiVersion) ?? fetchVersion(apiVersion).catch(() => EMPTY_CATALOG);
    versions.set(apiVersion, version);
    return (await unlessAborted(version, signal)).resources;
  }

  return {
    async ofType(type: TypeRef, signal?: AbortSignal): Promise<Resource | undefined> {
      const matches = ({ apiVersion, kind }: TypeRef): boolean => kind === type.kind && apiVersion === type.apiVersion;
      const known =
        builtinByType(type) ?? justDefined.findLast(matches) ?? (await catalog(signal)).resources.find(matches);
      return known ?? (await resourcesOfVersion(type.apiVersion, signal)).find(matches);
    },
    async ofName(name: string, signal?: AbortSignal): Promise<readonly Resource[]> {
      const builtin = builtinByName(name);
      if (builtin) return [builtin];
      const known = await catalog(signal);
      const members = preferredVersions(known.resources).filter(({ categories }) =>
        categories.includes(name.toLowerCase()),
      );
      if (members.length > 0) return members;
      const resource = findByName(known.resources, name);
      if (!resource) throw new UnknownTypeError(name, explainUnknown(known, name));
      return [resource];
    },
    all: async (signal) => preferredVersions((await catalog(signal)).resources),
    explainUnserved: async (type, signal) => explainUnserved(await catalog(signal), type),
    invalidate(defined = []): void {
      justDefined.push(...defined);
      shared = undefined;
      versions.clear();
    },
  };
}
