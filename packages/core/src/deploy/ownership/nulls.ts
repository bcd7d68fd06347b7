import { isMap, type Json, valueAt } from '../../model/json.js';
import type { KubeObject } from '../../model/object.js';

const FREE_FORM = 'x-kubernetes-preserve-unknown-fields';
const ANYTHING: Json = { [FREE_FORM]: true };

/**
 * Removes the nulls that mean "not set". In a typed field, server-side apply would store an empty string for one or
 * refuse it. In a custom resource's free-form fields a null is a value, and stays: in a HelmRelease, it removes the
 * chart's default.
 */
export function withoutNulls(object: KubeObject, schema: Json | undefined): KubeObject {
  const { metadata, ...content } = object;
  return { ...(visit(content as Json, schema) as object), metadata: visit(metadata as Json, undefined) } as KubeObject;
}

/** Whether the object has a null outside its metadata and status. Only then does `withoutNulls` need the schema. */
export function hasNulls({ metadata: _, status: __, ...content }: KubeObject): boolean {
  return holds(content, (each) => each === null);
}

function holds(value: unknown, test: (value: unknown) => boolean): boolean {
  return test(value) || (typeof value === 'object' && Object.values(value ?? {}).some((each) => holds(each, test)));
}

function visit(value: Json, schema: Json | undefined): Json {
  // A value without nulls is not copied, since that would double the memory that the manifests take.
  if (!holds(value, (each) => each === null || each === undefined)) return value;
  const undeclared = valueAt(schema, FREE_FORM) ? ANYTHING : undefined;
  if (Array.isArray(value)) return value.map((item) => visit(item, valueAt(schema, 'items') ?? undeclared));
  if (!isMap(value)) return value;
  const others = valueAt(schema, 'additionalProperties');
  return Object.fromEntries(
    Object.entries(value).flatMap(([name, each]) => {
      const own = valueAt(schema, 'properties', name) ?? (others === true ? ANYTHING : others) ?? undeclared;
      const mayBeNull = valueAt(own, 'nullable') || (valueAt(own, FREE_FORM) && !valueAt(own, 'type'));
      return each === undefined || (each === null && !mayBeNull) ? [] : [[name, visit(each, own)]];
    }),
  );
}
