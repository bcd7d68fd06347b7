import { locateManifests } from '../../await/targets/from-manifests.js';
import type { Cluster, Resource } from '../../cluster/cluster.js';
import { resourcesDefinedBy } from '../../cluster/defined-resources.js';
import { getOne } from '../../cluster/list.js';
import { readSchema } from '../../cluster/schema.js';
import { type KindSchema, schemaInDefinition } from '../../model/crd-schema.js';
import { type Hook, type HookEvent, hookOf } from '../../model/hooks.js';
import type { Json } from '../../model/json.js';
import type { Manifest } from '../../model/manifest.js';
import { PART_OF_LABEL, readMembership, withMembership } from '../../model/membership.js';
import {
  groupKindOf,
  groupOf,
  isBuiltIn,
  type KubeObject,
  keyOf,
  keyOfObject,
  labelOf,
  type ObjectRef,
  refOf,
} from '../../model/object.js';
import type { Problem } from '../../model/report.js';
import { cleanManifest, hasNulls } from '../ownership/desired.js';
import type { RestartMarks } from '../ownership/restart-marks.js';
import { hookInUninstall, possibleKeysOfAll } from '../plan/hooks.js';
import { DEPENDS_ON, inNamespaceOf, type WriteOrder, writeOrderOf } from '../plan/order.js';
import type { DesiredState, ScheduledManifest } from '../plan/plan.js';
import { CRD, definedKind } from '../plan/prerequisites.js';
import { problem, problemsOfRefusal } from '../plan/problems.js';
import { recreateAnnotationError } from '../plan/recreation.js';
import { withOneObjectPerName } from '../plan/variants.js';
import { sharedOwnershipOf } from '../record/member.js';
import type { DeployContext } from './access.js';

/** An object of the set, once its resource, its namespace and its place in the order are known. */
export interface SetObject extends WriteOrder {
  readonly key: string;
  readonly manifest: Manifest;
  /** The manifest in the form in which it is applied, with the release's marks. */
  readonly desired: KubeObject;
  readonly resource: Resource;
  readonly hook: Hook | undefined;
  /** The hook events at which the object is written. Empty for an ordinary object. */
  readonly events: readonly HookEvent[];
  /** The other contents that are written under this name, at other events. A hook's `events` include theirs. */
  readonly variants?: readonly SetObject[] | undefined;
  /** For an object that the release shares with others: their values that the release has overwritten. */
  readonly taken?: KubeObject | undefined;
  /** The restart annotation to write, if it differs from the live object's. */
  readonly restartMarks?: RestartMarks;
  /** The keys of the changed ConfigMaps and Secrets for which the workload's pods are restarted. */
  readonly restartsFor?: readonly string[];
  /** Values that the pods read will change, and Reloader is expected to restart the pods. */
  readonly awaitsReloader?: boolean;
}

/** Resolves the set's kinds, namespaces, order and gates. It does not read the set's own objects. */
export async function resolveSet(
  { manifests, scope, unwritten, membership, release }: DesiredState,
  run: DeployContext,
): Promise<{ readonly objects: readonly SetObject[]; readonly problems: readonly Problem[] }> {
  const { cluster, masker, warn } = run;
  const { signal } = run.options;
  const crds = manifests.flatMap(({ object }) => (groupKindOf(object) === CRD ? object : []));
  const definitions = new Map(crds.map((crd) => [definedKind(crd), crd]));
  const upcoming = crds.flatMap(resourcesDefinedBy);
  const { located, unserved } = await locateManifests({ ...cluster, ...scope }, manifests, { upcoming, signal });
  const problems = unserved.map(({ manifest, message }) => problem(manifest, 'UnknownKind', message));
  const positions = writeOrderOf(
    located.map(({ manifest }) => manifest),
    possibleKeysOfAll(unwritten, scope.namespace),
  );
  const schemas = new Map<string, KindSchema | undefined>();
  async function schemaOf(object: KubeObject): Promise<Json | undefined> {
    const definition = definitions.get(groupKindOf(object));
    if (definition) return schemaInDefinition(definition, object.apiVersion)?.root;
    const type = `${object.apiVersion} ${object.kind}`;
    if (!schemas.has(type)) schemas.set(type, await readSchema(cluster, object, signal));
    const schema = schemas.get(type);
    if (!schema) warn(`the schema of ${groupKindOf(object)} cannot be read, so its null values are left out`);
    return schema?.root;
  }

  const members = new Map(release?.record.members.map((member) => [keyOf(member), member]));
  const objects: SetObject[] = [];
  for (const { manifest, resource } of located) {
    const { object, events } = manifest as ScheduledManifest;
    const key = keyOfObject(object);
    const fault = recreateAnnotationError(object);
    if (fault) problems.push(problem(manifest, 'InvalidInput', fault));
    const gates = await findGates(manifest, positions, run, problems);
    const schema = !isBuiltIn(object) && hasNulls(object) ? await schemaOf(object) : undefined;
    const { id = membership?.id } = readMembership(object);
    if (membership && id !== membership.id)
      problems.push(
        problem(
          manifest,
          'InvalidInput',
          `it has the label ${PART_OF_LABEL}, which the release sets itself. Remove it`,
        ),
      );
    const hook = release?.action === 'uninstall' ? hookInUninstall(object, members.get(key)) : hookOf(object);
    try {
      const plain = cleanManifest(object, resource.hasStatusSubresource, schema);
      const desired = membership && !manifest.isUnowned ? withMembership(plain, membership, hook !== undefined) : plain;
      const taken = sharedOwnershipOf(members.get(key)?.ownership)?.taken;
      objects.push({
        ...(positions.get(key) as WriteOrder),
        gates,
        key,
        manifest,
        resource,
        desired,
        hook,
        events,
        taken,
      });
    } catch (error) {
      problems.push(...problemsOfRefusal(manifest, error, masker));
    }
  }
  return { objects: withOneObjectPerName(objects, membership, warn), problems };
}

/** Finds an object's gates in the set, or else in the cluster. A gate that is in neither is added to `problems`. */
async function findGates(
  manifest: Manifest,
  positions: ReadonlyMap<string, WriteOrder>,
  { cluster, options, warn }: DeployContext,
  problems: Problem[],
): Promise<readonly ObjectRef[]> {
  const { object } = manifest;
  const key = keyOfObject(object);
  const named = positions.get(key)?.gates ?? [];
  const gates: ObjectRef[] = [];
  for (const gate of named) {
    const isInSet = positions.has(keyOf(gate));
    const what = `${labelOf(gate)}${gate.namespace ? ` in namespace "${gate.namespace}"` : ''}`;
    // A gate that the set also has in the object's own namespace suggests a manifest that was written for another
    // namespace.
    const localKey = keyOf(inNamespaceOf(object, gate));
    if (!isInSet && localKey !== key && positions.has(localKey) && !named.some((each) => keyOf(each) === localKey)) {
      warn(
        `${labelOf(refOf(object))} waits for ${what}, though this set has its own in "${object.metadata.namespace}". To wait for that one, write ${groupOf(gate.apiVersion)}/${gate.kind}/${gate.name} in ${DEPENDS_ON}`,
      );
    }
    const found = isInSet ? gate : await inCluster(cluster, object, gate, options.signal);
    if (found) gates.push(found);
    else
      problems.push(
        problem(
          manifest,
          'InvalidInput',
          `${DEPENDS_ON} names ${what}, which is neither in this set nor in the cluster. Create it first, or correct the annotation`,
        ),
      );
  }
  return gates;
}

async function inCluster(
  { api, discovery }: Cluster,
  dependent: KubeObject,
  named: ObjectRef,
  signal: AbortSignal | undefined,
): Promise<ObjectRef | undefined> {
  const resource = (await discovery.all(signal)).find((each) => groupKindOf(each) === groupKindOf(named));
  const gate = resource?.namespaced && !named.namespace ? inNamespaceOf(dependent, named) : named;
  if (!resource || resource.namespaced !== (gate.namespace !== undefined)) return undefined;
  const { objects } = await getOne(api, { ...gate, resource, metadataOnly: true }, { signal });
  return objects.length > 0 ? { ...gate, apiVersion: resource.apiVersion } : undefined;
}
