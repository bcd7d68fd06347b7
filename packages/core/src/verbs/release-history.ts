import * as v from 'valibot';
import type { Api, Cluster } from '../cluster/cluster.js';
import { parentNameOf, RECORD_LABEL, type ReleaseAddress, releaseAddressOf } from '../deploy/ownership/address.js';
import { holderOf, seemsHeld } from '../deploy/record/lock.js';
import type { ReleaseRecord, ReleaseRevision } from '../deploy/record/record.js';
import { LEASES, RecordClient, SECRETS } from '../deploy/record/resource.js';
import { markInterrupted } from '../deploy/record/revisions.js';
import { ID_LABEL, ReleaseStore, requireRecord } from '../deploy/record/store.js';
import { Masker } from '../mask/masker.js';
import { ApiError, hasStatus, InputError } from '../model/errors.js';
import type { JsonMap } from '../model/json.js';
import type { KubeObject } from '../model/object.js';
import { API_VERSION, type Report } from '../model/report.js';
import {
  type Infer,
  optionalBoolean,
  optionalNumber,
  optionalSignal,
  optionalString,
  optionalStrings,
  validateOptions,
} from '../model/validation.js';

export interface ReleaseHistory {
  readonly name: string;
  readonly namespace: string;
  /** The oldest comes first. */
  readonly revisions: readonly ReleaseRevision[];
  /** The run that holds the release's lock. */
  readonly lockedBy?: string;
  /** The manifests of the revision that was asked for, with Secrets' values hidden. */
  readonly manifests?: readonly KubeObject[];
}

export interface HistoryReport
  extends Pick<Report, 'apiVersion' | 'kind' | 'durationMs' | 'error' | 'problems' | 'warnings'> {
  readonly command: 'history';
  /** `error` if a record could not be read. The others are still listed. */
  readonly outcome: 'ready' | 'error';
  readonly releases: readonly ReleaseHistory[];
}

const HistoryOptionsSchema = v.strictObject({
  /** Default: every release in the cluster's namespace. */
  name: optionalString,
  /** Only this revision of the named release, with its manifests. */
  revision: optionalNumber,
  /** The releases of every namespace. */
  allNamespaces: optionalBoolean,
  hintFlags: optionalStrings,
  signal: optionalSignal,
});

export interface HistoryOptions extends Infer<typeof HistoryOptionsSchema> {}

/** Lists revisions. It only reads, and opens only the manifests that are asked for. */
export async function releaseHistory(cluster: Cluster, options: HistoryOptions = {}): Promise<HistoryReport> {
  validateOptions('releaseHistory', HistoryOptionsSchema, options);
  const { name, revision, allNamespaces, hintFlags, signal } = options;
  if (revision !== undefined && (name === undefined || allNamespaces)) {
    const why = name === undefined ? 'it needs a name' : 'it cannot be combined with -A';
    throw new InputError(`--revision is for one release, so ${why}: history NAME -n NAMESPACE --revision=N`);
  }
  const began = performance.now();
  const { api } = cluster;
  const storeOf = (name: string, namespace: string): ReleaseStore =>
    new ReleaseStore(api, releaseAddressOf(name, namespace), hintFlags);
  const releases: ReleaseHistory[] = [];
  const errors: string[] = [];
  if (name !== undefined && !allNamespaces) {
    const store = storeOf(name, cluster.namespace);
    const record = await requireRecord(cluster, store, signal);
    const history = await historyOf(cluster, store.address, record, signal);
    releases.push(revision === undefined ? history : await withManifests(history, revision, record, store, signal));
  } else {
    for (const parent of await listRecordSecrets(api, allNamespaces ? undefined : cluster.namespace, signal)) {
      const { labels, namespace = '' } = parent.metadata;
      const found = labels?.[RECORD_LABEL] ?? '';
      if (parent.metadata.name !== parentNameOf({ name: found, namespace })) continue;
      if (name !== undefined && found !== name) continue;
      try {
        const store = storeOf(found, namespace);
        releases.push(await historyOf(cluster, store.address, await store.open(parent, signal), signal));
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        errors.push(error.message);
      }
    }
  }
  return {
    apiVersion: API_VERSION,
    kind: 'Report',
    command: 'history',
    outcome: errors.length > 0 ? 'error' : 'ready',
    durationMs: Math.round(performance.now() - began),
    releases,
    ...(errors.length > 0 && { error: { reason: 'InvalidInput', message: errors.join(' Also, ') } }),
  };
}

/** The Secrets that hold the records of a namespace's releases, or with `undefined` those of all namespaces. */
async function listRecordSecrets(
  api: Api,
  namespace: string | undefined,
  signal: AbortSignal | undefined,
): Promise<readonly KubeObject[]> {
  try {
    return await new RecordClient(api, SECRETS, namespace).list(`${RECORD_LABEL},${ID_LABEL}`, signal);
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    const scope = namespace === undefined ? 'all namespaces' : `namespace "${namespace}"`;
    const remedy =
      namespace === undefined
        ? 'Pass -n NAMESPACE instead of -A, or ask for a ClusterRole that may list secrets'
        : 'Name one release, which needs only "get" (history NAME), or ask for a Role that may list secrets';
    throw new ApiError(
      error.status,
      `the releases of ${scope} cannot be listed, because they are stored in Secrets and you may not list those. ${remedy}. The server said: ${error.message}`,
      error.details,
    );
  }
}

async function withManifests(
  history: ReleaseHistory,
  revision: number,
  record: ReleaseRecord,
  store: ReleaseStore,
  signal: AbortSignal | undefined,
): Promise<ReleaseHistory> {
  const entry = record.revisions.find((each) => each.revision === revision);
  const stored = entry && (await store.manifestsOf(entry, signal));
  if (!stored) {
    const kept = record.revisions.filter((each) => each.content && each !== entry).map((each) => each.revision);
    throw new InputError(
      `the release "${history.name}" has no manifests of revision ${revision}. It has those of: ${kept.join(', ') || 'none'}`,
    );
  }
  const masker = new Masker();
  for (const object of stored) masker.learn(object);
  const manifests = stored.map((object) => masker.states(object, [{}, object as JsonMap])[1] as KubeObject);
  return { ...history, revisions: history.revisions.filter((each) => each.revision === revision), manifests };
}

async function historyOf(
  { api }: Cluster,
  { name, namespace }: ReleaseAddress,
  record: ReleaseRecord,
  signal: AbortSignal | undefined,
): Promise<ReleaseHistory> {
  let { revisions } = record;
  let lockedBy: string | undefined;
  if (revisions.at(-1)?.outcome === 'running') {
    try {
      const lease = await new RecordClient(api, LEASES, namespace).get(parentNameOf({ name, namespace }), signal);
      if (seemsHeld(lease, api.now())) lockedBy = holderOf(lease);
      else revisions = markInterrupted(revisions);
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
    }
  }
  return {
    name,
    namespace,
    revisions: new Masker().outgoing(
      revisions.map(({ manager, jobs, content, values, isUnfinished, ...shown }) => shown),
    ),
    ...(lockedBy && { lockedBy }),
  };
}
