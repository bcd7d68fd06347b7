import type { Cluster } from '../../cluster/cluster.js';
import { InputError, UnservedKindError } from '../../model/errors.js';
import { isRemovedAfterRunning, withoutSkippedHooks } from '../../model/hooks.js';
import { AUTOSCALER, CLAIM, CRON_JOB, INGRESS, SERVICE } from '../../model/kinds.js';
import type { Manifest } from '../../model/manifest.js';
import type { TypeRef } from '../../model/object.js';
import { refOf } from '../../model/object.js';
import { parseSelector } from '../../model/selector.js';
import type { Failure } from '../engine/source.js';
import type { Query, Target } from '../engine/target.js';
import { isRoute } from '../links/backends.js';
import { locateManifests, selectManifests } from './from-manifests.js';
import { parseResources, type Selection, WORKLOADS } from './selection.js';

export interface Resolved {
  readonly targets: readonly Target[];
  readonly queries: readonly Query[];
  readonly warnings?: readonly string[];
  /** For a release: the objects that a run in progress has yet to create. */
  readonly coming?: readonly Target[];
  /** For a release: how its last revision has ended. With `waits`, this first waits for a run in progress to end. */
  settled?(waits: boolean, signal: AbortSignal): Promise<Settled>;
}

export interface Settled {
  /** The objects that the run has created meanwhile. */
  readonly targets: readonly Target[];
  readonly failure?: Failure | undefined;
}

const LINKED_KINDS: readonly TypeRef[] = [SERVICE, INGRESS, AUTOSCALER, CLAIM, CRON_JOB];

/** With no object or type named: the namespace's workloads, the pods that belong to none, and what is linked to them. */
export async function resolveOverview(cluster: Cluster, selection: Selection, signal?: AbortSignal): Promise<Resolved> {
  if (selection.manifests || selection.release !== undefined || selection.resources?.length)
    return resolveSelection(cluster, selection, signal);
  const { queries } = await resolveSelection(
    cluster,
    { ...selection, resources: [[...WORKLOADS, 'pods'].join()] },
    signal,
  );
  const served = await cluster.discovery.all(signal).catch(() => []);
  const linked = [...LINKED_KINDS, ...served.filter(isRoute)].map(
    ({ apiVersion, kind }): Query => ({
      apiVersion,
      kind,
      namespace: selection.allNamespaces ? undefined : cluster.namespace,
      labels: selection.selector ?? '',
      isForTraffic: true,
    }),
  );
  return { targets: [], queries: [...queries.map((query) => ({ ...query, isOverview: true })), ...linked] };
}

export async function resolveSelection(
  cluster: Cluster,
  selection: Selection,
  signal?: AbortSignal,
): Promise<Resolved> {
  const { manifests, selector: labels = '' } = selection;
  // A bad selector is refused before any request.
  parseSelector(labels);
  const wanted = parseResources(selection);
  if (selection.release !== undefined)
    return (await import('./from-release.js')).resolveRelease(cluster, selection.release, signal);
  if (manifests) return resolveManifests(cluster, selectManifests(manifests, labels), signal);

  const found = await Promise.all(
    wanted.map(async ({ type, name }) =>
      (await cluster.discovery.ofName(type, signal)).map((resource) => ({ resource, name })),
    ),
  );
  const targets: Target[] = [];
  const queries: Query[] = [];
  for (const { resource, name } of found.flat()) {
    const { apiVersion, kind, namespaced } = resource;
    const scope = namespaced && !selection.allNamespaces ? { namespace: cluster.namespace } : {};
    if (name === undefined) queries.push({ apiVersion, kind, ...scope, labels });
    else targets.push({ ref: { apiVersion, kind, ...scope, name } });
  }
  return { targets, queries };
}

async function resolveManifests(
  cluster: Cluster,
  manifests: readonly Manifest[],
  signal: AbortSignal | undefined,
): Promise<Resolved> {
  if (manifests.length === 0) throw new InputError('the files hold no objects');
  const warnings: string[] = [];
  const active = withoutSkippedHooks(manifests, (message) => warnings.push(message));
  const { located, unserved } = await locateManifests(cluster, active, { signal });
  const [first] = unserved;
  if (first) throw new UnservedKindError(first.message, first.manifest.place);
  const targets = located.map(({ manifest: { object, place } }) => ({
    ref: refOf(object),
    source: place,
    ...(isRemovedAfterRunning(object) && { mayBeGone: true }),
  }));
  return { targets, queries: [], warnings };
}
