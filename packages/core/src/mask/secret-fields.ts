import { isMap, type Json, type JsonMap } from '../model/json.js';
import { groupKindOf, type TypeRef } from '../model/object.js';

export function isSecret(type: TypeRef): boolean {
  // A mistyped apiVersion does not make the values any less secret.
  return type.kind === 'Secret' && (groupKindOf(type) === 'Secret' || !type.apiVersion.includes('.'));
}

/** The keys that lead to a field. */
export type KeyPath = readonly string[];

const TEXT_METADATA = /^(name|namespace|generateName|uid|resourceVersion|selfLink|(creation|deletion)Timestamp)$/;
const OWNER_FIELD = /^(apiVersion|kind|name|uid|controller|blockOwnerDeletion)$/;
/** A data key cannot hold a slash, so a name with a prefix is not a key that has slipped out of `data`. */
const PREFIXED = /^[a-z\d.-]+\/[\w.-]+$/;
const USUAL_LABEL =
  /^(app|k8s-app|name|instance|component|tier|role|version|release|chart|heritage|env|environment|team|owner)$/;
/** Tools other than kubectl keep a copy of the manifest in an annotation too, with values that have since changed. */
const COPY = /\b(data|stringData)\\?"?\s*:/;

const isLine = (value: unknown): value is string => typeof value === 'string' && !value.trim().includes('\n');
const allOf = (list: unknown, test: (item: unknown) => boolean): boolean => Array.isArray(list) && list.every(test);

/** Whether this is one of a Secret's fields besides its data, with a value of the usual form. All else is hidden. */
export function isPublic(path: KeyPath, value: Json | undefined): boolean {
  const [top, name = '', key = ''] = path;
  const depth = top !== 'metadata' ? 1 : name === 'labels' || name === 'annotations' ? 3 : 2;
  if (path.length !== depth) return false;
  if (top === 'apiVersion' || top === 'kind') return true;
  if (top === 'type') return isLine(value) && (value.toLowerCase() === 'opaque' || PREFIXED.test(value));
  if (top === 'immutable') return typeof value === 'boolean';
  if (top !== 'metadata') return false;
  switch (name) {
    case 'labels':
    case 'annotations':
      return (
        isLine(value) &&
        !COPY.test(value) &&
        (PREFIXED.test(key) || USUAL_LABEL.test(key) || /^(true|false)$/.test(value))
      );
    case 'finalizers':
      return allOf(
        value,
        (item) => isLine(item) && (PREFIXED.test(item) || /^(orphan|foregroundDeletion)$/.test(item)),
      );
    case 'ownerReferences':
      return allOf(
        value,
        (item) =>
          isMap(item) &&
          Object.entries(item).every(([field, each]) => OWNER_FIELD.test(field) && typeof each !== 'object'),
      );
    case 'managedFields':
      return allOf(value, (item) => isMap(item) && item.operation !== undefined);
    case 'generation':
    case 'deletionGracePeriodSeconds':
      return typeof value === 'number';
    default:
      return TEXT_METADATA.test(name) && isLine(value);
  }
}

/** A key that is not valid in a Secret, such as `password=hunter2`, may hold a value itself. */
export function isMalformedKey(key: string): boolean {
  return !/^[\w.-]+$/.test(key) && !PREFIXED.test(key);
}

/**
 * Replaces each field of a Secret, down to the keys of `data` or of a map that may have been meant for it.
 * What stands under such a key is one value, whatever its shape.
 */
export function mapFields(
  secret: JsonMap,
  replace: (value: Json | undefined, path: KeyPath) => Json | undefined,
  rename: (key: string) => string = String,
): JsonMap {
  const within = (map: JsonMap, parent: KeyPath): JsonMap =>
    Object.fromEntries(
      Object.entries(map).map(([key, value]) => {
        const path = [...parent, key];
        const hasKeys = isMap(value) && path.length <= (path[0] === 'metadata' ? 2 : 1) && !isMalformedKey(key);
        return [rename(key), hasKeys ? within(value, path) : replace(value, path)];
      }),
    );
  return within(secret, []);
}
