import { InputError } from '../../model/errors.js';
import { templateOf } from '../../model/kinds.js';
import type { Manifest } from '../../model/manifest.js';
import { groupKindOf, groupOf, type KubeObject, keyOf, labelOf, type ObjectRef, refOf } from '../../model/object.js';
import { CRD, type Prerequisite, prerequisitesIn } from './prerequisites.js';
import type { DependencyScope } from './steps.js';

export const DEPENDS_ON = 'config.kubernetes.io/depends-on';

/** When an object may be written. */
export interface Position {
  /** Every earlier stage is written first. */
  readonly stage: number;
  readonly prerequisites: readonly Prerequisite[];
  /** These must be ready. They need not be in the set, and the version of those that are not is unknown. */
  readonly gates: readonly ObjectRef[];
}

const SUPPORTING_GROUPS = new Set([
  '',
  'rbac.authorization.k8s.io',
  'storage.k8s.io',
  'scheduling.k8s.io',
  'node.k8s.io',
]);

/** Once registered, these send requests to pods that may not be up. */
function intercepts({ apiVersion }: KubeObject): boolean {
  return ['admissionregistration.k8s.io', 'apiregistration.k8s.io'].includes(groupOf(apiVersion));
}

/** A workload's pods would start with old settings, and a new webhook could refuse its own workload. */
export function dependencyScopeOf(object: KubeObject): DependencyScope | undefined {
  if (intercepts(object)) return 'cluster';
  return templateOf(object) ? 'namespace' : undefined;
}

export function stageOf(object: KubeObject): number {
  const [kind, group] = [groupKindOf(object), groupOf(object.apiVersion)];
  if (kind === 'Namespace' || kind === CRD) return 0;
  if (intercepts(object)) return 3;
  if (kind === 'Pod' || kind === 'ReplicationController') return 2;
  return SUPPORTING_GROUPS.has(group) || /^(NetworkPolicy|IngressClass)\.networking\.k8s\.io$/.test(kind) ? 1 : 2;
}

export function dependenciesOf({ object, place }: Manifest): readonly ObjectRef[] {
  const text = object.metadata.annotations?.[DEPENDS_ON] ?? '';
  const entries = text.split(',').map((entry) => entry.trim());
  return entries.filter(Boolean).map((entry) => {
    const [, group, namespace, kind, name] = /^([^/]*)\/(?:namespaces\/([^/]+)\/)?([^/]+)\/([^/]+)$/.exec(entry) ?? [];
    if (kind && name) return { apiVersion: group ? `${group}/` : '', kind, ...(namespace && { namespace }), name };
    throw new InputError(
      `${labelOf(refOf(object))}: "${entry}" in ${DEPENDS_ON} must be GROUP/namespaces/NAMESPACE/KIND/NAME or GROUP/KIND/NAME, such as batch/namespaces/shop/Job/migrate`,
      place,
    );
  });
}

/** The object of that kind and name in the dependant's own namespace. */
export function inNamespaceOf(
  { metadata: { namespace } }: KubeObject,
  { apiVersion, kind, name }: ObjectRef,
): ObjectRef {
  return { apiVersion, kind, ...(namespace && { namespace }), name };
}

/** Each manifest's position, by key. A cycle is an error. Nothing waits for the objects that are left out. */
export function positionsOf(
  manifests: readonly Manifest[],
  leftOut: ReadonlySet<string> = new Set(),
): ReadonlyMap<string, Position> {
  const byKey = new Map(manifests.map((manifest) => [keyOf(refOf(manifest.object)), manifest]));
  const prerequisitesOf = prerequisitesIn(manifests.map(({ object }) => object));
  const positions = new Map<string, Position>();

  function place(manifest: Manifest, trail: readonly Manifest[]): Position {
    const { object } = manifest;
    const key = keyOf(refOf(object));
    const known = positions.get(key);
    if (known) return known;
    if (trail.includes(manifest)) {
      const cycle = [...trail.slice(trail.indexOf(manifest)), manifest].map((each) => labelOf(refOf(each.object)));
      throw new InputError(
        `${DEPENDS_ON} forms a cycle: ${cycle.join(' -> ')}. Remove one of the links.`,
        manifest.place,
      );
    }
    const prerequisites = prerequisitesOf(object);
    const definitions = prerequisites
      .filter((each) => groupKindOf(each.object) === CRD)
      .map((each) => refOf(each.object));
    const dependencies = dependenciesOf(manifest).flatMap((ref) => {
      const nearby = inNamespaceOf(object, ref);
      if (leftOut.has(keyOf(ref)) || (!ref.namespace && leftOut.has(keyOf(nearby)))) return [];
      return !ref.namespace && byKey.has(keyOf(nearby)) ? nearby : ref;
    });
    const gates = [...definitions, ...dependencies];
    const earlier = [...gates, ...prerequisites.map((each) => refOf(each.object))].flatMap(
      (ref) => byKey.get(keyOf(ref)) ?? [],
    );
    // Waiting for a later stage's object from an earlier stage would never end.
    const stage = Math.max(stageOf(object), ...earlier.map((each) => place(each, [...trail, manifest]).stage));
    positions.set(key, { stage, prerequisites, gates });
    return { stage, prerequisites, gates };
  }

  for (const manifest of manifests) place(manifest, []);
  return positions;
}
