import type { Finding } from '../../model/finding.js';
import { hintFor } from '../../model/hint.js';
import type { KubeObject, ObjectRef } from '../../model/object.js';
import type { ManifestPath, PreflightFinding } from '../../model/preflight-finding.js';
import type { CauseReason } from '../../model/reasons.js';
import { pluralOf } from '../../model/text.js';
import type { Evidence } from '../snapshot/evidence.js';

/**
 * How a rule reads the objects that another object refers to. A wait answers from the cluster as it is, and preflight
 * from the cluster as it will be, so a rule that needs only this works for both.
 */
export type Lookup = Pick<Evidence, 'find' | 'select'>;

/** Looks up a reference. Returns `null` if the object does not exist, and `undefined` if that is unknown. */
export function findReferenced(ref: ObjectRef, lookup: Lookup): KubeObject | null | undefined {
  return lookup.find(ref, ref.namespace, ref.name);
}

/** The finding for a field that refers to an object that does not exist. */
export function missingObject(reason: CauseReason, ref: ObjectRef, at: ManifestPath): PreflightFinding {
  const type = ref.kind.toLowerCase();
  return {
    reason,
    severity: 'stuck',
    message: `${type} "${ref.name}" not found`,
    advice: 'Create it, or correct the name',
    hint: hintFor('get', pluralOf(type), { namespace: ref.namespace }),
    lacks: ref,
    at,
  };
}

/** Restates a fault of the object `ref` as a fault of the field `at` that refers to it. */
export function viaReference(ref: ObjectRef, at: ManifestPath, fault: PreflightFinding): PreflightFinding {
  return { ...fault, at, path: pathVia(ref, fault) };
}

export function pathVia(ref: ObjectRef, { path, lacks }: Pick<Finding, 'path' | 'lacks'>): readonly ObjectRef[] {
  return [ref, ...(path ?? (lacks ? [lacks] : []))];
}
