import { isMap, type Json, valueAt } from './json.js';
import { templateOf } from './kinds.js';
import { groupKindOf, type KubeObject, keyOf, type TypeRef } from './object.js';

/** The fields of a pod's spec that name an object, and the field within each that holds the name. */
const NAMING_FIELDS: readonly (readonly [field: RegExp, kind: string, ...names: string[]])[] = [
  [/^configMap(Ref|KeyRef)?$/, 'ConfigMap', 'name'],
  [/^(secret|secretRef|secretKeyRef|nodePublishSecretRef|imagePullSecrets|azureFile)$/, 'Secret', 'secretName', 'name'],
  [/^persistentVolumeClaim$/, 'PersistentVolumeClaim', 'claimName'],
];

/** The keys of the ConfigMaps, Secrets, claims and account that a pod, or a workload's pods, use. */
export function referencesOf(object: KubeObject): ReadonlySet<string> {
  const keys = new Set<string>();
  const add = (kind: string, name: Json | undefined): void => {
    if (typeof name === 'string')
      keys.add(keyOf({ apiVersion: 'v1', kind, namespace: object.metadata.namespace, name }));
  };
  const visit = (value: Json | undefined, field: string): void => {
    if (Array.isArray(value)) for (const item of value) visit(item, field);
    if (!isMap(value)) return;
    const [, kind, ...names] = NAMING_FIELDS.find(([pattern]) => pattern.test(field)) ?? [];
    if (kind) add(kind, names.map((name) => value[name]).find(Boolean));
    for (const [name, each] of Object.entries(value)) visit(each, name);
  };
  const spec = valueAt(templateOf(object), 'spec');
  visit(spec, '');
  add('ServiceAccount', valueAt(spec, 'serviceAccountName') ?? valueAt(spec, 'serviceAccount'));
  return keys;
}

const CLASSES = [
  ['priorityClassName', 'scheduling.k8s.io/v1', 'PriorityClass'],
  ['runtimeClassName', 'node.k8s.io/v1', 'RuntimeClass'],
] as const;

/** The keys of all that it would miss: its pods' references and classes, an Ingress's certificates, an account's logins. */
export function needsOf(object: KubeObject): readonly string[] {
  const secretsIn = (list: Json | undefined, field: string): readonly string[] =>
    (Array.isArray(list) ? list : []).map((item) =>
      keyOf({
        apiVersion: 'v1',
        kind: 'Secret',
        namespace: object.metadata.namespace,
        name: `${valueAt(item, field)}`,
      }),
    );
  if (object.kind === 'Ingress') return secretsIn(valueAt(object, 'spec', 'tls'), 'secretName');
  if (object.kind === 'ServiceAccount') return secretsIn(valueAt(object, 'imagePullSecrets'), 'name');
  const spec = templateOf(object)?.spec;
  if (!spec) return [];
  const classes = CLASSES.flatMap(([field, apiVersion, kind]) => {
    const name = spec[field];
    return name ? keyOf({ apiVersion, kind, name }) : [];
  });
  return [...referencesOf(object), ...classes];
}

/** Whether a pod can name an object of this kind. */
export function mayBeNeeded(type: TypeRef): boolean {
  const isClass = CLASSES.some(([, apiVersion, kind]) => groupKindOf(type) === groupKindOf({ apiVersion, kind }));
  return isClass || /^(ConfigMap|Secret|ServiceAccount|PersistentVolumeClaim)$/.test(groupKindOf(type));
}

/** For a Secret that holds an account's token, the key of that account. */
export function accountOfToken({ metadata: { annotations, namespace } }: KubeObject): string | undefined {
  const name = annotations?.['kubernetes.io/service-account.name'];
  return name && keyOf({ apiVersion: 'v1', kind: 'ServiceAccount', namespace, name });
}

/** A generated name without its hash: kustomize's ten characters (api/hasher/hasher.go), or any with a digit. */
export function stemOf(name: string): string | undefined {
  const [, stem, hash = ''] = /^(.+)-([a-z0-9]{5,})$/.exec(name) ?? [];
  return /\d|^[bcdfghkmt]{10}$/.test(hash) ? stem : undefined;
}
