import { sleep } from '../../cluster/abort.js';
import type { Cluster } from '../../cluster/cluster.js';
import { parentNameOf, type ReleaseAddress, releaseAddressOf } from '../../deploy/ownership/address.js';
import { seemsHeld } from '../../deploy/record/lock.js';
import type { ReleaseRecord, RevisionEntry } from '../../deploy/record/record.js';
import { LEASES, RecordClient } from '../../deploy/record/resource.js';
import { defaultRollbackTarget, isGoodRevision, markInterrupted } from '../../deploy/record/revisions.js';
import { ReleaseStore, requireRecord } from '../../deploy/record/store.js';
import { hasStatus, InputError } from '../../model/errors.js';
import { type Hint, rollbackHint } from '../../model/hint.js';
import { keyOf } from '../../model/object.js';
import { API_VERSION } from '../../model/report.js';
import type { Failure } from '../engine/source.js';
import type { Target } from '../engine/target.js';
import type { Resolved, Settled } from './resolve.js';

const POLL_MS = 2000;

/** The objects of a release's present revision. */
export async function resolveRelease(
  cluster: Cluster,
  name: string,
  signal: AbortSignal | undefined,
): Promise<Resolved> {
  const address = releaseAddressOf(name, cluster.namespace);
  const store = new ReleaseStore(cluster.api, address);
  const first = await requireRecord(cluster, store, signal);
  const badOutcome = describeBadOutcome(first);
  if (targetsIn(first).length === 0)
    throw new InputError(`the release "${name}" has no objects${badOutcome ? `; ${badOutcome}` : ''}`);

  /** Without permission to read the Lease, a revision that says `running` is believed. */
  async function isInProgress({ revisions }: ReleaseRecord, until: AbortSignal | undefined): Promise<boolean> {
    if (revisions.at(-1)?.outcome !== 'running') return false;
    try {
      const lease = await new RecordClient(cluster.api, LEASES, address.namespace).get(parentNameOf(address), until);
      return seemsHeld(lease, cluster.api.now());
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      return true;
    }
  }

  const isRunning = await isInProgress(first, signal);
  const revision = first.revisions.at(-1)?.revision ?? 0;
  // A run that is in progress has yet to create the members that have no UID.
  const existing = { ...first, members: first.members.filter(({ uid }) => uid || !isRunning) };
  const known = new Set(existing.members.map(keyOf));
  const addedIn = (record: ReleaseRecord): readonly Target[] =>
    targetsIn(record).filter(({ ref }) => !known.has(keyOf(ref)));

  async function settled(waits: boolean, until: AbortSignal): Promise<Settled> {
    if (isRunning && !waits) return { targets: [] };
    let record = first;
    for (let inProgress = isRunning; inProgress; inProgress = await isInProgress(record, until)) {
      await sleep(POLL_MS, until);
      record = await requireRecord(cluster, store, until);
    }
    // The run may have ended between the read of the record and that of its lock.
    if (record.revisions.at(-1)?.outcome === 'running') record = await requireRecord(cluster, store, until);
    const revisions = markInterrupted(record.revisions);
    const awaited = revisions.filter((each) => each.revision <= revision);
    // An automatic rollback does not make a success of the revision that was awaited.
    const failure =
      failureOf({ ...record, revisions }, address) ??
      failureOf({ ...record, isInstalled: false, revisions: awaited }, address);
    return { targets: failure ? [] : addedIn(record), failure };
  }
  const warning = isRunning ? `revision ${revision} of the release had not ended when this began` : badOutcome;
  return {
    targets: targetsIn(existing),
    queries: [],
    warnings: warning ? [warning] : [],
    coming: addedIn(first),
    settled,
  };
}

function targetsIn(record: ReleaseRecord): readonly Target[] {
  return record.members
    .filter(({ standing }) => !standing)
    .map(({ apiVersion, kind, namespace, name, expires }) => ({
      ref: { apiVersion, kind, ...(namespace && { namespace }), name },
      ...(expires && { mayBeGone: true }),
    }));
}

function rollbackHintFor({ revisions, isInstalled }: ReleaseRecord, address: ReleaseAddress): Hint | undefined {
  const present = revisions.at(-1);
  const isNotReady = present !== undefined && present.outcome !== 'ready';
  return isNotReady && isInstalled && defaultRollbackTarget(revisions) ? rollbackHint(address) : undefined;
}

/** Each completes "revision N of the release". With any other outcome, a revision is bad only if it lacks its manifests. */
const BAD_OUTCOME_WORDS: Partial<Record<RevisionEntry['outcome'], string>> = {
  running: 'has not ended',
  failed: 'failed',
  timeout: 'timed out',
  error: 'ended with an error',
  interrupted: 'was interrupted',
};

function describeBadOutcome({ revisions }: ReleaseRecord): string | undefined {
  const present = revisions.at(-1);
  if (!present || isGoodRevision(present)) return undefined;
  return `revision ${present.revision} of the release ${BAD_OUTCOME_WORDS[present.outcome] ?? 'has no stored manifests'}${present.cause ? `: ${present.cause.message}` : ''}`;
}

/** A failed revision is a cause of its own, since after a failed hook the objects may be ready but still the old ones. */
function failureOf(record: ReleaseRecord, address: ReleaseAddress): Failure | undefined {
  const message = describeBadOutcome(record);
  if (!message) return undefined;
  const hint = rollbackHintFor(record, address);
  const advice = `Fix the cause and apply again${hint ? ', or go back' : ''}`;
  return {
    object: { apiVersion: API_VERSION, kind: 'Release', ...address },
    cause: { reason: 'ReleaseFailed', severity: 'fatal', message, advice, hint },
  };
}
