import { TOLERANCE } from '../../model/amounts.js';
import type { Clock } from '../../model/clock.js';
import { DEPLOYMENT, isKind, JOB, QUOTA, type Quota } from '../../model/kinds.js';
import { isLive } from '../../model/pod.js';
import { quantityOf } from '../../model/quantity.js';
import { REACTION_MS, specWrittenAt } from '../../model/writes.js';
import { deploymentRollout } from '../readiness/deployment.js';
import type { Rollout } from '../readiness/verdict.js';
import type { Evidence } from '../snapshot/evidence.js';
import { isAvailable } from './available.js';

const DEFAULT_TERMINATION_SECONDS = 30;

/** Whether the quota has room for a pod that it refused. `likely` is where it is about to, or may and cannot be read. */
type Room = 'now' | 'likely' | 'none';

/** A controller backs off after a refusal, for minutes, and room in the quota does not wake it. */
export function roomSince(
  { text, triedAt }: { readonly text: string; readonly triedAt: number },
  rollout: Rollout,
  evidence: Evidence,
  clock: Clock,
): Room {
  if (!text.includes('exceeded quota')) return 'none';
  // apiserver `admission/plugin/resourcequota/controller.go`
  const [, name, requested = ''] = /exceeded quota: ([a-z0-9.-]+), requested: (\S+), used: /.exec(text) ?? [];
  // Quotas that span namespaces refuse in the same words, so one that is not found may well exist.
  const quota = name && evidence.find(QUOTA, rollout.workload.metadata.namespace, name);
  if (quota && fits(requested, quota)) return 'now';
  return willFreeQuota(rollout, clock) || (!quota && mayHaveFreedQuota(rollout, triedAt, evidence)) ? 'likely' : 'none';
}

/** The request is such as `pods=1,requests.cpu=10m`. */
function fits(requested: string, { status }: Quota): boolean {
  return requested.split(',').every((term) => {
    const [resource = '', amount] = term.split('=');
    const hard = status?.hard?.[resource];
    if (hard === undefined) return status?.hard !== undefined;
    return quantityOf(status?.used?.[resource]) + quantityOf(amount) <= quantityOf(hard) * TOLERANCE;
  });
}

/** Room comes when a pod has terminated, a Job's pod has finished, or a new pod is available to replace an old one. */
function willFreeQuota({ workload, current, old }: Rollout, clock: Clock): boolean {
  if ([...old, ...current].some((pod) => pod.metadata.deletionTimestamp)) return true;
  if (isKind(workload, JOB)) return current.some(isLive);
  return old.some(isLive) && current.some((pod) => isLive(pod) && !isAvailable(pod, workload, clock));
}

/** The last attempt was made while the pods of an earlier ReplicaSet may still have been terminating. */
function mayHaveFreedQuota({ workload }: Rollout, triedAt: number, evidence: Evidence): boolean {
  if (!isKind(workload, DEPLOYMENT)) return false;
  const { replicaSets = [], replicaSet: awaited } = deploymentRollout(workload, evidence);
  return replicaSets.some((each) => {
    const seconds = each.spec?.template?.spec?.terminationGracePeriodSeconds ?? DEFAULT_TERMINATION_SECONDS;
    const goneAt = specWrittenAt(each) + seconds * 1000 + REACTION_MS;
    return each !== awaited && each.metadata.generation !== 1 && Number.isFinite(goneAt) && triedAt <= goneAt;
  });
}
