import type { Finding } from '../../model/finding.js';
import { valueAt } from '../../model/json.js';
import { keepMarkerOf } from '../../model/keep.js';
import { DAEMON_SET, DEPLOYMENT, STATEFUL_SET } from '../../model/kinds.js';
import { marksOf } from '../../model/membership.js';
import { type KubeObject, keyOf, refOf } from '../../model/object.js';
import { heldByDroppedMember, withDroppedQuotaUsers } from '../links/dropped-members.js';
import type { Rollout } from '../readiness/verdict.js';
import type { Evidence } from '../snapshot/evidence.js';
import { releaseHistoryOf } from '../snapshot/lookups.js';

/** Blames a workload that the release has dropped, where that holds the quota or the host port which a new pod lacks. */
export function withDroppedMembers(finding: Finding, { workload }: Rollout, evidence: Evidence): Finding {
  const holder = finding.reason === 'Unschedulable' ? finding.path?.at(-1) : undefined;
  const lacksRoom = finding.reason === 'QuotaExceeded' && finding.severity === 'stuck';
  if (!lacksRoom && holder?.apiVersion !== DEPLOYMENT.apiVersion) return finding;
  const dropped = droppedBeside(workload, evidence).map(refOf);
  if (!holder) return withDroppedQuotaUsers(finding, dropped);
  return dropped.some((each) => keyOf(each) === keyOf(holder))
    ? { ...finding, ...heldByDroppedMember(holder, 'the host port that it needs'), severity: 'stuck' }
    : finding;
}

/** The workloads with pods that are marked as its release's, and that the last revision lacks. */
function droppedBeside(workload: KubeObject, evidence: Evidence): readonly KubeObject[] {
  const { title } = marksOf(workload);
  if (!title) return [];
  const members = [DEPLOYMENT, STATEFUL_SET, DAEMON_SET]
    .flatMap((kind) => evidence.select<KubeObject>(kind, workload.metadata.namespace, '') ?? [])
    .filter((each) => marksOf(each).title === title && !keepMarkerOf(each) && valueAt(each, 'spec', 'replicas') !== 0);
  const dropped = members.filter((each) => {
    const last = releaseHistoryOf(each, evidence)?.at(-1);
    return last && !last.template;
  });
  // A revision that has lost its manifests lacks them all.
  return dropped.some(({ metadata }) => metadata.uid === workload.metadata.uid) ? [] : dropped;
}
