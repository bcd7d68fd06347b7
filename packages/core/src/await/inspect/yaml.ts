import { yamlLinesOf } from '../../deploy/diff/yaml-lines.js';
import { withoutCredentialsIn } from '../../mask/credentials.js';
import { Masker } from '../../mask/masker.js';
import type { JsonMap } from '../../model/json.js';
import { keyOf, type ObjectRef } from '../../model/object.js';
import type { Snapshot } from '../snapshot/snapshot.js';
import { type Availability, availabilityOf } from './availability.js';

export interface Yaml extends Availability {
  /** Empty until the object has been read whole. */
  readonly lines: readonly string[];
}

/** An object is laid out once for each of its versions, and not for each frame. */
const laidOut = new WeakMap<object, readonly string[]>();

/** The object without its bookkeeping, and with a Secret's values and what looks like a password hidden. */
export function yamlOf(snapshot: Snapshot, { apiVersion, kind, namespace, name }: ObjectRef): Yaml {
  const ref = { apiVersion, kind, namespace, name };
  const availability = availabilityOf(snapshot, [{ ...ref, whole: true }]);
  const object = availability.coverage === 'read' ? snapshot.get(keyOf(ref)) : undefined;
  if (!object) return { ...availability, lines: [] };
  if (!laidOut.has(object)) {
    const [masked] = new Masker().states(object, [object as JsonMap, {}]);
    laidOut.set(object, yamlLinesOf(withoutCredentialsIn(masked) as JsonMap) ?? ['It is too large to show.']);
  }
  return { ...availability, lines: laidOut.get(object) ?? [] };
}
