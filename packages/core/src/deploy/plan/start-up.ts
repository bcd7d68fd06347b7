// Which values of a ConfigMap or Secret a pod reads only when it starts.
import type { V1Container, V1VolumeMount } from '@kubernetes/client-node';
import { keysOf } from '../../await/links/requirements.js';
import { type Json, sameJson, valueAt } from '../../model/json.js';
import { containersOf, type PodTemplate, templateOf } from '../../model/kinds.js';
import type { KubeObject, Raw } from '../../model/object.js';

type Container = Raw<V1Container>;

/** One way in which a container reads a ConfigMap or Secret. */
interface Read {
  readonly isOptional: boolean;
  covers(key: string): boolean;
}

export function settingOf(settings: KubeObject | undefined, key: string): Json | undefined {
  return valueAt(settings, 'data', key) ?? valueAt(settings, 'binaryData', key);
}

export function changedKeys(before: KubeObject | undefined, after: KubeObject): readonly string[] {
  const keys = new Set([...(before ? keysOf(before) : []), ...keysOf(after)]);
  return [...keys].filter((key) => !sameJson(settingOf(before, key), settingOf(after, key)));
}

/**
 * The reads that a running pod does not repeat: variables, files mounted with a subPath, whatever an init container
 * mounts, and all of an immutable object, which the kubelet no longer watches.
 */
export function startUpReadsOf(workload: KubeObject, settings: KubeObject): readonly Read[] {
  const template = templateOf(workload);
  return containersOf(template).flatMap((container) => {
    const isInit = template?.spec?.initContainers?.includes(container) && container.restartPolicy !== 'Always';
    const mounts = (container.volumeMounts ?? []).filter(
      ({ subPath, subPathExpr }) => subPath || subPathExpr || isInit || settings.immutable,
    );
    return [
      ...variableReadsOf(container, settings),
      ...mounts.flatMap((each) => fileReadsOf(each, template, settings)),
    ];
  });
}

export function readsAtStartUp(workload: KubeObject, settings: KubeObject, keys: readonly string[]): boolean {
  return startUpReadsOf(workload, settings).some(({ covers }) => keys.some(covers));
}

/** Whether a container mounts this very key as a file. Without the key, the kubelet mounts an empty folder there. */
export function mountsBySubPath(workload: KubeObject, settings: KubeObject, key: string): boolean {
  const template = templateOf(workload);
  return containersOf(template)
    .flatMap(({ volumeMounts = [] }) => volumeMounts.filter(({ subPath }) => subPath === key))
    .flatMap((mount) => fileReadsOf(mount, template, settings))
    .some(({ covers, isOptional }) => !isOptional && covers(key));
}

function variableReadsOf({ env = [], envFrom = [] }: Container, { kind, metadata }: KubeObject): readonly Read[] {
  const isSecret = kind === 'Secret';
  const single = env.flatMap(({ valueFrom }): Read | [] => {
    const ref = isSecret ? valueFrom?.secretKeyRef : valueFrom?.configMapKeyRef;
    return ref?.name === metadata.name ? { isOptional: ref.optional === true, covers: (key) => key === ref.key } : [];
  });
  const whole = envFrom.flatMap(({ secretRef, configMapRef, prefix = '' }): Read | [] => {
    const ref = isSecret ? secretRef : configMapRef;
    if (ref?.name !== metadata.name) return [];
    // A variable of the container's own wins over one of the same name from `envFrom`.
    const hides = (key: string): boolean =>
      env.some(({ name, value }) => name === prefix + key && !value?.includes(`$(${name})`));
    return { isOptional: ref.optional === true, covers: (key) => !hides(key) };
  });
  return [...single, ...whole];
}

function fileReadsOf(
  { name, subPath }: Raw<V1VolumeMount>,
  template: PodTemplate | undefined,
  { kind, metadata }: KubeObject,
): readonly Read[] {
  const { secret, configMap, projected } = template?.spec?.volumes?.find((volume) => volume.name === name) ?? {};
  const isMounted = (path: string): boolean => !subPath || path === subPath || path.startsWith(`${subPath}/`);
  return [{ secret: secret && { ...secret, name: secret.secretName }, configMap }, ...(projected?.sources ?? [])]
    .map((source) => (kind === 'Secret' ? source.secret : source.configMap))
    .flatMap((source): Read | [] => {
      if (source?.name !== metadata.name) return [];
      const { items = [], optional = false } = source;
      const covers = (key: string): boolean =>
        items.length > 0 ? items.some((item) => item.key === key && isMounted(item.path)) : isMounted(key);
      return { isOptional: optional, covers };
    });
}
