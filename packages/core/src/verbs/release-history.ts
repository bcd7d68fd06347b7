import type { Cluster } from '../cluster/cluster.js';
import { addressOf, parentNameOf, RECORD_LABEL } from '../deploy/ownership/address.js';
import { holderOf, seemsHeld } from '../deploy/record/lock.js';
import type { ReleaseRecord, ReleaseRevision } from '../deploy/record/record.js';
import { LEASES, OwnResource, SECRETS } from '../deploy/record/resource.js';
import { withoutRunning } from '../deploy/record/revisions.js';
import { ID_LABEL, ReleaseStore, requireRecord } from '../deploy/record/store.js';
import { Masker } from '../mask/masker.js';
import { hasStatus, InputError } from '../model/errors.js';
import { checkOptions, type Names } from '../model/options.js';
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

const OPTIONS: Names<HistoryOptions> = { name: 0, hintFlags: 0, signal: 0 };

/** Lists revisions. It only reads, and never opens their manifests. */
export async function releaseHistory(cluster: Cluster, options: HistoryOptions = {}): Promise<HistoryReport> {
  checkOptions('releaseHistory', options, OPTIONS);
  const { name, hintFlags, signal } = options;
  const began = performance.now();
  const { api, namespace } = cluster;
  const storeOf = (name: string): ReleaseStore => new ReleaseStore(api, addressOf(name, namespace), hintFlags);
  const releases: ReleaseHistory[] = [];
  const faults: string[] = [];
  if (name !== undefined)
    releases.push(await historyOf(cluster, name, await requireRecord(cluster, storeOf(name), signal), signal));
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
      if (seemsHeld(lease, api.now())) lockedBy = holderOf(lease);
      else revisions = withoutRunning(revisions);
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
    }
  }
  return {
    name,
    namespace,
    revisions: new Masker().outgoing(revisions.map(({ manager, jobs, content, isUnfinished, ...shown }) => shown)),
    ...(lockedBy && { lockedBy }),
  };
}
