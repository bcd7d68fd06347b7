import { InputError } from '../model/errors.js';
import { hookOf } from '../model/hooks.js';
import { duplicateManifestError, type Manifest } from '../model/manifest.js';
import { keyOfObject, labelOf, refOf, type TypeRef } from '../model/object.js';
import { placeOf } from './locate.js';

export interface NamespaceScope {
  /** The namespace for objects that name none. */
  readonly namespace: string;
  /** The user gave it with `-n`, so no object may name another. */
  readonly namespaceIsExplicit: boolean;
  /** The namespace is a release's. As under Helm, some of the release's objects may then name another. */
  readonly isReleaseNamespace?: boolean;
}

/**
 * Gives each namespaced object its namespace and takes it off the others. Refuses an object that is named twice,
 * unless one of the two is a hook.
 */
export function placeInNamespaces(
  manifests: readonly Manifest[],
  scope: NamespaceScope,
  isNamespaced: (type: TypeRef) => boolean,
): Manifest[] {
  const placed = manifests.map((manifest) => {
    const { apiVersion, kind } = manifest.object;
    return isNamespaced({ apiVersion, kind }) ? inNamespace(manifest, scope.namespace) : inCluster(manifest);
  });
  if (scope.namespaceIsExplicit) refuseOtherNamespaces(placed, scope);
  const seen = new Map<string, Manifest>();
  for (const manifest of placed.filter(({ object }) => !hookOf(object))) {
    const earlier = seen.get(keyOfObject(manifest.object));
    if (earlier) throw duplicateManifestError(earlier, manifest);
    seen.set(keyOfObject(manifest.object), manifest);
  }
  return placed;
}

function refuseOtherNamespaces(placed: readonly Manifest[], { namespace, isReleaseNamespace }: NamespaceScope): void {
  // Hooks do not count for a release. One without a namespace would let a set that is meant for another namespace pass.
  const namespaced = placed.filter(
    ({ object }) => object.metadata.namespace && !(isReleaseNamespace && hookOf(object)),
  );
  const elsewhere = namespaced.filter(({ object }) => object.metadata.namespace !== namespace);
  const [first] = elsewhere;
  if (!first || (isReleaseNamespace && elsewhere.length < namespaced.length)) return;
  const ref = refOf(first.object);
  const remedy = isReleaseNamespace
    ? `no object of the set is there. If this is the set that you mean, pass -n ${ref.namespace}`
    : 'drop -n, or make them agree';
  throw new InputError(
    `${labelOf(ref)} is in namespace "${ref.namespace}", but -n says "${namespace}"; ${remedy}`,
    placeOf(first, ['metadata', 'namespace']),
  );
}

function inNamespace(manifest: Manifest, namespace: string): Manifest {
  const { object } = manifest;
  if (object.metadata.namespace) return manifest;
  return { ...manifest, object: { ...object, metadata: { ...object.metadata, namespace } } };
}

function inCluster(manifest: Manifest): Manifest {
  const { namespace, ...metadata } = manifest.object.metadata;
  return namespace === undefined ? manifest : { ...manifest, object: { ...manifest.object, metadata } };
}
