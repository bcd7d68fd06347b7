import type { Finding } from '../../model/finding.js';
import { hintFor } from '../../model/hint.js';
import type { KubeObject, ObjectRef } from '../../model/object.js';
import type { Path, PreflightFinding } from '../../model/preflight-finding.js';
import type { CauseReason } from '../../model/reasons.js';
import { pluralOf } from '../../model/text.js';
import type { Evidence } from '../snapshot/evidence.js';

/**
 * The objects that a rule may follow a link to. A verdict answers from the cluster as it is, and preflight from the
 * cluster as it will be, so a rule that needs no more than this serves both.
 */
export type Lookup = Pick<Evidence, 'find' | 'select'>;

/** `null` if it does not exist, and `undefined` if that is not known. */
export function follow(ref: ObjectRef, lookup: Lookup): KubeObject | null | undefined {
  return lookup.find(ref, ref.namespace, ref.name);
}

/** The fault of a field that names an object which does not exist. */
export function missingObject(reason: CauseReason, ref: ObjectRef, at: Path): PreflightFinding {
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

/** The same fault, as seen from whatever names this object. */
export function through(ref: ObjectRef, at: Path, fault: PreflightFinding): PreflightFinding {
  return { ...fault, at, path: pathThrough(ref, fault) };
}

export function pathThrough(ref: ObjectRef, { path, lacks }: Pick<Finding, 'path' | 'lacks'>): readonly ObjectRef[] {
  return [ref, ...(path ?? (lacks ? [lacks] : []))];
}

/** The first few, as a phrase. */
export function listText(items: readonly string[], limit = 3): string {
  const more = items.length > limit ? ` and ${items.length - limit} more` : '';
  return items.slice(0, limit).join(', ') + more;
}
