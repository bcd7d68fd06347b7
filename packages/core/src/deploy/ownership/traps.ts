import { isMap, valueAt } from '../../model/json.js';
import type { KubeObject } from '../../model/object.js';
import { type FieldPath, type FieldSet, fieldPath, filter, idOf, isAtOrBelow, pathIn, union } from './field-set.js';
import { valueAtField } from './fields.js';

export const REPLICAS = fieldPath('spec', 'replicas');

/** Adjusts what we own, where a plain apply of this manifest would not do what its author means. */
export function readyFor(desired: KubeObject, live: KubeObject, fields: FieldSet): FieldSet {
  // Giving up replicas before the apply keeps the live count; the apply itself would reset it to 1.
  const kept = dropsReplicas(desired, live) ? filter(fields, (id) => !isAtOrBelow(id, REPLICAS)) : fields;
  // An apply removes only what we own.
  const leftovers = [...forbiddenRollingUpdate(desired, live), ...orphanedAlias(desired, fields)];
  return union(kept, new Set(leftovers.map(idOf)));
}

export function dropsReplicas(desired: KubeObject, live: KubeObject): boolean {
  return typeof valueAtField(live, REPLICAS) === 'number' && valueAtField(desired, REPLICAS) === undefined;
}

/** An object that is created again would start from one replica, whatever its autoscaler had made of it. */
export function withLiveReplicas(desired: KubeObject, live: KubeObject): KubeObject {
  if (!dropsReplicas(desired, live)) return desired;
  return { ...desired, spec: { ...(desired.spec as object), replicas: valueAtField(live, REPLICAS) } };
}

/** Another strategy forbids rollingUpdate, which as a default has no owner. */
function forbiddenRollingUpdate(desired: KubeObject, live: KubeObject): readonly FieldPath[] {
  return ['strategy', 'updateStrategy'].flatMap((name) => {
    const [wanted, have] = [valueAt(desired, 'spec', name), valueAt(live, 'spec', name, 'rollingUpdate')];
    if (!isMap(wanted) || !isMap(have) || wanted.rollingUpdate) return [];
    if (wanted.type !== 'Recreate' && wanted.type !== 'OnDelete') return [];
    if (valueAt(live, 'spec', name, 'type') === wanted.type) return [];
    const path = fieldPath('spec', name, 'rollingUpdate');
    return [path, ...Object.keys(have).map((key) => [...path, `f:${key}`])];
  });
}

/** The server copies serviceAccountName to its old alias, from which a dropped name would come back. */
function orphanedAlias(desired: KubeObject, fields: FieldSet): readonly FieldPath[] {
  return [...fields].map(pathIn).flatMap((path) => {
    if (path.slice(-3).join() !== 'f:template,f:spec,f:serviceAccountName') return [];
    const alias = [...path.slice(0, -1), 'f:serviceAccount'];
    return [path, alias].every((each) => valueAtField(desired, each) === undefined) ? [alias] : [];
  });
}
