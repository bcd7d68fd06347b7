// Runs the rules of `await/links/`, which `why` uses too, on the objects that the run changes.

import { requestFaults, scaleTargetOf } from '../../await/links/autoscalers.js';
import { injectionFault } from '../../await/links/injection.js';
import { egressDenial, ingressDenial } from '../../await/links/network-policies.js';
import type { PodCandidate, Service } from '../../await/links/selection.js';
import { candidatesIn, selects, selectsByLabel } from '../../await/links/selection.js';
import { headlessNote, portNotes } from '../../await/links/service-notes.js';
import type { StatefulSet } from '../../model/kinds.js';
import { NETWORK_POLICY, POD, STATEFUL_SET, templateOf } from '../../model/kinds.js';
import type { KubeObject } from '../../model/object.js';
import { groupKindOf, keyOf } from '../../model/object.js';
import type { PreflightFinding } from '../../model/preflight-finding.js';
import { newPodPolicyIn } from './exemptions.js';
import { LIMIT_RANGE, type LimitRange, withDefaults } from './limit-ranges.js';
import type { PlannedCluster } from './planned-cluster.js';
import type { FullPodSpec, StartingWorkload } from './starting-workload.js';

export function changesPolicies(namespace: string | undefined, cluster: PlannedCluster): boolean {
  return cluster.changing(groupKindOf(NETWORK_POLICY), namespace).length > 0;
}

/** Notes on a Service's ports and NetworkPolicies. `ofSet` are the set's long-running workloads in its namespace. */
export async function serviceNotes(
  service: Service,
  ofSet: readonly PodCandidate[],
  cluster: PlannedCluster,
): Promise<readonly PreflightFinding[]> {
  const { namespace } = service.metadata;
  const selected = selectsByLabel(service) ? ofSet.filter((each) => selects(service, each)) : [];
  const sets = cluster.ofKind(groupKindOf(STATEFUL_SET), namespace).map(({ check }) => check.after as StatefulSet);
  const denial =
    selected.length > 0 && changesPolicies(namespace, cluster)
      ? await cluster.runRule(
          (lookup) => {
            const neighbours = (): readonly PodCandidate[] | undefined => {
              const pods = lookup.select(POD, namespace, '');
              return pods && candidatesIn([...pods, ...cluster.set.map(({ check }) => check.after)]);
            };
            return ingressDenial(service, selected, neighbours, lookup);
          },
          { isQuiet: true },
        )
      : undefined;
  return [...portNotes(service, selected), headlessNote(service, sets) ?? [], denial ?? []].flat();
}

export async function egressNotes(workload: KubeObject, cluster: PlannedCluster): Promise<readonly PreflightFinding[]> {
  const template = templateOf(workload);
  if (!template || !changesPolicies(workload.metadata.namespace, cluster)) return [];
  const denial = await cluster.runRule((lookup) => egressDenial(template, workload.metadata.namespace, lookup), {
    isQuiet: true,
  });
  return denial ? [denial] : [];
}

/**
 * A finding if a sidecar was not injected into the trial pod, `admitted`. There is none if the set itself installs a
 * webhook for pods, since that has not seen the trial pod.
 */
export function injectionFaults(
  { template, at }: StartingWorkload,
  admitted: FullPodSpec | undefined,
  cluster: PlannedCluster,
): readonly PreflightFinding[] {
  const fault = admitted && injectionFault({ ...template, spec: admitted });
  return fault && !newPodPolicyIn(cluster) ? [{ ...fault, at: [...at.slice(0, -1), ...fault.at] }] : [];
}

/**
 * Findings for an autoscaler whose target lacks resource requests. It looks at the target's trial pod or, if there is
 * none, at its template with the namespace's defaults.
 */
export async function plannedRequestFaults(
  autoscaler: KubeObject,
  cluster: PlannedCluster,
): Promise<readonly PreflightFinding[]> {
  const ref = scaleTargetOf(autoscaler);
  const admitted = cluster.admitted.get(keyOf(ref));
  const target = admitted ? undefined : await cluster.get(ref, true);
  const spec = admitted ?? (target && !cluster.isPruned(target) ? templateOf(target)?.spec : undefined);
  const faults = spec ? requestFaults(autoscaler, ref, { spec }) : [];
  // The trial pod lacks the defaults of a LimitRange that the set itself writes, so those are added below.
  if (!spec || faults.length === 0 || (admitted && cluster.changing('LimitRange', ref.namespace).length === 0))
    return faults;
  const ranges = await cluster.list<LimitRange>(LIMIT_RANGE, ref.namespace, true);
  return ranges ? requestFaults(autoscaler, ref, { spec: withDefaults(spec, ranges) }) : [];
}
