import { InputError } from '../../model/errors.js';
import { templateOf } from '../../model/kinds.js';
import type { Manifest } from '../../model/manifest.js';
import { groupKindOf, groupOf, type KubeObject, keyOf, labelOf, type ObjectRef, refOf } from '../../model/object.js';
import { CRD, type Prerequisite, prerequisitesIn } from './prerequisites.js';
import type { WriteOrderScope } from './steps.js';

export const DEPENDS_ON = 'config.kubernetes.io/depends-on';

/** An object's place in the order of writing. */
export interface WriteOrder {
  /** All the objects of earlier stages are written first. */
  readonly stage: number;
  readonly prerequisites: readonly Prerequisite[];
  /** The objects that must be ready first. They need not be in the set, in which case their API version is unknown. */
  readonly gates: readonly ObjectRef[];
}

const SUPPORTING_GROUPS = new Set([
  '',
  'rbac.authorization.k8s.io',
  'storage.k8s.io',
  'scheduling.k8s.io',
  'node.k8s.io',
]);

/**
 * Whether this is an admission webhook, admission policy or APIService. Once registered, these intercept requests, and
 * may send them to pods that are not up yet.
 */
function interceptsRequests({ apiVersion }: KubeObject): boolean {
  return ['admissionregistration.k8s.io', 'apiregistration.k8s.io'].includes(groupOf(apiVersion));
}

/**
 * Where this object must not overtake earlier writes that are deferred. A workload's pods would start with old
 * configuration, and a new webhook could refuse its own workload.
 */
export function writeOrderScopeOf(object: KubeObject): WriteOrderScope | undefined {
  if (interceptsRequests(object)) return 'cluster';
  return templateOf(object) ? 'namespace' : undefined;
}

/** 0: Namespaces and CRDs. 1: what pods use, such as ConfigMaps and roles. 2: workloads and the rest. 3: webhooks. */
export function stageOf(object: KubeObject): number {
  const kind = groupKindOf(object);
  const group = groupOf(object.apiVersion);
  if (kind === 'Namespace' || kind === CRD) return 0;
  if (interceptsRequests(object)) return 3;
  if (kind === 'Pod' || kind === 'ReplicationController') return 2;
  return SUPPORTING_GROUPS.has(group) || /^(NetworkPolicy|IngressClass)\.networking\.k8s\.io$/.test(kind) ? 1 : 2;
}

/** The objects that the manifest's depends-on annotation names. Throws if the annotation is malformed. */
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

/** A reference to the same kind and name, in the first object's namespace. */
export function inNamespaceOf(
  { metadata: { namespace } }: KubeObject,
  { apiVersion, kind, name }: ObjectRef,
): ObjectRef {
  return { apiVersion, kind, ...(namespace && { namespace }), name };
}

/** Each manifest's position, by key. Throws if the dependencies form a cycle. Dependencies on `leftOut` are ignored. */
export function writeOrderOf(
  manifests: readonly Manifest[],
  leftOut: ReadonlySet<string> = new Set(),
): ReadonlyMap<string, WriteOrder> {
  const byKey = new Map(manifests.map((manifest) => [keyOf(refOf(manifest.object)), manifest]));
  const prerequisitesOf = prerequisitesIn(manifests.map(({ object }) => object));
  const positions = new Map<string, WriteOrder>();

  function place(manifest: Manifest, trail: readonly Manifest[]): WriteOrder {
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
    // An object moves to the stage of its latest dependency. In an earlier stage it would wait for ever.
    const stage = Math.max(stageOf(object), ...earlier.map((each) => place(each, [...trail, manifest]).stage));
    positions.set(key, { stage, prerequisites, gates });
    return { stage, prerequisites, gates };
  }

  for (const manifest of manifests) place(manifest, []);
  return positions;
}
