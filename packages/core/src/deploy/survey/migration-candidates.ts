import pLimit from 'p-limit';
import { notFound, nothingMatches } from '../../await/engine/not-found.js';
import type { Query } from '../../await/engine/target.js';
import { resolveSelection } from '../../await/targets/resolve.js';
import type { Selection } from '../../await/targets/selection.js';
import type { Cluster, Resource } from '../../cluster/cluster.js';
import { getOne, listAll } from '../../cluster/list.js';
import { ApiError, hasStatus, InputError } from '../../model/errors.js';
import { controllerOf } from '../../model/kinds.js';
import type { KubeObject, TypeRef } from '../../model/object.js';
import { parseSelector } from '../../model/selector.js';
import { isControlPlane, managedFieldsOf } from '../ownership/managers.js';

export interface MigrationCandidate {
  readonly resource: Resource;
  readonly live: KubeObject;
}

interface Search {
  readonly concurrency: number;
  readonly signal: AbortSignal | undefined;
  readonly warn: (message: string) => void;
}

/** Reads the objects that `migrate` should look at. If no type is named, every namespaced kind is listed. */
export async function migrationCandidatesFor(
  cluster: Cluster,
  selection: Selection,
  { concurrency, signal, warn }: Search,
): Promise<readonly MigrationCandidate[]> {
  const limit = pLimit(concurrency);
  const { resources = [], manifests, selector: labels = '', all, allNamespaces } = selection;
  if (resources.length === 0 && !manifests && (all || labels || allNamespaces)) {
    parseSelector(labels);
    const namespace = allNamespaces ? undefined : cluster.namespace;
    const kinds = (await cluster.discovery.all(signal)).filter(
      ({ kind, namespaced, verbs }) =>
        namespaced && kind !== 'Event' && verbs.includes('list') && verbs.includes('patch'),
    );
    const unread: string[] = [];
    const lists = await limit.map(kinds, (resource) =>
      listAll(cluster.api, { resource, namespace, labels }, { signal }).then(
        ({ objects }) => objects.filter(isUserManaged).map((live) => ({ resource, live })),
        (error: unknown) => {
          if (!(error instanceof ApiError) || hasStatus(error, 401)) throw error;
          unread.push(resource.plural);
          return [];
        },
      ),
    );
    if (unread.length > 0)
      warn(`these kinds could not be listed, so their objects are not migrated: ${unread.sort().join(', ')}`);
    return nonEmpty(lists.flat(), [{ apiVersion: '', kind: 'object', namespace, labels }]);
  }

  const { targets, queries, warnings = [] } = await resolveSelection(cluster, selection, signal);
  for (const message of warnings) warn(message);
  const read = async (
    type: TypeRef & Partial<Pick<Query, 'namespace' | 'labels'>> & { name?: string },
  ): Promise<readonly MigrationCandidate[]> => {
    const resource = await cluster.discovery.ofType(type, signal);
    if (!resource) throw new InputError(await cluster.discovery.explainUnserved(type, signal));
    const { objects } = await (type.name === undefined ? listAll : getOne)(
      cluster.api,
      { ...type, resource },
      { signal },
    );
    return objects.map((live) => ({ resource, live }));
  };
  const named = await limit.map(targets, ({ ref }) => read(ref));
  const missing = targets.filter(({ mayBeGone }, index) => named[index]?.length === 0 && !mayBeGone);
  if (missing.length > 0) throw new InputError(notFound(missing.map(({ ref }) => ref)));
  const found = [...named, ...(await limit.map(queries, read))].flat();
  return manifests ? found : nonEmpty(found, queries);
}

function nonEmpty(candidates: readonly MigrationCandidate[], queries: readonly Query[]): readonly MigrationCandidate[] {
  if (candidates.length === 0) throw new InputError(nothingMatches(queries));
  return candidates;
}

/**
 * Whether a person or a deploy tool created the object. A controller's object is skipped, even if it carries a copy of
 * its owner's last-applied annotation.
 */
function isUserManaged(live: KubeObject): boolean {
  const entries = managedFieldsOf(live);
  return !controllerOf(live) && (entries.length === 0 || !entries.every(({ manager }) => isControlPlane(manager)));
}
