import { stringOrEmpty } from './conditions.js';
import type { Json } from './json.js';
import { isMap, valueAt } from './json.js';
import {
  CLAIM,
  CONFIG_MAP,
  GATEWAY,
  GATEWAY_CLASS,
  GATEWAY_GROUP,
  INGRESS,
  INGRESS_CLASS,
  isKind,
  POD,
  PRIORITY_CLASS,
  RESOURCE_CLAIM,
  RESOURCE_CLAIM_TEMPLATE,
  RUNTIME_CLASS,
  SECRET,
  SERVICE_ACCOUNT,
  templateOf,
} from './kinds.js';
import type { KubeObject, ObjectRef, TypeRef } from './object.js';
import { groupKindOf, groupOf, keyOf } from './object.js';
import type { ManifestPath } from './preflight-finding.js';

/** A field that names another object. */
export interface Reference {
  readonly ref: ObjectRef;
  readonly at: ManifestPath;
  /** How a container sees a ConfigMap or Secret. It is absent if no container does. */
  readonly seenAs?: 'env' | 'envFrom' | 'volume';
  /** The object does its work without it, as a pod does without a pull Secret or an unmounted volume. */
  readonly isDispensable?: boolean;
  /** The reference's own `optional` field. */
  readonly optional?: boolean;
  /** The keys that it picks, each with the name of its variable or file. Without them it takes all. */
  readonly items?: readonly { readonly key: string; readonly as: string }[];
  readonly container?: string;
  /** The prefix that `envFrom` gives to the variables' names. */
  readonly prefix?: string;
  readonly volume?: string;
}

interface Item {
  readonly item: Json;
  readonly at: ManifestPath;
}

/** The items of a list in the object, each with its place. The server may not have checked the object's shape yet. */
export function itemsAt(object: unknown, at: ManifestPath, ...path: string[]): readonly Item[] {
  const list = valueAt(object, ...path);
  return Array.isArray(list) ? list.map((item: Json, index) => ({ item, at: [...at, ...path, index] })) : [];
}

const cache = new WeakMap<KubeObject, readonly Reference[]>();

export function referencesOf(object: KubeObject): readonly Reference[] {
  const references = cache.get(object) ?? (templateOf(object) ? podReferencesOf(object) : otherReferencesOf(object));
  cache.set(object, references);
  return references;
}

export function referencedKeysOf(object: KubeObject): ReadonlySet<string> {
  return new Set(referencesOf(object).map(({ ref }) => keyOf(ref)));
}

/** The path to the pod spec in a pod's, a workload's or a CronJob's manifest. */
export function podSpecPathOf(object: KubeObject): ManifestPath {
  if (isKind(object, POD)) return ['spec'];
  return ['spec', ...(valueAt(object, 'spec', 'jobTemplate') ? ['jobTemplate', 'spec'] : []), 'template', 'spec'];
}

export function claimTemplatesOf(workload: KubeObject): readonly KubeObject[] {
  return itemsAt(workload, [], 'spec', 'volumeClaimTemplates').map(({ item }) => item as KubeObject);
}

/** A list of one reference, or of none if the name is not set. */
function referenceTo(
  { apiVersion, kind }: TypeRef,
  namespace: string | undefined,
  name: Json | undefined,
  at: ManifestPath,
  more?: Partial<Reference>,
): Reference[] {
  if (typeof name !== 'string' || name === '') return [];
  return [{ ref: { apiVersion, kind, ...(namespace && { namespace }), name }, at, ...more }];
}

function podReferencesOf(object: KubeObject): readonly Reference[] {
  const { namespace } = object.metadata;
  const spec = valueAt(templateOf(object), 'spec');
  const at = podSpecPathOf(object);
  const containers = ['initContainers', 'containers', 'ephemeralContainers'].flatMap((list) => itemsAt(spec, at, list));
  const mounted = new Set(
    containers.flatMap(({ item }) => itemsAt(item, [], 'volumeMounts')).map(({ item }) => valueAt(item, 'name')),
  );
  // A StatefulSet puts its own claim in the place of a volume of the same name.
  const replaced = new Set<unknown>(claimTemplatesOf(object).map((claim) => valueAt(claim, 'metadata', 'name')));
  const account = valueAt(spec, 'serviceAccountName') ?? valueAt(spec, 'serviceAccount');
  return [
    ...containers.flatMap((container) => variableReferencesOf(container, namespace)),
    ...itemsAt(spec, at, 'volumes')
      .filter(({ item }) => !replaced.has(valueAt(item, 'name')))
      .flatMap((volume) => volumeReferencesOf(volume, mounted.has(valueAt(volume.item, 'name')), namespace)),
    ...pullSecretsIn(spec, at, namespace),
    // Every namespace is given the `default` account.
    ...referenceTo(SERVICE_ACCOUNT, namespace, account, [...at, 'serviceAccountName'], {
      isDispensable: account === 'default',
    }),
    ...itemsAt(spec, at, 'resourceClaims').flatMap(({ item, at }) => [
      ...referenceTo(RESOURCE_CLAIM, namespace, valueAt(item, 'resourceClaimName'), at),
      ...referenceTo(RESOURCE_CLAIM_TEMPLATE, namespace, valueAt(item, 'resourceClaimTemplateName'), at),
    ]),
    ...referenceTo(PRIORITY_CLASS, undefined, valueAt(spec, 'priorityClassName'), [...at, 'priorityClassName']),
    ...referenceTo(RUNTIME_CLASS, undefined, valueAt(spec, 'runtimeClassName'), [...at, 'runtimeClassName']),
  ];
}

function pullSecretsIn(parent: unknown, at: ManifestPath, namespace: string | undefined): readonly Reference[] {
  return itemsAt(parent, at, 'imagePullSecrets').flatMap(({ item, at }) =>
    referenceTo(SECRET, namespace, valueAt(item, 'name'), at, { isDispensable: true }),
  );
}

const CONFIG_KINDS = [
  ['secret', SECRET],
  ['configMap', CONFIG_MAP],
] as const;

function configReference(
  type: TypeRef,
  namespace: string | undefined,
  source: Json | undefined,
  at: ManifestPath,
  more: Partial<Reference>,
): readonly Reference[] {
  const name = valueAt(source, 'secretName') ?? valueAt(source, 'name');
  const optional = valueAt(source, 'optional') === true;
  // Every namespace is given this ConfigMap.
  const isDispensable = more.isDispensable || optional || name === 'kube-root-ca.crt';
  return referenceTo(type, namespace, name, at, { ...more, optional, isDispensable });
}

function variableReferencesOf({ item: owner, at }: Item, namespace: string | undefined): readonly Reference[] {
  const container = stringOrEmpty(valueAt(owner, 'name'));
  const single = itemsAt(owner, at, 'env').flatMap(({ item, at }) =>
    CONFIG_KINDS.flatMap(([field, type]) => {
      const source = valueAt(item, 'valueFrom', `${field}KeyRef`);
      if (!source) return [];
      const items = [{ key: stringOrEmpty(valueAt(source, 'key')), as: stringOrEmpty(valueAt(item, 'name')) }];
      const more = { seenAs: 'env', container, items } as const;
      return configReference(type, namespace, source, [...at, 'valueFrom', `${field}KeyRef`], more);
    }),
  );
  const whole = itemsAt(owner, at, 'envFrom').flatMap(({ item, at }) => {
    const more = { seenAs: 'envFrom', container, prefix: stringOrEmpty(valueAt(item, 'prefix')) } as const;
    return CONFIG_KINDS.flatMap(([field, type]) =>
      configReference(type, namespace, valueAt(item, `${field}Ref`), at, more),
    );
  });
  return [...single, ...whole];
}

/** The kubelet sets up only the volumes that a container mounts, but the scheduler needs every claim. */
function volumeReferencesOf(
  { item, at }: Item,
  isMounted: boolean,
  namespace: string | undefined,
): readonly Reference[] {
  const volume = stringOrEmpty(valueAt(item, 'name'));
  const sources = [item, ...itemsAt(item, [], 'projected', 'sources').map((source) => source.item)];
  const files = sources.flatMap((parent) =>
    CONFIG_KINDS.flatMap(([field, type]) => {
      const source = valueAt(parent, field);
      const items = itemsAt(source, [], 'items').map((each) => ({
        key: stringOrEmpty(valueAt(each.item, 'key')),
        as: stringOrEmpty(valueAt(each.item, 'path')),
      }));
      const more = { seenAs: 'volume', volume, isDispensable: !isMounted, ...(items.length > 0 && { items }) } as const;
      return configReference(type, namespace, source, at, more);
    }),
  );
  // Only the volume driver knows whether it needs its Secret, and in which namespace it looks for it.
  const logins = Object.values(isMap(item) ? item : {}).flatMap((driver) => {
    const login = valueAt(driver, 'secretRef') ?? valueAt(driver, 'nodePublishSecretRef');
    const name = driver === valueAt(item, 'azureFile') ? valueAt(driver, 'secretName') : valueAt(login, 'name');
    return referenceTo(SECRET, namespace, name, at, { volume, isDispensable: true });
  });
  return [
    ...files,
    ...logins,
    ...referenceTo(CLAIM, namespace, valueAt(item, 'persistentVolumeClaim', 'claimName'), at, { volume }),
  ];
}

function otherReferencesOf(object: KubeObject): readonly Reference[] {
  const { namespace } = object.metadata;
  const inSpec = (type: TypeRef, field: string): readonly Reference[] =>
    referenceTo(type, undefined, valueAt(object, 'spec', field), ['spec', field]);
  if (isKind(object, SERVICE_ACCOUNT)) return pullSecretsIn(object, [], namespace);
  if (isKind(object, INGRESS))
    return [
      ...inSpec(INGRESS_CLASS, 'ingressClassName'),
      ...itemsAt(object, [], 'spec', 'tls').flatMap(({ item, at }) =>
        referenceTo(SECRET, namespace, valueAt(item, 'secretName'), [...at, 'secretName']),
      ),
    ];
  if (groupOf(object.apiVersion) !== GATEWAY_GROUP) return [];
  // The defaults are those of gateway-api `apis/v1/object_reference_types.go` and `shared_types.go`.
  const ofType = (type: TypeRef, { item, at }: Item): readonly Reference[] =>
    (valueAt(item, 'kind') ?? type.kind) === type.kind &&
    (valueAt(item, 'group') ?? groupOf(type.apiVersion)) === groupOf(type.apiVersion)
      ? referenceTo(type, stringOrEmpty(valueAt(item, 'namespace')) || namespace, valueAt(item, 'name'), at)
      : [];
  return [
    ...inSpec(GATEWAY_CLASS, 'gatewayClassName'),
    ...itemsAt(object, [], 'spec', 'parentRefs').flatMap((parent) => ofType(GATEWAY, parent)),
    ...itemsAt(object, [], 'spec', 'listeners')
      .flatMap(({ item, at }) => itemsAt(item, at, 'tls', 'certificateRefs'))
      .flatMap((certificate) => ofType(SECRET, certificate)),
  ];
}

const NEEDED_BY_PODS = new Set(
  [
    CONFIG_MAP,
    SECRET,
    SERVICE_ACCOUNT,
    CLAIM,
    RESOURCE_CLAIM,
    RESOURCE_CLAIM_TEMPLATE,
    PRIORITY_CLASS,
    RUNTIME_CLASS,
  ].map(groupKindOf),
);

/** Whether a pod can name an object of this kind. */
export function isPodDependencyKind(type: TypeRef): boolean {
  return NEEDED_BY_PODS.has(groupKindOf(type));
}

/** For a Secret that holds an account's token, the key of that account. */
export function accountOfToken({ metadata: { annotations, namespace } }: KubeObject): string | undefined {
  const name = annotations?.['kubernetes.io/service-account.name'];
  return name && keyOf({ apiVersion: 'v1', kind: 'ServiceAccount', namespace, name });
}

/** A generated name without its hash: kustomize's ten characters (api/hasher/hasher.go), or any with a digit. */
export function nameWithoutHash(name: string): string | undefined {
  const [, stem, hash = ''] = /^(.+)-([a-z0-9]{5,})$/.exec(name) ?? [];
  return /\d|^[bcdfghkmt]{10}$/.test(hash) ? stem : undefined;
}
