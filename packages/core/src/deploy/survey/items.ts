import { locateManifests } from '../../await/targets/from-manifests.js';
import type { Cluster, Resource } from '../../cluster/cluster.js';
import { resourcesDefinedBy } from '../../cluster/defined-resources.js';
import { readSchema } from '../../cluster/schema.js';
import type { Masker } from '../../mask/masker.js';
import { eventsAt, type Hook, type HookEvent, hookOf, withoutIdleHooks } from '../../model/hooks.js';
import type { Json } from '../../model/json.js';
import type { Manifest } from '../../model/manifest.js';
import { type Membership, marksOf, PART_OF, withMarks } from '../../model/membership.js';
import { groupKindOf, isBuiltIn, type KubeObject, keyOf, refOf } from '../../model/object.js';
import type { Problem } from '../../model/report.js';
import { type KindSchema, schemaInDefinition } from '../../model/schema.js';
import { desiredFrom } from '../ownership/desired.js';
import { hasNulls } from '../ownership/nulls.js';
import { type Position, positionsOf } from '../plan/order.js';
import { CRD, definedKind } from '../plan/prerequisites.js';
import { problem, problemsFrom } from '../plan/problems.js';
import { recreateFault } from '../plan/recreation.js';
import { findGates } from './dependencies.js';
import type { Scheme } from './scheme.js';

/** A manifest that is ready to be checked. */
export interface Item extends Position {
  readonly key: string;
  readonly manifest: Manifest;
  readonly desired: KubeObject;
  readonly resource: Resource;
  readonly hook: Hook | undefined;
  /** When it runs, if it is a hook. */
  readonly events: readonly HookEvent[];
  readonly membership: Membership | undefined;
  readonly adopts: boolean;
}

export interface Items {
  readonly items: readonly Item[];
  readonly problems: readonly Problem[];
}

interface Reporting {
  readonly warn: (message: string) => void;
  readonly masker: Masker;
  readonly signal: AbortSignal | undefined;
}

/** Resolves types, namespaces and order: all that can be known without reading the objects. */
export async function itemsFrom(
  cluster: Cluster,
  all: readonly Manifest[],
  { occasions, membership, adopts = false, leftOut }: Scheme,
  { warn, masker, signal }: Reporting,
): Promise<Items> {
  const crds = withoutIdleHooks(all, undefined, occasions).flatMap(({ object }) =>
    groupKindOf(object) === CRD ? object : [],
  );
  const definitions = new Map(crds.map((crd) => [definedKind(crd), crd]));
  const upcoming = crds.flatMap(resourcesDefinedBy);
  const { located, unserved } = await locateManifests(cluster, all, { upcoming, occasions, warn, signal });
  const problems = unserved.map(({ manifest, message }) => problem(manifest, 'UnknownKind', message));
  const positions = positionsOf(
    located.map(({ manifest }) => manifest),
    leftOut,
  );
  const typeOf = ({ apiVersion, kind }: KubeObject): string => `${apiVersion} ${kind}`;
  const schemas = new Map<string, KindSchema | undefined>();
  async function schemaOf(object: KubeObject): Promise<Json | undefined> {
    const definition = definitions.get(groupKindOf(object));
    if (definition) return schemaInDefinition(definition, object.apiVersion)?.root;
    if (!schemas.has(typeOf(object))) schemas.set(typeOf(object), await readSchema(cluster, object, signal));
    const schema = schemas.get(typeOf(object));
    if (!schema) warn(`the schema of ${groupKindOf(object)} cannot be read, so its null values are left out`);
    return schema?.root;
  }

  const items: Item[] = [];
  for (const { manifest, resource } of located) {
    const { object } = manifest;
    const key = keyOf(refOf(object));
    const position = positions.get(key) as Position;
    const fault = recreateFault(object);
    if (fault) problems.push(problem(manifest, 'InvalidInput', fault));
    const { gates, problems: unfound } = await findGates(cluster, manifest, positions, warn, signal);
    problems.push(...unfound);
    const schema = !isBuiltIn(object) && hasNulls(object) ? await schemaOf(object) : undefined;
    const { id = membership?.id } = marksOf(object);
    if (membership && id !== membership.id)
      problems.push(
        problem(manifest, 'InvalidInput', `it has the label ${PART_OF}, which the release sets itself. Remove it`),
      );
    const hook = hookOf(object);
    try {
      const desired = desiredFrom(object, resource.hasStatusSubresource, schema);
      items.push({
        ...position,
        gates,
        key,
        manifest,
        resource,
        desired: membership ? withMarks(desired, membership, hook !== undefined) : desired,
        hook,
        events: hook ? eventsAt(hook, occasions) : [],
        membership,
        adopts,
      });
    } catch (error) {
      problems.push(...problemsFrom(manifest, error, masker));
    }
  }
  return { items, problems };
}
