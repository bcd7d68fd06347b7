import { changedAt, VALUE_FIELD } from '../../model/configuration.js';
import { EVENT, isKind, type KubeEvent, NODE, POD } from '../../model/kinds.js';
import { slimManagedFields } from '../../model/managed-fields.js';
import { groupKindOf, type KubeObject, LAST_APPLIED, type TypeRef } from '../../model/object.js';
import { slimPod } from './slim-pod.js';

/** Whether only the metadata of this kind is fetched. No rule reads the values of Secrets or ConfigMaps. */
export function isReadAsMetadata(type: TypeRef): boolean {
  return ['Secret', 'ConfigMap'].includes(groupKindOf(type));
}

export function isSlimmed(type: TypeRef): boolean {
  return isReadAsMetadata(type) || ['Pod', 'Event', 'Node'].includes(groupKindOf(type));
}

/**
 * Drops the fields that no rule reads, which are most of a pod. With `whole`, it drops only managedFields and the
 * last-applied annotation.
 */
export function slim(object: KubeObject, whole: boolean): KubeObject {
  const { managedFields: _, annotations, ...rest } = object.metadata;
  const { [LAST_APPLIED]: __, ...kept } = annotations ?? {};
  const bare = annotations ? { ...rest, annotations: kept } : rest;
  const writes = whole ? undefined : slimManagedFields(object);
  const metadata = writes ? { ...bare, managedFields: writes } : bare;
  if (whole) return { ...object, metadata };
  if (isReadAsMetadata(object)) {
    const binaryKeys = ownedKeysOf(object, /^f:binaryData$/);
    return {
      apiVersion: object.apiVersion,
      kind: object.kind,
      metadata,
      keys: ownedKeysOf(object, VALUE_FIELD),
      ...(binaryKeys.length > 0 && { binaryKeys }),
      changedAt: changedAt(object),
    };
  }
  if (isKind(object, POD)) return slimPod({ ...object, metadata });
  if (isKind(object, NODE)) return { ...object, metadata, status: { ...object.status, images: undefined } };
  if (isKind(object, EVENT)) return slimEvent(object);
  return { ...object, metadata };
}

/** The keys of a Secret or ConfigMap, taken from managedFields, which lists them without their values. */
function ownedKeysOf({ metadata }: KubeObject, section: RegExp): readonly string[] {
  return (metadata.managedFields ?? [])
    .flatMap(({ fieldsV1 }) => Object.entries(fieldsV1 ?? {}))
    .flatMap(([field, keys]) => (section.test(field) ? Object.keys(keys ?? {}) : []))
    .filter((key) => key.startsWith('f:'))
    .map((key) => key.slice(2));
}

function slimEvent(event: KubeEvent): KubeEvent {
  const { apiVersion, kind, involvedObject, type, reason, message, count, series, lastTimestamp, eventTime } = event;
  const { name, namespace, uid, resourceVersion, creationTimestamp, managedFields } = event.metadata;
  const writes = reason === 'Unhealthy' &&
    managedFields && { managedFields: managedFields.map(({ time }) => ({ time })) };
  const metadata = { name, namespace, uid, resourceVersion, creationTimestamp, ...writes };
  return { apiVersion, kind, metadata, involvedObject, type, reason, message, count, series, lastTimestamp, eventTime };
}
