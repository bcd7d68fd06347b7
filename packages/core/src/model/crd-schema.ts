import { isMap, type Json, valueAt } from './json.js';
import type { KubeObject } from './object.js';

/** The OpenAPI schema of one version of a custom kind. */
export interface KindSchema {
  readonly root: Json | undefined;
  readonly hasStatusSubresource: boolean;
}

export function schemaInDefinition(crd: KubeObject, apiVersion: string): KindSchema | undefined {
  const versions = valueAt(crd, 'spec', 'versions');
  const version = Array.isArray(versions)
    ? versions.filter(isMap).find(({ name }) => apiVersion.endsWith(`/${name}`))
    : undefined;
  return (
    version && {
      root: valueAt(version, 'schema', 'openAPIV3Schema'),
      hasStatusSubresource: valueAt(version, 'subresources', 'status') !== undefined,
    }
  );
}

/** What a custom kind's schema promises. `some` is a status without conditions, or of a shape that is not known. */
export type DeclaredStatus = 'none' | 'some' | 'conditions';

export function declaredStatusOf(schema: KindSchema | undefined): DeclaredStatus {
  const status = valueAt(schema?.root, 'properties', 'status');
  if (valueAt(status, 'properties', 'conditions')) return 'conditions';
  return !schema || status || schema.hasStatusSubresource ? 'some' : 'none';
}
