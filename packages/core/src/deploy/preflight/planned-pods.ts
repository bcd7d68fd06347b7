// A namespace's pods as they are, and as they will be once every rollout of the plan has ended.
import { noPodFinding, type PodCandidate, type Service, selects } from '../../await/links/selection.js';
import { valueAt } from '../../model/json.js';
import { CRON_JOB, containersOf, isKind, POD, type Pod, runsToCompletion, templateOf } from '../../model/kinds.js';
import { isBuiltIn, type KubeObject, labelOf, refOf } from '../../model/object.js';
import { asOwner, isLive, isPodOf, isReady } from '../../model/pod.js';
import type { PreflightFinding } from '../../model/preflight-finding.js';
import type { PlannedChange, PlannedCluster } from './planned-cluster.js';

export interface ServingPod extends PodCandidate {
  /** The change to the pod's workload, if this run changes it. */
  readonly change: PlannedChange | undefined;
  /** The pod's workload, if this run prunes it. */
  readonly pruned: KubeObject | undefined;
}

export interface PlannedPods {
  /** The pods that are ready now. */
  readonly serving: readonly ServingPod[];
  /** The pods that stay, and the templates of the pods that will be created. */
  readonly future: readonly PodCandidate[];
  /** The names, such as `deployment/web`, of the workloads whose new pods are expected not to start. */
  readonly notStarting: ReadonlySet<string>;
  /** The set's templates that will have no pod. */
  readonly scaledToZero: readonly PodCandidate[];
}

/** `undefined` if the pods cannot be read. */
export async function plannedPodsIn(
  namespace: string | undefined,
  cluster: PlannedCluster,
): Promise<PlannedPods | undefined> {
  const listed = cluster.isNewNamespace(namespace)
    ? []
    : await cluster.attempt('Pods', () => cluster.reader.list(POD, namespace));
  if (!listed) return undefined;
  const isInNamespace = ({ metadata }: KubeObject): boolean => metadata.namespace === namespace;
  const changes = cluster.changes.filter(({ live }) => isInNamespace(live) && templateOf(live));
  const prunedWorkloads = cluster.prunedIn(namespace).filter((each) => templateOf(each) || !isBuiltIn(each));
  const pods = listed
    .filter((pod) => isLive(pod as Pod) && !runsToCompletion(pod))
    .map((pod) => ({
      pod,
      label: labelOf(refOf(pod)),
      template: templateOf(pod) ?? {},
      change: changes.find(({ live }) => isPodOf(asOwner(live), pod)),
      pruned: prunedWorkloads.find((each) => isPodOf(asOwner(each), pod)),
    }));
  const workloads = cluster.set
    .map(({ key, check: { after } }) => ({ key, after, template: templateOf(after) }))
    .flatMap(({ key, after, template }) => {
      if (!template || !isInNamespace(after) || runsToCompletion(after) || isKind(after, CRON_JOB)) return [];
      // A webhook may add the very port that a Service names.
      const spec = cluster.admitted.get(key) ?? template.spec;
      return { key, label: labelOf(refOf(after)), template: { ...template, spec }, isIdle: hasNoReplicas(after) };
    });
  const staying = pods.filter(({ change, pruned }) => !pruned && !(change && hasNoReplicas(change.after)));
  return {
    serving: pods.filter(({ pod }) => isReady(pod as Pod)),
    future: [...workloads.filter(({ isIdle }) => !isIdle), ...staying.map(successorOf)],
    notStarting: new Set(workloads.flatMap(({ key, label }) => (cluster.notStarting.has(key) ? label : []))),
    scaledToZero: workloads.filter(({ isIdle }) => isIdle),
  };
}

/** A finding if the Service would switch from the pods that serve now to pods that cannot start. */
export function notStartingFault(service: Service, pods: PlannedPods): PreflightFinding | undefined {
  const selected = pods.future.filter((each) => selects(service, each));
  const isBlocked = selected.length > 0 && selected.every(({ label }) => pods.notStarting.has(label));
  if (!isBlocked || pods.serving.some((pod) => selects(service, pod))) return undefined;
  const message = `its selector matches only the new pods of ${selected[0]?.label}, which cannot start`;
  return { ...noPodFinding(service, []), message, advice: 'Fix the fault that is reported for that workload' };
}

function hasNoReplicas(workload: KubeObject): boolean {
  return valueAt(workload, 'spec', 'replicas') === 0;
}

/**
 * The pod that will replace this one. Whatever was added to the pod beyond its template, such as a leader's label or a
 * sidecar, is assumed to be added to the next one too.
 */
function successorOf({ label, template: pod, change }: ServingPod): PodCandidate {
  const before = change && templateOf(change.live);
  const next = change && templateOf(change.after);
  if (!before || !next) return { label, template: pod };
  const added = Object.entries(pod.metadata?.labels ?? {}).filter(([key]) => !(key in (before.metadata?.labels ?? {})));
  const sidecars = containersOf(pod).filter(({ name }) => !containersOf(before).some((each) => each.name === name));
  return {
    label: labelOf(refOf(change.after)),
    template: {
      metadata: { labels: { ...Object.fromEntries(added), ...next.metadata?.labels } },
      spec: { containers: [...containersOf(next), ...sidecars] },
    },
  };
}
