import { ApiError, hasStatus, InputError, unlessStatus } from '../../model/errors.js';
import { hookOf } from '../../model/hooks.js';
import type { Manifest } from '../../model/manifest.js';
import { readMembership } from '../../model/membership.js';
import { type KubeObject, keyOf, type ObjectRef, refOf } from '../../model/object.js';
import { type ReleaseAddress, releaseAddressOf } from '../ownership/address.js';
import { isSameRelease, releaseNamespaceFor } from '../plan/prune-guard.js';
import type { Lock } from '../record/lock.js';
import { asFoundOf } from '../record/member.js';
import { NO_RECORD, type ReleaseRecord, type RevisionEntry } from '../record/record.js';
import { RecordClient, SECRETS } from '../record/resource.js';
import { markInterrupted } from '../record/revisions.js';
import { ID_LABEL, ReleaseStore, requireRecord, TOOLING_ANNOTATION } from '../record/store.js';
import type { DeployContext } from './access.js';
import { readObjects } from './read.js';

/** A release's record, and the manifests of one of its revisions. */
export interface StoredRelease {
  readonly address: ReleaseAddress;
  /** The record. A revision whose Secrets turned out to be missing has no `content`. */
  readonly record: ReleaseRecord;
  /** The revision that was asked for or, if its Secrets are missing, the next best. */
  readonly revision?: RevisionEntry;
  readonly manifests?: readonly KubeObject[];
  /** The Secrets of the revision that was asked for are missing. */
  readonly isFallback: boolean;
}

/**
 * Finds the namespace in which a set's release is stored, or will be. Without `-n` that is the main namespace of its
 * objects, so that two overlays with one release name are two releases. A release that is already stored elsewhere is
 * found through its record or its objects' marks.
 */
export async function locateRelease(
  name: string,
  manifests: readonly Manifest[],
  run: DeployContext,
): Promise<ReleaseAddress> {
  const { cluster, options } = run;
  const fallback = releaseAddressOf(name, cluster.namespace);
  const isElsewhere = ({ object: { metadata } }: Manifest): boolean =>
    (metadata.namespace || cluster.namespace) !== cluster.namespace;
  if (cluster.namespaceIsExplicit || !manifests.some(isElsewhere)) return fallback;

  const refs: ObjectRef[] = [];
  for (const { object } of manifests.filter(({ object }) => !hookOf(object))) {
    const isNamespaced =
      (await cluster.discovery.ofType(object, options.signal))?.namespaced ?? Boolean(object.metadata.namespace);
    if (isNamespaced) refs.push({ namespace: cluster.namespace, ...refOf(object) });
  }
  const home = releaseAddressOf(name, releaseNamespaceFor(refs, cluster.namespace));
  const recordAt = (address: ReleaseAddress): Promise<ReleaseRecord | undefined> =>
    new ReleaseStore(cluster.api, address, options.hintFlags).read(options.signal).catch(unlessStatus(403));
  if (await recordAt(home)) return home;
  const earlier = await recordAt(fallback);
  if (earlier && isSameRelease(earlier.members, refs, home.namespace)) return fallback;
  const titles = (await readObjects(refs, run)).flatMap(
    (read) => (read.is === 'present' && readMembership(read.live).title) || [],
  );
  for (const title of new Set(titles)) {
    const [namespace = '', marked] = title.split('/');
    if (marked === name && (await recordAt({ name, namespace }))) return { name, namespace };
  }
  return home;
}

/** Reads the record, and the manifests of the revision that `choose` picks. */
export async function readRelease(
  store: ReleaseStore,
  { mustExist, adopts }: { readonly mustExist: boolean; readonly adopts: boolean | undefined },
  choose: (revisions: readonly RevisionEntry[]) => RevisionEntry | undefined,
  run: DeployContext,
  killedHolder?: string,
): Promise<StoredRelease> {
  const { address } = store;
  const { signal } = run.options;
  const stored = mustExist ? await requireRecord(run.cluster, store, signal) : await store.read(signal);
  if (!stored && !adopts) await refuseOtherApplySet(address, run);
  let record = stored
    ? { ...stored, revisions: markInterrupted(stored.revisions, killedHolder?.includes(stored.writer)) }
    : NO_RECORD;
  for (const member of record.members) run.masker.learn(asFoundOf(member));
  let isFallback = false;
  for (let revision = choose(record.revisions); revision; revision = choose(record.revisions)) {
    const manifests = await store.manifestsOf(revision, signal);
    for (const object of manifests ?? []) run.masker.learn(object);
    if (manifests) return { address, record, revision, manifests, isFallback };
    run.warn(`the Secrets of revision ${revision.revision} are missing, so a rollback cannot go back to it`);
    const { id } = revision.content ?? {};
    record = {
      ...record,
      revisions: record.revisions.map((each) => (each.content?.id === id ? { ...each, content: undefined } : each)),
    };
    isFallback = true;
  }
  return { address, record, isFallback };
}

/**
 * Throws if an ApplySet has the release's name, since `kubectl apply --applyset=NAME` would go on pruning its objects.
 */
async function refuseOtherApplySet(
  { name, namespace }: ReleaseAddress,
  { cluster, options }: DeployContext,
): Promise<void> {
  const secret = await new RecordClient(cluster.api, SECRETS, namespace)
    .get(name, options.signal)
    .catch(unlessStatus(403));
  if (!secret?.metadata.labels?.[ID_LABEL]) return;
  const tool = secret.metadata.annotations?.[TOOLING_ANNOTATION]?.split('/')[0] ?? 'another tool';
  throw new InputError(
    `"${name}" is already the name of an ApplySet that belongs to ${tool} (secret/${name}). Choose another name, or pass --adopt to take over its objects.`,
  );
}

/** Dry-runs the writes of the record and the lock. Resolves to whether their namespace exists. */
export async function dryRunRecordWrites(
  store: ReleaseStore,
  lock: Lock,
  signal: AbortSignal | undefined,
): Promise<boolean> {
  if (lock.isTaken) return true;
  const results = await Promise.allSettled([store.tryWrites(signal), lock.tryWrites(signal)]);
  const errors: unknown[] = results.flatMap((result) => (result.status === 'rejected' ? [result.reason] : []));
  const error = errors.find((each) => !hasStatus(each, 404));
  if (error instanceof ApiError)
    throw new ApiError(
      error.status,
      `the release's record and lock cannot be written, so nothing was changed: ${error.message}`,
    );
  if (error) throw error;
  return errors.length === 0;
}

/**
 * The existing objects among these, by key. One that cannot be read is left out, and its check reports the error later.
 */
export async function readLive(
  refs: readonly ObjectRef[],
  run: DeployContext,
): Promise<ReadonlyMap<string, KubeObject>> {
  const reads = await readObjects(refs, run);
  return new Map(
    refs.flatMap((ref, index) => {
      const read = reads[index];
      return read?.is === 'present' ? [[keyOf(ref), read.live] as const] : [];
    }),
  );
}
