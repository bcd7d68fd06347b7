import type { Cluster } from '../../cluster/cluster.js';
import { addressOf } from '../../deploy/ownership/address.js';
import { isGood, wayBackIn } from '../../deploy/record/revisions.js';
import { ReleaseStore, requireRecord } from '../../deploy/record/store.js';
import { InputError } from '../../model/errors.js';
import { rollbackHint } from '../../model/hint.js';
import type { Resolved } from './resolve.js';

/** The objects of a release's present revision. */
export async function resolveRelease(
  cluster: Cluster,
  name: string,
  signal: AbortSignal | undefined,
): Promise<Resolved> {
  const address = addressOf(name, cluster.namespace);
  const { members, revisions, isInstalled } = await requireRecord(
    cluster,
    new ReleaseStore(cluster.api, address),
    signal,
  );
  const present = revisions.at(-1);
  const isInDoubt = present !== undefined && present.outcome !== 'ready';
  const wayBack = isInDoubt && isInstalled && wayBackIn(revisions) ? rollbackHint(address) : undefined;
  const targets = members
    .filter(({ standing }) => !standing)
    .map(({ apiVersion, kind, namespace, name, expires }) => ({
      ref: { apiVersion, kind, ...(namespace && { namespace }), name },
      wayBack,
      ...(expires && { mayBeGone: true }),
    }));
  const ending =
    present && !isGood(present)
      ? `revision ${present.revision} of the release is "${present.outcome}"${present.cause ? `: ${present.cause.message}` : ''}`
      : undefined;
  if (targets.length === 0) throw new InputError(`the release "${name}" has no objects${ending ? `; ${ending}` : ''}`);
  return { targets, queries: [], warnings: ending ? [ending] : [] };
}
