import type { V1KeyToPath, V1Volume } from '@kubernetes/client-node';
import { ignoreNotFound } from '../client.js';
import type { Raw } from '../raw.js';
import { type ContainerSpec, describePod, type Host, type Pod } from './host.js';

type Kind = 'ConfigMap' | 'Secret';
/** The keys of an object in the pod's namespace, or `undefined` if there is no such object. */
export type KeyReader = (kind: Kind, name: string, isForVariable?: boolean) => Promise<readonly string[] | undefined>;

interface Reference {
  readonly kind: Kind;
  readonly name: string;
  readonly keys: readonly string[];
}

interface Source {
  readonly name?: string;
  readonly optional?: boolean;
  readonly key?: string;
  readonly items?: readonly V1KeyToPath[];
}

export function keyReader({ api, limit }: Host, namespace: string): KeyReader {
  const read = (kind: Kind, name: string): Promise<{ data?: object; binaryData?: object }> =>
    kind === 'Secret'
      ? api.core.readNamespacedSecret({ namespace, name })
      : api.core.readNamespacedConfigMap({ namespace, name });
  return async (kind, name, isForVariable) => {
    const object = await limit(() => read(kind, name).catch(ignoreNotFound));
    return object && Object.keys({ ...object.data, ...(!isForVariable && object.binaryData) });
  };
}

/** Why the kubelet would not create this container: a CreateContainerConfigError. */
export async function configFailure(pod: Pod, spec: ContainerSpec, read: KeyReader): Promise<string | undefined> {
  const references = [
    ...(spec.envFrom ?? []).flatMap((from) => referencesIn(from.configMapRef, from.secretRef)),
    ...(spec.env ?? []).flatMap(({ valueFrom }) => referencesIn(valueFrom?.configMapKeyRef, valueFrom?.secretKeyRef)),
  ];
  const noKey = ({ kind, name }: Reference, key: string): string =>
    `couldn't find key ${key} in ${kind} ${pod.metadata.namespace}/${name}`;
  return (await firstMissing(references, (kind, name) => read(kind, name, true), noKey)) ?? rootFailure(pod, spec);
}

/** A FailedMount message for each volume that cannot be set up. A volume that nothing mounts is never tried. */
export async function mountFailures({ spec }: Pod, read: KeyReader): Promise<string[]> {
  const mounts = [...(spec.initContainers ?? []), ...spec.containers].flatMap(({ volumeMounts = [] }) => volumeMounts);
  const noKey = ({ kind }: Reference, key: string): string =>
    kind === 'Secret'
      ? `references non-existent secret key: ${key}`
      : `configmap references non-existent config key: ${key}`;
  const failures: string[] = [];
  for (const volume of spec.volumes ?? []) {
    // Every pod has a token volume, and checking it would cost a request per pod.
    if (volume.name.startsWith('kube-api-access-') || !mounts.some(({ name }) => name === volume.name)) continue;
    const why = await firstMissing(volumeReferences(volume), read, noKey);
    if (why) failures.push(`MountVolume.SetUp failed for volume "${volume.name}" : ${why}`);
  }
  return failures;
}

function volumeReferences({ configMap, secret, projected }: Raw<V1Volume>): Reference[] {
  return [
    ...referencesIn(configMap, secret && { ...secret, name: secret.secretName }),
    ...(projected?.sources ?? []).flatMap((source) => referencesIn(source.configMap, source.secret)),
  ];
}

function referencesIn(configMap: Source | undefined, secret: Source | undefined): Reference[] {
  const source = configMap ?? secret;
  if (!source?.name || source.optional) return [];
  const keys = source.key ? [source.key] : (source.items ?? []).map(({ key }) => key);
  return [{ kind: configMap ? 'ConfigMap' : 'Secret', name: source.name, keys }];
}

async function firstMissing(
  references: readonly Reference[],
  read: KeyReader,
  noKey: (reference: Reference, key: string) => string,
): Promise<string | undefined> {
  for (const reference of references) {
    const kind = reference.kind.toLowerCase();
    try {
      const keys = await read(reference.kind, reference.name);
      if (!keys) return `${kind} "${reference.name}" not found`;
      const missing = reference.keys.find((key) => !keys.includes(key));
      if (missing) return noKey(reference, missing);
    } catch {
      return `failed to sync ${kind} cache: timed out waiting for the condition`;
    }
  }
  return undefined;
}

function rootFailure(pod: Pod, spec: ContainerSpec): string | undefined {
  const { runAsNonRoot, runAsUser } = { ...pod.spec.securityContext, ...spec.securityContext };
  if (!runAsNonRoot || runAsUser) return undefined;
  const where = `(pod: "${describePod(pod)}", container: ${spec.name})`;
  return runAsUser === 0
    ? `container's runAsUser breaks non-root policy ${where}`
    : `container has runAsNonRoot and image will run as root ${where}`;
}
