import type { V1Container, V1PodSpec } from '@kubernetes/client-node';
import { stringOrEmpty } from '../../model/conditions.js';
import { binaryKeysOf, keysOf } from '../../model/configuration.js';
import { hintFor } from '../../model/hint.js';
import { valueAt } from '../../model/json.js';
import { CLAIM, DEVICE_CLASS, isConfigMapOrSecret, isKind } from '../../model/kinds.js';
import type { KubeObject, ObjectRef, Raw } from '../../model/object.js';
import type { ManifestPath, PreflightFinding } from '../../model/preflight-finding.js';
import type { CauseReason } from '../../model/reasons.js';
import { itemsAt, type Reference, referencesOf } from '../../model/references.js';
import { closest } from '../../model/suggest.js';
import { bindingFault } from './claims.js';
import { findReferenced, type Lookup, missingObject, viaReference } from './lookup.js';

const REASONS: Readonly<Record<string, CauseReason>> = {
  Secret: 'MissingSecret',
  ConfigMap: 'MissingConfigMap',
  PersistentVolumeClaim: 'MissingClaim',
  ServiceAccount: 'MissingServiceAccount',
  ResourceClaim: 'MissingResourceClaim',
  ResourceClaimTemplate: 'MissingResourceClaim',
};

/** The objects in its namespace that a pod, or a workload's pod, needs in order to start. */
export function requirementsOf(object: KubeObject): readonly Reference[] {
  return referencesOf(object).filter(({ ref, isDispensable }) => !isDispensable && Object.hasOwn(REASONS, ref.kind));
}

/**
 * What is wrong with one object that a pod needs: it is missing, lacks a key, or is a claim that cannot be satisfied.
 */
export function requirementFaults(reference: Reference, lookup: Lookup): readonly PreflightFinding[] {
  const { ref, at, container } = reference;
  const target = findReferenced(ref, lookup);
  if (target === undefined) return [];
  if (target === null) return [{ ...missingObject(REASONS[ref.kind] as CauseReason, ref, at), container }];
  if (isConfigMapOrSecret(ref)) return keyFaults(reference, target);
  const fault = isKind(target, CLAIM) ? bindingFault(target, lookup) : deviceClassFault(target, lookup);
  return fault ? [viaReference(ref, at, fault)] : [];
}

function keyFaults(
  { ref, at, container, seenAs, items = [] }: Reference,
  source: KubeObject,
): readonly PreflightFinding[] {
  const keys = keysOf(source);
  // Skip a token Secret, which a controller fills in later, and an object with no managedFields, whose keys are
  // unknown.
  if (source.type === 'kubernetes.io/service-account-token' || (source.keys && keys.length === 0)) return [];
  return items.flatMap(({ key }): PreflightFinding | [] => {
    const common = {
      reason: 'MissingKey',
      severity: 'stuck',
      container,
      at,
      hint: hintFor('describe', ref.kind, ref),
    } as const;
    if (seenAs === 'env' && binaryKeysOf(source).includes(key)) return { ...common, ...binaryKeyText(ref, key) };
    if (keys.includes(key)) return [];
    const meant = closest(key, keys);
    const advice = meant ? `Did you mean "${meant}"?` : 'Add the key, or use one that it has';
    return { ...common, message: `${ref.kind} "${ref.name}" has no key "${key}"`, advice, lacks: ref };
  });
}

/**
 * The message for a variable that refers to a binaryData key. The kubelet reads variables only from `data`
 * (`kubelet_pods.go`).
 */
export function binaryKeyText({ name }: ObjectRef, key: string): Pick<PreflightFinding, 'message' | 'advice'> {
  return {
    message: `ConfigMap "${name}" has the key "${key}" in binaryData, which a variable cannot read`,
    advice: 'Move the key to data, or mount it as a file',
  };
}

/** For each request in a ResourceClaim or its template: the device classes, of which one must have a device. */
export function deviceClassesOf(claim: KubeObject): readonly (readonly string[])[] {
  const spec = valueAt(claim, 'spec', 'spec') ?? valueAt(claim, 'spec');
  return itemsAt(spec, [], 'devices', 'requests').map(({ item }) =>
    [valueAt(item, 'exactly'), ...itemsAt(item, [], 'firstAvailable').map((each) => each.item)]
      .map((request) => stringOrEmpty(valueAt(request, 'deviceClassName')))
      .filter(Boolean),
  );
}

function deviceClassFault(claim: KubeObject, lookup: Lookup): PreflightFinding | undefined {
  const isMissing = (name: string): boolean => lookup.find(DEVICE_CLASS, undefined, name) === null;
  const [name] = deviceClassesOf(claim).find((classes) => classes.every(isMissing)) ?? [];
  if (name === undefined) return undefined;
  const advice = "Install the device's driver, or correct the name";
  return { ...missingObject('MissingDeviceClass', { ...DEVICE_CLASS, name }, []), advice };
}

/** A pod spec, and its path in its manifest. */
interface PlacedSpec {
  readonly spec: Raw<V1PodSpec>;
  readonly at: ManifestPath;
}

/** Each container with its path in the manifest, init containers first. */
export function placedContainers({
  spec,
  at,
}: PlacedSpec): readonly { container: Raw<V1Container>; at: ManifestPath }[] {
  return (['initContainers', 'containers'] as const).flatMap((list) =>
    (spec[list] ?? []).map((container, index) => ({ container, at: [...at, list, index] })),
  );
}
