// Adjusts an earlier manifest so that rolling back to it loses no data and undoes no scaling.

import { hookOf } from '../../model/hooks.js';
import { isMap, type Json, valueAt } from '../../model/json.js';
import { isConfigMapOrSecret, isKind, runsToCompletion, STATEFUL_SET } from '../../model/kinds.js';
import { groupKindOf, type KubeObject } from '../../model/object.js';
import { quantityOf } from '../../model/quantity.js';
import { REPLICAS } from '../ownership/apply-pitfalls.js';
import { fieldIdOf } from '../ownership/field-set.js';
import { withoutFields } from '../ownership/fields.js';
import { fieldsOf, isController, managedFieldsOf } from '../ownership/managers.js';
import { mergeManifest } from '../ownership/merge.js';
import { CRD } from './prerequisites.js';

interface Restoration {
  /** `undefined` if the object is to stay as it is. */
  readonly manifest: KubeObject | undefined;
  /** What is not rolled back, and why. It is shown after the object's name. */
  readonly note?: string;
}

const CLAIM = 'PersistentVolumeClaim';

/** Whether the live object must be read before this manifest can be restored. */
export function dependsOnLive(manifest: KubeObject): boolean {
  if (hookOf(manifest)) return isConfigMapOrSecret(manifest);
  return (
    valueAt(manifest, 'spec', 'replicas') !== undefined ||
    isKind(manifest, STATEFUL_SET) ||
    [CLAIM, CRD].includes(groupKindOf(manifest))
  );
}

/** An earlier manifest, without the parts that would lose something which exists now. */
export function safeToRestore(manifest: KubeObject, live: KubeObject | undefined): Restoration {
  if (runsToCompletion(manifest))
    return { manifest: undefined, note: 'is left as it is: a rollback runs no Job again' };
  if (!live) return { manifest };
  if (groupKindOf(manifest) === CLAIM) return withLiveSize(manifest, live);
  if (groupKindOf(manifest) !== CRD) return withLiveReplicaCount(manifest, live);
  const loss = lostFromCrd(manifest, live);
  return loss
    ? { manifest: undefined, note: `is left as it is: the earlier CRD lacks ${loss}, whose data would be lost` }
    : { manifest };
}

function withSpec(manifest: KubeObject, spec: Json): KubeObject {
  return mergeManifest(manifest as Json, { spec }, undefined) as KubeObject;
}

function withLiveReplicaCount(manifest: KubeObject, live: KubeObject): Restoration {
  const stored = valueAt(manifest, 'spec', 'replicas');
  const now = valueAt(live, 'spec', 'replicas');
  const withoutReplicas = withoutFields(manifest, new Set([fieldIdOf(REPLICAS)]));
  const startOf = (set: KubeObject): number => Number(valueAt(set, 'spec', 'ordinals', 'start') ?? 0);
  const deletesClaims = [manifest, live].some(
    (set) => valueAt(set, 'spec', 'persistentVolumeClaimRetentionPolicy', 'whenScaled') === 'Delete',
  );
  if (deletesClaims && (Number(stored) < Number(now) || startOf(manifest) !== startOf(live))) {
    const kept =
      startOf(manifest) === startOf(live)
        ? withoutReplicas
        : withSpec(withoutReplicas, { ordinals: { start: startOf(live) } });
    return { manifest: kept, note: `keeps its ${now} replicas, since scaling it down would delete their claims` };
  }
  // A count that an autoscaler or a person has set is more up to date than the old manifest's.
  const isScaled = managedFieldsOf(live).some(
    (entry) =>
      entry.operation === 'Update' &&
      fieldsOf(entry).has(fieldIdOf(REPLICAS)) &&
      (entry.subresource === 'scale' || isController(entry.manager ?? '')),
  );
  if (stored === undefined || stored === now || !isScaled) return { manifest };
  return { manifest: withoutReplicas, note: `keeps the ${now} replicas that it was scaled to` };
}

function withLiveSize(manifest: KubeObject, live: KubeObject): Restoration {
  const sizeOf = (claim: KubeObject): Json | undefined => valueAt(claim, 'spec', 'resources', 'requests', 'storage');
  const storage = sizeOf(live);
  if (!(quantityOf(storage) > quantityOf(sizeOf(manifest)))) return { manifest };
  return {
    manifest: withSpec(manifest, { resources: { requests: { storage } } }),
    note: `stays at ${storage}, since a claim cannot shrink`,
  };
}

/** A version or field that the live CRD has and the manifest lacks. The server drops fields that no schema names. */
function lostFromCrd(manifest: KubeObject, live: KubeObject): string | undefined {
  const versionsOf = (crd: KubeObject): readonly Json[] => {
    const versions = valueAt(crd, 'spec', 'versions');
    return Array.isArray(versions) ? versions : [];
  };
  if (versionsOf(manifest).length === 0) return undefined;
  for (const version of versionsOf(live)) {
    const name = valueAt(version, 'name');
    const earlier = versionsOf(manifest).find((each) => valueAt(each, 'name') === name);
    if (!earlier || (valueAt(version, 'served') && !valueAt(earlier, 'served'))) return `the version ${name}`;
    const field = lostField(
      valueAt(earlier, 'schema', 'openAPIV3Schema'),
      valueAt(version, 'schema', 'openAPIV3Schema'),
      '',
    );
    if (field) return `the field ${field.replace(/^\./, '')} of ${name}`;
  }
  return undefined;
}

function lostField(earlier: Json | undefined, present: Json | undefined, path: string): string | undefined {
  const keepsAny = (schema: Json | undefined): boolean =>
    valueAt(schema, 'x-kubernetes-preserve-unknown-fields') === true;
  if (keepsAny(present) && !keepsAny(earlier) && !keepsAny(valueAt(earlier, 'additionalProperties')))
    return `${path}.*`;
  const properties = valueAt(present, 'properties');
  const children = [
    ...Object.entries(isMap(properties) ? properties : {})
      // The server keeps these whatever the schema says.
      .filter(([name]) => path !== '' || !['apiVersion', 'kind', 'metadata'].includes(name))
      .map(
        ([name, now]) =>
          [`.${name}`, valueAt(earlier, 'properties', name) ?? valueAt(earlier, 'additionalProperties'), now] as const,
      ),
    ['[]', valueAt(earlier, 'items'), valueAt(present, 'items')] as const,
    ['.*', valueAt(earlier, 'additionalProperties'), valueAt(present, 'additionalProperties')] as const,
  ];
  for (const [step, before, now] of children) {
    if (!now || (!before && keepsAny(earlier))) continue;
    const lost = before ? lostField(before, now, path + step) : path + step;
    if (lost) return lost;
  }
  return undefined;
}
