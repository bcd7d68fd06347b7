import { isMap, type Json, valueAt } from '../../model/json.js';
import { groupKindOf, type KubeObject } from '../../model/object.js';
import { fieldIdOf, fieldPath, type ManagedPath, pathOfId } from './field-set.js';
import { valueAtField, withoutFields } from './fields.js';
import { fieldsOf, isController, isControlPlane, type ManagedEntry, managedFieldsOf } from './managers.js';

function isEmpty(value: Json | undefined): boolean {
  return value === '' || (Array.isArray(value) && value.length === 0);
}

/** Removes a blank `caBundle`. Old servers required the field, so charts give it a newline in base64. */
function withoutEmptyBundle<T>(holder: T, ...path: readonly string[]): T {
  const bundle = valueAt(holder, ...path, 'caBundle');
  const isBlank =
    typeof bundle === 'string' && Buffer.from(bundle, 'base64').toString().trim() === '' && /^[\w+/=]*$/.test(bundle);
  return isBlank ? withoutFields(holder, new Set([fieldIdOf(fieldPath(...path, 'caBundle'))])) : holder;
}

/** Leaves out the empty values that always stand for "a controller fills this in". */
export function withoutKnownPlaceholders(object: KubeObject): KubeObject {
  switch (groupKindOf(object)) {
    case 'ClusterRole.rbac.authorization.k8s.io': {
      const { rules, ...rest } = object;
      return object.aggregationRule && isEmpty(rules as Json) ? rest : object;
    }
    case 'MutatingWebhookConfiguration.admissionregistration.k8s.io':
    case 'ValidatingWebhookConfiguration.admissionregistration.k8s.io':
      return Array.isArray(object.webhooks)
        ? { ...object, webhooks: object.webhooks.map((each) => withoutEmptyBundle(each, 'clientConfig')) }
        : object;
    case 'CustomResourceDefinition.apiextensions.k8s.io':
      return withoutEmptyBundle(object, 'spec', 'conversion', 'webhook', 'clientConfig');
    case 'APIService.apiregistration.k8s.io':
      return withoutEmptyBundle(object, 'spec');
    default:
      return object;
  }
}

/** A field that the manifest leaves empty and a controller has filled. */
export interface FilledPlaceholder {
  readonly path: ManagedPath;
  readonly manager: string;
}

/**
 * The manifest's empty values that a controller has filled in. An empty value may also be deliberate, and a manager's
 * name seldom shows whether it is a controller. So only Kubernetes' own managers count, except for a Secret's keys and
 * for certificate bundles.
 */
export function filledPlaceholders(
  desired: KubeObject,
  live: KubeObject,
  adopted: readonly ManagedEntry[],
  ours: string,
): readonly FilledPlaceholder[] {
  const isUsual = (path: ManagedPath): boolean =>
    path.at(-1) === 'f:caBundle' || (desired.kind === 'Secret' && path[0] === 'f:data');
  return managedFieldsOf(live).flatMap((entry) => {
    const { manager = '', subresource } = entry;
    if (subresource || manager === ours || adopted.includes(entry) || !isController(manager)) return [];
    return [...fieldsOf(entry)].map(pathOfId).flatMap((path) => {
      if (!(isControlPlane(manager) || isUsual(path)) || !isEmpty(valueAtField(desired, path))) return [];
      const value = valueAtField(live, path);
      return value && !isMap(value) && !isEmpty(value) ? { path, manager } : [];
    });
  });
}

export function withoutFilled(desired: KubeObject, filled: readonly FilledPlaceholder[]): KubeObject {
  return filled.length > 0 ? withoutFields(desired, new Set(filled.map(({ path }) => fieldIdOf(path)))) : desired;
}
