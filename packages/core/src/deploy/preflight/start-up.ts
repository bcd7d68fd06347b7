import { sameJson, valueAt } from '../../model/json.js';
import { containersOf, templateOf } from '../../model/kinds.js';
import type { KubeObject } from '../../model/object.js';
import { keysOf } from './requirements.js';

export function changedKeys(before: KubeObject, after: KubeObject): ReadonlySet<string> {
  const differs = (key: string): boolean =>
    ['data', 'binaryData'].some((field) => !sameJson(valueAt(before, field, key), valueAt(after, field, key)));
  return new Set([...keysOf(before), ...keysOf(after)].filter(differs));
}

/** Whether the workload's pods read one of these keys only when they start: as a variable, or through a subPath. */
export function readsAtStartUp(
  workload: KubeObject,
  { kind, metadata: { name } }: KubeObject,
  keys: ReadonlySet<string>,
): boolean {
  const template = templateOf(workload);
  const isSecret = kind === 'Secret';
  const fileIsChanged = (volumeName: string, file: string): boolean => {
    const { secret, configMap, projected } =
      template?.spec?.volumes?.find((volume) => volume.name === volumeName) ?? {};
    const sources = [
      { secret: secret && { ...secret, name: secret.secretName }, configMap },
      ...(projected?.sources ?? []),
    ];
    return sources
      .map((source) => (isSecret ? source.secret : source.configMap))
      .some(
        (source) => source?.name === name && keys.has(source.items?.find(({ path }) => path === file)?.key ?? file),
      );
  };
  return containersOf(template).some(
    ({ env = [], envFrom = [], volumeMounts = [] }) =>
      envFrom.some((source) => (isSecret ? source.secretRef : source.configMapRef)?.name === name && keys.size > 0) ||
      env
        .map(({ valueFrom }) => (isSecret ? valueFrom?.secretKeyRef : valueFrom?.configMapKeyRef))
        .some((ref) => ref?.name === name && keys.has(ref.key)) ||
      volumeMounts.some((mount) => mount.subPath !== undefined && fileIsChanged(mount.name, mount.subPath)),
  );
}

/** A generated name without its hash: kustomize's ten characters (api/hasher/hasher.go), or any with a digit. */
export function stemOf(name: string): string | undefined {
  const [, stem, hash = ''] = /^(.+)-([a-z0-9]{5,})$/.exec(name) ?? [];
  return /\d|^[bcdfghkmt]{10}$/.test(hash) ? stem : undefined;
}
