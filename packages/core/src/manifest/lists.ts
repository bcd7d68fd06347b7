import { InputError } from '../model/errors.js';
import { isMap, type JsonMap } from '../model/json.js';
import type { TypeRef } from '../model/object.js';
import type { ParsedDocument } from './document.js';
import { placeOf } from './locate.js';
import type { Document } from './source.js';

export function isList(value: unknown): value is JsonMap & { readonly kind: string } {
  if (!isMap(value) || typeof value.kind !== 'string' || !value.kind.endsWith('List')) return false;
  // A custom kind may end in "List" without being one.
  return value.kind === 'List' || Array.isArray(value.items) || value.items === null;
}

/** The values in a document that should be objects: the items of a list, or else the document itself. */
export function unwrapList(document: ParsedDocument): Document[] {
  const { value } = document;
  if (!isList(value)) {
    if (!isMap(value) || !Array.isArray(value.items) || value.kind === undefined) return [document];
    const message = 'kubectl would drop this object and read only its "items"; make it a "kind: List", or remove them';
    throw new InputError(message, placeOf(document, ['items']));
  }
  const items = value.items ?? [];
  if (!Array.isArray(items)) {
    throw new InputError('"items" must be a list; start each item with "- "', placeOf(document, ['items']));
  }
  const entries = typedItemsOf(document, items, itemTypeOf(value));
  const nested = entries.find((entry) => isList(entry.value));
  if (nested) throw new InputError('a List cannot hold a List; move its items up', nested.place);
  return entries;
}

/** The server leaves the type off the items of a typed list, such as a PodList. */
export function itemTypeOf({ apiVersion, kind }: JsonMap): TypeRef | undefined {
  if (typeof apiVersion !== 'string' || typeof kind !== 'string' || kind === 'List') return undefined;
  return { apiVersion, kind: kind.replace(/List$/, '') };
}

export function typedItemsOf(
  document: ParsedDocument,
  items: readonly unknown[],
  type: TypeRef | undefined,
): Document[] {
  return items.map((item, index) => ({ value: withType(item, type), place: document.placeOfItem(index) }));
}

export function withType(item: unknown, type: TypeRef | undefined): unknown {
  return type && isMap(item) && !item.kind && !item.apiVersion ? { ...item, ...type } : item;
}
