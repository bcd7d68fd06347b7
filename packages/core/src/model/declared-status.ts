import { isMap, type Json, valueAt } from './json.js';
import type { KubeObject } from './object.js';

/** What a custom kind's schema promises. `some` is a status without conditions, or of a shape that is not known. */
export type DeclaredStatus = 'none' | 'some' | 'conditions';

export function declaredBy(schema: Json | undefined, hasSubresource: boolean): DeclaredStatus {
  const status = valueAt(schema, 'properties', 'status');
  if (valueAt(status, 'properties', 'conditions')) return 'conditions';
  return status || hasSubresource ? 'some' : 'none';
}

export function declaredByDefinition(crd: KubeObject, apiVersion: string): DeclaredStatus {
  const versions = valueAt(crd, 'spec', 'versions');
  const version = Array.isArray(versions)
    ? versions.filter(isMap).find(({ name }) => apiVersion.endsWith(`/${name}`))
    : undefined;
  return version
    ? declaredBy(
        valueAt(version, 'schema', 'openAPIV3Schema'),
        valueAt(version, 'subresources', 'status') !== undefined,
      )
    : 'some';
}
