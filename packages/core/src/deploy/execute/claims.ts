import { hasObserved } from '../../await/readiness/verdict.js';
import { pollUntil } from '../../cluster/abort.js';
import type { Resource } from '../../cluster/cluster.js';
import { listAll } from '../../cluster/list.js';
import { hasStatus } from '../../model/errors.js';
import { isKind, STATEFUL_SET, type StatefulSet } from '../../model/kinds.js';
import { type KubeObject, keyOfObject } from '../../model/object.js';
import type { DeleteDecision } from '../plan/may-delete.js';
import { removeOwnerPatch } from '../plan/recreation.js';
import { stepIdOf } from '../plan/steps.js';
import { accessTo } from '../survey/access.js';
import { CLAIMS } from '../survey/check.js';
import { withJournal } from './cancellation.js';
import type { Execution } from './execute.js';

/**
 * Makes sure that a StatefulSet's claims survive its deletion. Nothing here deletes, so it is safe to kill the run at
 * any point.
 */
export async function protectClaims(
  resource: Resource,
  live: KubeObject,
  { claimsToKeep }: DeleteDecision,
  execution: Execution,
): Promise<void> {
  if (!isKind(live, STATEFUL_SET)) return;
  const deletesClaims = live.spec?.persistentVolumeClaimRetentionPolicy?.whenDeleted === 'Delete';
  const claims = deletesClaims ? await retainClaims(resource, live, execution) : claimsToKeep;
  for (const claim of claims) await removeOwner(claim, live, execution);
}

/**
 * Sets the retention policy to Retain, and returns the claims that the StatefulSet still owns. It first waits until the
 * controller has seen the policy, since until then the controller would put the owner references back.
 */
async function retainClaims(
  resource: Resource,
  live: StatefulSet,
  { run, journal, cancellation }: Execution,
): Promise<readonly KubeObject[]> {
  const id = stepIdOf('retainClaims', keyOfObject(live));
  const { api, endpoint, adoption, signal } = accessTo(resource, live, withJournal(run, journal, id, cancellation));
  const { uid, namespace } = live.metadata;
  const operations = [
    { op: 'test', path: '/metadata/uid', value: uid },
    { op: 'replace', path: '/spec/persistentVolumeClaimRetentionPolicy/whenDeleted', value: 'Retain' },
  ];
  journal.note(id, { before: live, after: await endpoint.patch(operations, adoption), state: 'done' });
  await pollUntil(async () => {
    const set = (await endpoint.get()) as StatefulSet | undefined;
    return !set || Boolean(set.metadata.deletionTimestamp) || hasObserved(set.status, set.metadata);
  }, signal);
  const filter = (claim: KubeObject): boolean => isOwnedBy(claim, live);
  return (await listAll(api, { resource: CLAIMS, namespace, metadataOnly: true }, { signal, filter })).objects;
}

/**
 * Removes the owner reference from a claim. The controller does that only for the claims of existing pods, and not for
 * those that a scale-down left behind.
 */
async function removeOwner(
  claim: KubeObject,
  owner: KubeObject,
  { run, journal, cancellation }: Execution,
): Promise<void> {
  const id = stepIdOf('disown', keyOfObject(claim));
  const { endpoint, adoption } = accessTo(CLAIMS, claim, withJournal(run, journal, id, cancellation));
  try {
    journal.note(id, {
      before: claim,
      after: await endpoint.patch(removeOwnerPatch(claim, owner), adoption),
      state: 'done',
    });
  } catch (error) {
    if (!hasStatus(error, 404, 422) || isOwnedBy(await endpoint.get(), owner)) throw error;
  }
}

function isOwnedBy(claim: KubeObject | undefined, owner: KubeObject): boolean {
  return claim?.metadata.ownerReferences?.some(({ uid }) => uid === owner.metadata.uid) ?? false;
}
