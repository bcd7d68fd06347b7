import type { Cluster, Resource } from '../../cluster/cluster.js';
import { type NamespaceScope, placeInNamespaces } from '../../manifest/scope.js';
import { InputError } from '../../model/errors.js';
import type { Manifest } from '../../model/manifest.js';
import type { TypeRef } from '../../model/object.js';
import { parseSelector } from '../../model/selector.js';

/** A manifest in its namespace, with the resource that serves it. */
interface Located {
  readonly manifest: Manifest;
  readonly resource: Resource;
}

interface Unserved {
  readonly manifest: Manifest;
  /** Why its kind is not served, with the version or spelling to use instead. */
  readonly message: string;
}

interface LocateOptions {
  /** Resources that do not exist yet, and will by the time that they are needed. */
  readonly upcoming?: readonly Resource[];
  readonly signal: AbortSignal | undefined;
}

/** The manifests with these labels, as `-l` picks them. */
export function selectManifests(manifests: readonly Manifest[], selector = ''): readonly Manifest[] {
  const matches = parseSelector(selector);
  const chosen = manifests.filter(({ object }) => matches(object.metadata.labels));
  if (selector && chosen.length === 0) throw new InputError(`no object in the files matches ${selector}`);
  return chosen;
}

/** Finds the resource and the namespace of each manifest. Every command uses this, so that all agree. */
export async function locateManifests(
  cluster: Cluster & NamespaceScope,
  all: readonly Manifest[],
  { upcoming = [], signal }: LocateOptions,
): Promise<{ readonly located: readonly Located[]; readonly unserved: readonly Unserved[] }> {
  const resources = new Map(upcoming.map((resource) => [typeOf(resource), resource]));
  const served: Manifest[] = [];
  const unserved: Unserved[] = [];
  for (const manifest of all) {
    const { object } = manifest;
    const resource = resources.get(typeOf(object)) ?? (await cluster.discovery.ofType(object, signal));
    if (resource) {
      resources.set(typeOf(object), resource);
      served.push(manifest);
    } else unserved.push({ manifest, message: await cluster.discovery.explainUnserved(object, signal) });
  }
  const resourceOf = (type: TypeRef): Resource => resources.get(typeOf(type)) as Resource;
  const placed = placeInNamespaces(served, cluster, (type) => resourceOf(type).namespaced);
  return { located: placed.map((manifest) => ({ manifest, resource: resourceOf(manifest.object) })), unserved };
}

function typeOf({ apiVersion, kind }: TypeRef): string {
  return `${apiVersion} ${kind}`;
}
