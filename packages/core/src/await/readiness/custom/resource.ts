import { generationOf, stringOrEmpty } from '../../../model/conditions.js';
import { isMap, type Json, type JsonMap, valueAt } from '../../../model/json.js';
import type { KubeObject } from '../../../model/object.js';

/** A custom resource, with the fields that the rules read already checked for type. */
export interface CustomResource {
  readonly object: KubeObject;
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: JsonMap;
  readonly spec: JsonMap;
  readonly status: JsonMap;
  /** The object's generation, or 0 if it has none. */
  readonly generation: number;
}

export function customResourceOf(object: KubeObject): CustomResource {
  const mapAt = (key: string): JsonMap => {
    const value = valueAt(object, key);
    // A few controllers write a plain string as the status.
    return isMap(value) ? value : typeof value === 'string' ? { [key]: value } : {};
  };
  const metadata = mapAt('metadata');
  return {
    object,
    apiVersion: stringOrEmpty(valueAt(object, 'apiVersion')),
    kind: stringOrEmpty(valueAt(object, 'kind')),
    metadata,
    spec: mapAt('spec'),
    status: mapAt('status'),
    generation: generationOf(metadata.generation) ?? 0,
  };
}

export function mapsOf(list: Json | undefined): readonly JsonMap[] {
  return Array.isArray(list) ? list.filter(isMap) : [];
}

/**
 * The status entries that have their own conditions, as in the Gateway API: parents, ancestors, listeners and bindings.
 */
export function attachmentsOf(status: JsonMap): readonly (readonly [string, JsonMap])[] {
  return ['parent', 'ancestor', 'listener', 'binding'].flatMap((noun) =>
    mapsOf(status[`${noun}s`]).map((each) => {
      const name = stringOrEmpty(valueAt(each, `${noun}Ref`, 'name') ?? each.name);
      return [`${noun} ${name}`.trim(), each] as const;
    }),
  );
}
