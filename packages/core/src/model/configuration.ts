import { valueAt } from './json.js';
import { timeOf } from './kinds.js';
import type { KubeObject } from './object.js';
import { referencesOf } from './references.js';
import type { Container } from './slim-pod.js';

/** A ConfigMap or Secret that a container reads. */
export interface Configuration {
  readonly kind: 'ConfigMap' | 'Secret';
  readonly name: string;
  readonly isMounted: boolean;
}

/** The ConfigMaps and Secrets that one container of a pod or a workload reads. */
export function configurationOf(object: KubeObject, { name, volumeMounts = [] }: Container): readonly Configuration[] {
  return referencesOf(object).flatMap(({ ref, seenAs, container, volume }) => {
    const isMounted = seenAs === 'volume' && volumeMounts.some((mount) => mount.name === volume);
    // The server mounts `kube-root-ca.crt` beside the account's token in every pod, so it is not configuration.
    const isRead = (isMounted || container === name) && ref.name !== 'kube-root-ca.crt';
    return isRead ? { kind: ref.kind as Configuration['kind'], name: ref.name, isMounted } : [];
  });
}

/** A ConfigMap's or Secret's keys, whether or not its values were read. */
export function keysOf(object: KubeObject): readonly string[] {
  if (Array.isArray(object.keys)) return object.keys;
  return ['data', 'binaryData'].flatMap((field) => Object.keys(valueAt(object, field) ?? {}));
}

/** The keys of a ConfigMap that a volume can hold and a variable cannot. */
export function binaryKeysOf(object: KubeObject): readonly string[] {
  return Array.isArray(object.binaryKeys) ? object.binaryKeys : Object.keys(valueAt(object, 'binaryData') ?? {});
}

/** In `managedFields`, a field that holds a ConfigMap's or Secret's values. */
export const VALUE_FIELD = /^f:(data|stringData|binaryData)$/;

/** When a ConfigMap or Secret was last written by a manager of its values. A slimmed object has this as a field. */
export function changedAt({ metadata, changedAt: known }: KubeObject): number {
  if (typeof known === 'number') return known;
  const writes = metadata.managedFields?.filter(({ fieldsV1 }) =>
    Object.keys(fieldsV1 ?? {}).some((field) => VALUE_FIELD.test(field)),
  );
  return Math.max(timeOf(metadata.creationTimestamp), ...(writes ?? []).map(({ time }) => timeOf(time)));
}
