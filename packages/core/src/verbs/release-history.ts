import type { Cluster } from '../cluster/cluster.js';
import { addressOf, parentNameOf, RECORD_LABEL } from '../deploy/record/address.js';
import { holderOf, isHeld } from '../deploy/record/lease.js';
import type { ReleaseRecord, ReleaseRevision } from '../deploy/record/record.js';
import { LEASES, OwnResource, SECRETS } from '../deploy/record/resource.js';
import { withoutRunning } from '../deploy/record/revisions.js';
import { ID_LABEL, Store } from '../deploy/record/store.js';
import { hasStatus, InputError } from '../model/errors.js';
import { API_VERSION, type Report } from '../model/report.js';

export interface ReleaseHistory {
  readonly name: string;
  readonly namespace: string;
  /** The oldest first. */
  readonly revisions: readonly ReleaseRevision[];
  /** The run that is at work on it. */
  readonly lockedBy?: string;
}

export interface HistoryReport
  extends Pick<Report, 'apiVersion' | 'kind' | 'durationMs' | 'error' | 'problems' | 'warnings'> {
  readonly command: 'history';
  /** `error` if a record could not be read. The others are still listed. */
  readonly outcome: 'ready' | 'error';
  readonly releases: readonly ReleaseHistory[];
}

export interface HistoryOptions {
  /** Default: every release in the cluster's namespace. */
  readonly name?: string;
  readonly hintFlags?: readonly string[];
  readonly signal?: AbortSignal;
}

/** Lists revisions. It only reads, and never opens their manifests. */
export async function releaseHistory(
  cluster: Cluster,
  { name, hintFlags, signal }: HistoryOptions = {},
): Promise<HistoryReport> {
  const began = performance.now();
  const { api, namespace } = cluster;
  const storeOf = (name: string): Store => new Store(api, addressOf(name, namespace), hintFlags);
  const [releases, faults]: [ReleaseHistory[], string[]] = [[], []];
  if (name !== undefined) releases.push(await historyOf(cluster, name, await storeOf(name).require(signal), signal));
  const parents =
    name === undefined
      ? await new OwnResource(api, SECRETS, namespace).list(`${RECORD_LABEL},${ID_LABEL}`, signal)
      : [];
  for (const parent of parents) {
    const own = parent.metadata.labels?.[RECORD_LABEL] ?? '';
    if (parent.metadata.name !== parentNameOf({ name: own, namespace })) continue;
    try {
      releases.push(await historyOf(cluster, own, await storeOf(own).open(parent, signal), signal));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      faults.push(error.message);
    }
  }
  return {
    apiVersion: API_VERSION,
    kind: 'Report',
    command: 'history',
    outcome: faults.length > 0 ? 'error' : 'ready',
    durationMs: Math.round(performance.now() - began),
    releases,
    ...(faults.length > 0 && { error: { reason: 'InvalidInput', message: faults.join(' Also, ') } }),
  };
}

async function historyOf(
  { api, namespace }: Cluster,
  name: string,
  record: ReleaseRecord,
  signal: AbortSignal | undefined,
): Promise<ReleaseHistory> {
  let { revisions } = record;
  let lockedBy: string | undefined;
  if (revisions.at(-1)?.outcome === 'running') {
    try {
      const lease = await new OwnResource(api, LEASES, namespace).get(parentNameOf({ name, namespace }), signal);
      if (isHeld(lease, api.now())) lockedBy = holderOf(lease);
      else revisions = withoutRunning(revisions);
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
    }
  }
  return {
    name,
    namespace,
    revisions: revisions.map(({ manager, jobs, content, ...shown }) => shown),
    ...(lockedBy && { lockedBy }),
  };
}
