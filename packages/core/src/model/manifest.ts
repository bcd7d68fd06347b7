import { InputError } from './errors.js';
import { type KubeObject, labelOf, type Place, refOf } from './object.js';

/** An object as the user wrote it. */
export interface Manifest {
  readonly object: KubeObject;
  /** Absent for an object that a program built. */
  readonly place?: Place;
  /** @internal A source that was named beside this object's own, and held no object. */
  readonly emptySource?: string;
  /** @internal A path in a named folder that may hold manifests, and was not read. */
  readonly skippedPath?: string;
  /** @internal It is from a chart's `crds/`, so it is created if it is absent, and is not a member of the release. */
  readonly isUnowned?: boolean;
}

export function duplicateManifestError(earlier: Manifest, { object, place }: Manifest): InputError {
  const ref = refOf(object);
  const where = ref.namespace ? ` in namespace "${ref.namespace}"` : '';
  const first = earlier.place ? `, first at ${earlier.place.file}:${earlier.place.line}` : '';
  return new InputError(`${labelOf(ref)}${where} is given twice${first}; remove or rename one`, place);
}
