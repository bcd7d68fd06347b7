// Finds the values of a ConfigMap or Secret that a pod reads only when it starts.

import type { V1Container, V1VolumeMount } from '@kubernetes/client-node';
import { keysOf } from '../../model/configuration.js';
import { type Json, sameJson, valueAt } from '../../model/json.js';
import { containersOf, templateOf } from '../../model/kinds.js';
import type { KubeObject, Raw } from '../../model/object.js';
import type { Reference } from '../../model/references.js';
import { referencesOf } from '../../model/references.js';

type Container = Raw<V1Container>;

/** One way in which a container reads a ConfigMap or Secret. */
interface ConfigRead {
  readonly isOptional: boolean;
  covers(key: string): boolean;
}

export function configValueOf(config: KubeObject | undefined, key: string): Json | undefined {
  return valueAt(config, 'data', key) ?? valueAt(config, 'binaryData', key);
}

export function changedKeys(before: KubeObject | undefined, after: KubeObject): readonly string[] {
  const keys = new Set([...(before ? keysOf(before) : []), ...keysOf(after)]);
  return [...keys].filter((key) => !sameJson(configValueOf(before, key), configValueOf(after, key)));
}

/**
 * The reads that a running pod does not repeat: environment variables, files mounted with a subPath, whatever an init
 * container mounts, and everything in an immutable object, which the kubelet does not watch.
 */
export function startUpReadsOf(workload: KubeObject, config: KubeObject): readonly ConfigRead[] {
  const template = templateOf(workload);
  const references = referencesTo(config, workload);
  return containersOf(template).flatMap((container) => {
    const isInit = template?.spec?.initContainers?.includes(container) && container.restartPolicy !== 'Always';
    const mounts = (container.volumeMounts ?? []).filter(
      ({ subPath, subPathExpr }) => subPath || subPathExpr || isInit || config.immutable,
    );
    return [...variableReadsOf(container, references), ...mounts.flatMap((each) => fileReadsOf(each, references))];
  });
}

export function readsAtStartUp(workload: KubeObject, config: KubeObject, keys: readonly string[]): boolean {
  return startUpReadsOf(workload, config).some(({ covers }) => keys.some(covers));
}

/**
 * Whether a container mounts this key as a file with a subPath. Without the key, the kubelet mounts an empty directory.
 */
export function mountsBySubPath(workload: KubeObject, config: KubeObject, key: string): boolean {
  return containersOf(templateOf(workload))
    .flatMap(({ volumeMounts = [] }) => volumeMounts.filter(({ subPath }) => subPath === key))
    .flatMap((mount) => fileReadsOf(mount, referencesTo(config, workload)))
    .some(({ covers, isOptional }) => !isOptional && covers(key));
}

function referencesTo({ kind, metadata }: KubeObject, workload: KubeObject): readonly Reference[] {
  return referencesOf(workload).filter(({ ref, seenAs }) => seenAs && ref.kind === kind && ref.name === metadata.name);
}

function variableReadsOf(
  { name: container, env = [] }: Container,
  references: readonly Reference[],
): readonly ConfigRead[] {
  return references
    .filter((reference) => reference.container === container)
    .map(({ items, prefix = '', optional = false }) => {
      // A variable in `env` overrides one of the same name from `envFrom`.
      const isHidden = (key: string): boolean =>
        env.some(({ name, value }) => name === prefix + key && !value?.includes(`$(${name})`));
      return { isOptional: optional, covers: (key) => items?.some((item) => item.key === key) ?? !isHidden(key) };
    });
}

function fileReadsOf({ name, subPath }: Raw<V1VolumeMount>, references: readonly Reference[]): readonly ConfigRead[] {
  const isMounted = (path: string): boolean => !subPath || path === subPath || path.startsWith(`${subPath}/`);
  return references
    .filter(({ volume }) => volume === name)
    .map(({ items, optional = false }) => ({
      isOptional: optional,
      covers: (key) => items?.some((item) => item.key === key && isMounted(item.as)) ?? isMounted(key),
    }));
}
