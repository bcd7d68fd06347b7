import { hostPortsOf } from '../../await/diagnosis/old-pod-conflict.js';
import { heldByDroppedMember } from '../../await/links/dropped-members.js';
import { nodesAllowed, nodesFitting, unmetNodeRequirements } from '../../await/links/nodes.js';
import { valueAt } from '../../model/json.js';
import type { Node } from '../../model/kinds.js';
import { DAEMON_SET, isKind, templateOf } from '../../model/kinds.js';
import { refOf } from '../../model/object.js';
import type { PreflightFinding } from '../../model/preflight-finding.js';
import { count, listText } from '../../model/text.js';
import { AUTOSCALER_NOTE, placementConflictFault } from './placement-conflicts.js';
import type { PlannedCluster } from './planned-cluster.js';
import type { FullPodSpec, StartingWorkload } from './starting-workload.js';

/** A finding if the pods cannot be scheduled. Pods with another scheduler or with scheduling gates are not judged. */
export async function nodeFault(
  workload: StartingWorkload,
  spec: FullPodSpec,
  nodes: readonly Node[],
  cluster: PlannedCluster,
): Promise<PreflightFinding | undefined> {
  const { schedulerName = 'default-scheduler', schedulingGates = [] } = spec;
  if (nodes.length === 0 || schedulerName !== 'default-scheduler' || schedulingGates.length > 0) return undefined;
  if (isKind(workload.after, DAEMON_SET)) return daemonFault(workload, spec, nodes, cluster);
  const fitting = nodesFitting(spec, nodes);
  if (fitting.length === 0) return noFittingNodeFault(workload, spec, nodes, cluster);
  return placementConflictFault(workload, fitting) ?? droppedPortFault(workload, fitting, cluster);
}

/** A DaemonSet gets a pod on every node that it selects, even on a node that is too small for it. */
async function daemonFault(
  workload: StartingWorkload,
  spec: FullPodSpec,
  nodes: readonly Node[],
  cluster: PlannedCluster,
): Promise<PreflightFinding | undefined> {
  const chosen = nodesAllowed(spec, nodes);
  const fitting = new Set(nodesFitting(spec, chosen));
  const small = chosen.filter((node) => !fitting.has(node));
  const fault = small.length > 0 ? await noFittingNodeFault(workload, spec, small, cluster) : undefined;
  if (!fault) return droppedPortFault(workload, chosen, cluster);
  const where = `That holds for ${small.length} of its ${count(chosen.length, 'node')}: ${listText(small.map(({ metadata }) => metadata.name))}.`;
  return {
    ...fault,
    message: fault.message.replace(AUTOSCALER_NOTE, where),
    advice: 'Lower the request, or keep it off those nodes',
    // If the pods on those nodes are pending already, the rollout loses no ready pod.
    sparesReplacements: Number(valueAt(workload.live, 'status', 'numberReady') ?? 0) <= fitting.size,
  };
}

export async function noFittingNodeFault(
  workload: StartingWorkload,
  spec: FullPodSpec,
  nodes: readonly Node[],
  cluster: PlannedCluster,
): Promise<PreflightFinding | undefined> {
  const unmet = await cluster.runRule((lookup) => unmetNodeRequirements(spec, nodes, lookup), { isQuiet: true });
  if (!unmet[0]) return undefined;
  return {
    reason: 'Unschedulable',
    severity: 'slow',
    message: [...unmet.map(({ text }) => `${text}.`), AUTOSCALER_NOTE].join('\n'),
    advice: 'Correct it, or add such a node',
    at: [...workload.at, ...unmet[0].at],
  };
}

/** A finding if a workload that is pruned only after the rollout holds a host port that the new pods need. */
function droppedPortFault(
  workload: StartingWorkload,
  nodes: readonly Node[],
  cluster: PlannedCluster,
): PreflightFinding | undefined {
  const { template, replicas, at } = workload;
  for (const dropped of cluster.pruned) {
    const held = hostPortsOf(templateOf(dropped));
    const port = hostPortsOf(template).find((each) => held.includes(each));
    const spec = templateOf(dropped)?.spec;
    if (!port || !spec) continue;
    const pods = Number(valueAt(dropped, 'status', 'numberReady') ?? valueAt(dropped, 'status', 'readyReplicas') ?? 0);
    const chosen = nodesAllowed(spec, nodes).length;
    // The dropped workload's pods may be on other nodes. They count only if they are known to be on these.
    const taken =
      isKind(dropped, DAEMON_SET) || !spec.nodeSelector || chosen === nodes.length ? Math.min(pods, chosen) : 0;
    if (taken > 0 && replicas > nodes.length - taken)
      return { ...heldByDroppedMember(refOf(dropped), `the host port ${port}`), severity: 'slow', at };
  }
  return undefined;
}
