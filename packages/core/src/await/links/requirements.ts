import type { V1Container, V1PodSpec } from '@kubernetes/client-node';
import { valueAt } from '../../model/json.js';
import type { KubeObject, Raw } from '../../model/object.js';
import type { Path } from '../../model/preflight-finding.js';

/** A pod's spec, and where it is in its manifest. */
export interface PlacedSpec {
  readonly spec: Raw<V1PodSpec>;
  readonly at: Path;
}

/** An object in the pod's namespace, without which the pod cannot start. */
export interface Requirement {
  readonly kind: 'Secret' | 'ConfigMap' | 'PersistentVolumeClaim' | 'ServiceAccount';
  readonly name: string;
  readonly key?: string | undefined;
  readonly container?: string;
  readonly at: Path;
}

interface Reference {
  readonly name?: string | undefined;
  readonly optional?: boolean | undefined;
  readonly key?: string;
  readonly items?: readonly { readonly key: string }[];
}

export function claimTemplatesOf(workload: KubeObject): readonly KubeObject[] {
  const templates = valueAt(workload, 'spec', 'volumeClaimTemplates');
  return Array.isArray(templates) ? (templates as KubeObject[]) : [];
}

/** Optional references are left out, and so are pull secrets, whose absence stops no pull. */
export function requirementsOf(subject: PlacedSpec & { readonly after: KubeObject }): readonly Requirement[] {
  const { spec, at, after } = subject;
  const all: Requirement[] = [];
  const add = (kind: Requirement['kind'], reference: Reference | undefined, path: Path, container?: string): void => {
    if (!reference?.name || reference.optional) return;
    const keys = reference.items?.length ? reference.items.map(({ key }) => key) : [reference.key];
    for (const key of keys) all.push({ kind, name: reference.name, key, at: path, ...(container && { container }) });
  };
  const containers = placedContainers(subject);
  for (const { container, at: own } of containers) {
    for (const [index, { valueFrom }] of (container.env ?? []).entries()) {
      add('Secret', valueFrom?.secretKeyRef, [...own, 'env', index, 'valueFrom', 'secretKeyRef'], container.name);
      add(
        'ConfigMap',
        valueFrom?.configMapKeyRef,
        [...own, 'env', index, 'valueFrom', 'configMapKeyRef'],
        container.name,
      );
    }
    for (const [index, { secretRef, configMapRef }] of (container.envFrom ?? []).entries()) {
      add('Secret', secretRef, [...own, 'envFrom', index], container.name);
      add('ConfigMap', configMapRef, [...own, 'envFrom', index], container.name);
    }
  }
  const mounted = new Set(containers.flatMap(({ container }) => container.volumeMounts ?? []).map(({ name }) => name));
  const replaced = new Set(claimTemplatesOf(after).map(({ metadata }) => metadata.name));
  for (const [index, { name, secret, configMap, projected, persistentVolumeClaim }] of (spec.volumes ?? []).entries()) {
    const path = [...at, 'volumes', index];
    if (replaced.has(name)) continue;
    add('PersistentVolumeClaim', { name: persistentVolumeClaim?.claimName }, path);
    // The kubelet sets up only the volumes that a container mounts.
    if (!mounted.has(name)) continue;
    for (const source of [
      { secret: secret && { ...secret, name: secret.secretName }, configMap },
      ...(projected?.sources ?? []),
    ]) {
      add('Secret', source.secret, path);
      add('ConfigMap', source.configMap, path);
    }
  }
  if (spec.serviceAccountName !== 'default')
    add('ServiceAccount', { name: spec.serviceAccountName }, [...at, 'serviceAccountName']);
  // Every namespace is given it.
  return all.filter(({ kind, name }) => kind !== 'ConfigMap' || name !== 'kube-root-ca.crt');
}

/** A ConfigMap's or Secret's keys. One that was read for preflight has nothing else left. */
export function keysOf(object: KubeObject): readonly string[] {
  return ['data', 'binaryData'].flatMap((field) => Object.keys(valueAt(object, field) ?? {}));
}

/** Each container with its place in the manifest, init containers first. */
export function placedContainers({ spec, at }: PlacedSpec): readonly { container: Raw<V1Container>; at: Path }[] {
  return (['initContainers', 'containers'] as const).flatMap((list) =>
    (spec[list] ?? []).map((container, index) => ({ container, at: [...at, list, index] })),
  );
}
