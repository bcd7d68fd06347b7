import { sleep } from '../../cluster/abort.js';
import type { Cluster } from '../../cluster/cluster.js';
import { type Address, addressOf, parentNameOf } from '../../deploy/ownership/address.js';
import { seemsHeld } from '../../deploy/record/lock.js';
import type { ReleaseRecord } from '../../deploy/record/record.js';
import { LEASES, OwnResource } from '../../deploy/record/resource.js';
import { isGood, wayBackIn, withoutRunning } from '../../deploy/record/revisions.js';
import { ReleaseStore, requireRecord } from '../../deploy/record/store.js';
import { hasStatus, InputError } from '../../model/errors.js';
import { type Hint, rollbackHint } from '../../model/hint.js';
import { API_VERSION } from '../../model/report.js';
import type { Failure } from '../engine/source.js';
import type { Resolved } from './resolve.js';

const POLL_MS = 2000;

/** The objects of a release's present revision. */
export async function resolveRelease(
  cluster: Cluster,
  name: string,
  signal: AbortSignal | undefined,
): Promise<Resolved> {
  const address = addressOf(name, cluster.namespace);
  const store = new ReleaseStore(cluster.api, address);
  const first = await requireRecord(cluster, store, signal);
  const wayBack = wayBackOf(first, address);
  const targets = first.members
    .filter(({ standing }) => !standing)
    .map(({ apiVersion, kind, namespace, name, expires }) => ({
      ref: { apiVersion, kind, ...(namespace && { namespace }), name },
      wayBack,
      ...(expires && { mayBeGone: true }),
    }));
  const ending = badEndingOf(first);
  if (targets.length === 0) throw new InputError(`the release "${name}" has no objects${ending ? `; ${ending}` : ''}`);

  async function isAtWork({ revisions }: ReleaseRecord, until: AbortSignal): Promise<boolean | undefined> {
    if (revisions.at(-1)?.outcome !== 'running') return false;
    try {
      const lease = await new OwnResource(cluster.api, LEASES, address.namespace).get(parentNameOf(address), until);
      return seemsHeld(lease, cluster.api.now());
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      return true;
    }
  }

  async function failure(waits: boolean, until: AbortSignal): Promise<Failure | undefined> {
    let record = first;
    while (await isAtWork(record, until)) {
      if (!waits) return undefined;
      await sleep(POLL_MS, until);
      record = await requireRecord(cluster, store, until);
    }
    // The run may have ended between the read of the record and that of its lock.
    if (record.revisions.at(-1)?.outcome === 'running') record = await requireRecord(cluster, store, until);
    return failureOf({ ...record, revisions: withoutRunning(record.revisions) }, address);
  }
  return { targets, queries: [], warnings: ending ? [ending] : [], failure };
}

function wayBackOf({ revisions, isInstalled }: ReleaseRecord, address: Address): Hint | undefined {
  const present = revisions.at(-1);
  const isInDoubt = present !== undefined && present.outcome !== 'ready';
  return isInDoubt && isInstalled && wayBackIn(revisions) ? rollbackHint(address) : undefined;
}

function badEndingOf({ revisions }: ReleaseRecord): string | undefined {
  const present = revisions.at(-1);
  if (!present || isGood(present)) return undefined;
  return `revision ${present.revision} of the release is "${present.outcome}"${present.cause ? `: ${present.cause.message}` : ''}`;
}

/** Its objects may all be ready and yet be those of the revision before, as after a failed hook. */
function failureOf(record: ReleaseRecord, address: Address): Failure | undefined {
  const message = badEndingOf(record);
  if (!message) return undefined;
  const hint = wayBackOf(record, address);
  const advice = `Fix the cause and apply again${hint ? ', or go back' : ''}`;
  return {
    object: { apiVersion: API_VERSION, kind: 'Release', ...address },
    cause: { reason: 'ReleaseFailed', severity: 'fatal', message, advice, hint },
  };
}
