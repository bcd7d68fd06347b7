import { isMap, valueAt } from '../../model/json.js';
import type { KubeObject } from '../../model/object.js';
import {
  type FieldSet,
  fieldIdOf,
  fieldPath,
  filterFields,
  isAtOrBelow,
  type ManagedPath,
  pathOfId,
  unionOfFields,
} from './field-set.js';
import { valueAtField } from './fields.js';

export const REPLICAS = fieldPath('spec', 'replicas');

/**
 * Adjusts the fields that we own before an apply, in the cases where a plain apply would not do what the author means.
 */
export function fieldsToOwnFor(desired: KubeObject, live: KubeObject, fields: FieldSet): FieldSet {
  // If we give up `replicas` first, the live count stays. If the apply dropped it, it would be reset to 1.
  const kept = dropsReplicas(desired, live) ? filterFields(fields, (id) => !isAtOrBelow(id, REPLICAS)) : fields;
  // An apply removes only fields that we own, so we take these leftovers over.
  const leftovers = [...forbiddenRollingUpdate(desired, live), ...orphanedAlias(desired, fields)];
  return unionOfFields(kept, new Set(leftovers.map(fieldIdOf)));
}

export function dropsReplicas(desired: KubeObject, live: KubeObject): boolean {
  return typeof valueAtField(live, REPLICAS) === 'number' && valueAtField(desired, REPLICAS) === undefined;
}

/**
 * Copies the live replica count into a manifest that has none. An object that is created again would otherwise start
 * with one replica, whatever its autoscaler had set.
 */
export function withLiveReplicas(desired: KubeObject, live: KubeObject): KubeObject {
  if (!dropsReplicas(desired, live)) return desired;
  return { ...desired, spec: { ...(desired.spec as object), replicas: valueAtField(live, REPLICAS) } };
}

/**
 * The `rollingUpdate` fields to remove when the strategy changes to one that forbids them. As defaults, they have no
 * owner.
 */
function forbiddenRollingUpdate(desired: KubeObject, live: KubeObject): readonly ManagedPath[] {
  return ['strategy', 'updateStrategy'].flatMap((name) => {
    const wanted = valueAt(desired, 'spec', name);
    const have = valueAt(live, 'spec', name, 'rollingUpdate');
    if (!isMap(wanted) || !isMap(have) || wanted.rollingUpdate) return [];
    if (wanted.type !== 'Recreate' && wanted.type !== 'OnDelete') return [];
    if (valueAt(live, 'spec', name, 'type') === wanted.type) return [];
    const path = fieldPath('spec', name, 'rollingUpdate');
    return [path, ...Object.keys(have).map((key) => [...path, `f:${key}`])];
  });
}

/**
 * The deprecated `serviceAccount` field, if the manifest drops `serviceAccountName`. The server copies each to the
 * other, so the dropped name would come back.
 */
function orphanedAlias(desired: KubeObject, fields: FieldSet): readonly ManagedPath[] {
  return [...fields].map(pathOfId).flatMap((path) => {
    if (path.slice(-3).join() !== 'f:template,f:spec,f:serviceAccountName') return [];
    const alias = [...path.slice(0, -1), 'f:serviceAccount'];
    return [path, alias].every((each) => valueAtField(desired, each) === undefined) ? [alias] : [];
  });
}
