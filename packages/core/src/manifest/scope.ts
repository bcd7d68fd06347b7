import { InputError } from '../model/errors.js';
import type { Manifest } from '../model/manifest.js';
import { keyOf, labelOf, refOf, type TypeRef } from '../model/object.js';
import { placeOf } from './locate.js';

export interface NamespaceScope {
  /** For objects that name none. */
  readonly namespace: string;
  /** The user gave it with `-n`, so no object may name another. */
  readonly namespaceIsExplicit: boolean;
}

/** Gives each namespaced object its namespace and takes it off the others. Refuses an object that is named twice. */
export function placeInNamespaces(
  manifests: readonly Manifest[],
  scope: NamespaceScope,
  isNamespaced: (type: TypeRef) => boolean,
): Manifest[] {
  const seen = new Map<string, Manifest>();
  return manifests.map((written) => {
    const { apiVersion, kind } = written.object;
    const manifest = isNamespaced({ apiVersion, kind }) ? inNamespace(written, scope) : inCluster(written);
    const ref = refOf(manifest.object);
    const earlier = seen.get(keyOf(ref));
    if (earlier) {
      const where = ref.namespace ? ` in namespace "${ref.namespace}"` : '';
      const first = earlier.place ? `, first at ${earlier.place.file}:${earlier.place.line}` : '';
      throw new InputError(`${labelOf(ref)}${where} is given twice${first}; remove or rename one`, manifest.place);
    }
    seen.set(keyOf(ref), manifest);
    return manifest;
  });
}

function inNamespace(manifest: Manifest, { namespace, namespaceIsExplicit }: NamespaceScope): Manifest {
  const { object } = manifest;
  const written = object.metadata.namespace;
  if (!written) return { ...manifest, object: { ...object, metadata: { ...object.metadata, namespace } } };
  if (written === namespace || !namespaceIsExplicit) return manifest;
  throw new InputError(
    `${labelOf(refOf(object))} is in namespace "${written}", but -n says "${namespace}"; drop -n, or make them agree`,
    placeOf(manifest, ['metadata', 'namespace']),
  );
}

function inCluster(manifest: Manifest): Manifest {
  const { namespace, ...metadata } = manifest.object.metadata;
  return namespace === undefined ? manifest : { ...manifest, object: { ...manifest.object, metadata } };
}
