import { valueAt } from '../../model/json.js';
import { groupKindOf, groupOf, type KubeObject } from '../../model/object.js';

/** An object of the set that must be written before the server accepts another, such as its Namespace. */
export interface Prerequisite {
  readonly object: KubeObject;
  /** Matches the server's refusals that may stop once the prerequisite is written. */
  readonly refusals: RegExp;
}

export const CRD = 'CustomResourceDefinition.apiextensions.k8s.io';

export function definedKind(crd: KubeObject): string {
  return `${valueAt(crd, 'spec', 'names', 'kind')}.${valueAt(crd, 'spec', 'group')}`;
}

/** The IDs under which `prerequisitesWantedBy` looks this object up. */
function prerequisiteIdsOf(object: KubeObject): readonly string[] {
  const {
    kind,
    metadata: { namespace = '', name },
  } = object;
  if (groupKindOf(object) === CRD) return [`definition ${definedKind(object)}`];
  if (groupOf(object.apiVersion).includes('.') && !object.apiVersion.includes('.k8s.io/')) return [];
  return kind === 'ResourceQuota' || kind === 'LimitRange' ? [`limits ${namespace}`] : [`${kind} ${namespace}/${name}`];
}

/** The IDs of the objects that this one may need, each with the refusals that its absence causes. */
function prerequisitesWantedBy(object: KubeObject): readonly (readonly [name: string, refusals: RegExp])[] {
  const { namespace = '' } = object.metadata;
  const at = (...path: string[]): unknown => valueAt(object, ...path);
  const limits = [`limits ${namespace}`, /quota|usage per|ratio/] as const;
  const common = [
    [`Namespace /${namespace}`, /namespaces? "[^"]+" not found|PodSecurity|serviceaccount "default" not found/],
    [
      `definition ${groupKindOf(object)}`,
      /not found|could not find|is invalid|typed patch|strict decoding|unknown field|not allowed while/,
    ],
  ] as const;
  switch (groupKindOf(object)) {
    case 'RoleBinding.rbac.authorization.k8s.io':
    case 'ClusterRoleBinding.rbac.authorization.k8s.io': {
      const kind = at('roleRef', 'kind');
      return [
        ...common,
        [`${kind} ${kind === 'Role' ? namespace : ''}/${at('roleRef', 'name')}`, /not found|not currently held/],
      ];
    }
    case 'Pod':
      return [
        ...common,
        limits,
        [`ServiceAccount ${namespace}/${at('spec', 'serviceAccountName') ?? 'default'}`, /service ?account/],
        [`PriorityClass /${at('spec', 'priorityClassName')}`, /PriorityClass/],
        [`RuntimeClass /${at('spec', 'runtimeClassName')}`, /RuntimeClass/],
      ];
    case 'PersistentVolumeClaim':
      return [...common, limits, [`StorageClass /${at('spec', 'storageClassName')}`, /storageclass/i]];
    case 'Secret':
      // The token controller deletes a token whose account does not exist yet.
      return [
        ...common,
        limits,
        [
          `ServiceAccount ${namespace}/${at('metadata', 'annotations', 'kubernetes.io/service-account.name')}`,
          /service ?account/,
        ],
      ];
    default:
      return prerequisiteIdsOf(object)[0]?.startsWith('limits') || object.kind === 'ServiceAccount'
        ? common
        : [...common, limits];
  }
}

/** Returns a lookup of each object's prerequisites within the set. */
export function prerequisitesIn(objects: readonly KubeObject[]): (object: KubeObject) => readonly Prerequisite[] {
  const byName = new Map<string, KubeObject[]>();
  for (const object of objects)
    for (const name of prerequisiteIdsOf(object)) byName.set(name, [...(byName.get(name) ?? []), object]);
  return (object) =>
    prerequisitesWantedBy(object).flatMap(([name, refusals]) =>
      (byName.get(name) ?? []).map((each) => ({ object: each, refusals })),
    );
}
