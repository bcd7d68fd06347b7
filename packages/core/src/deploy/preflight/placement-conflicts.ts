import { maxUnavailableOf } from '../../await/diagnosis/deadlock.js';
import { hostPortsOf } from '../../await/diagnosis/old-pod-conflict.js';
import { valueAt } from '../../model/json.js';
import { DEPLOYMENT, isKind, type PodTemplate, templateOf } from '../../model/kinds.js';
import type { KubeObject } from '../../model/object.js';
import type { PreflightFinding } from '../../model/preflight-finding.js';
import { parseSelector, selectorText } from '../../model/selector.js';
import type { StartingWorkload } from './starting-workload.js';

export const AUTOSCALER_NOTE = 'An autoscaler may yet add a node that fits.';

/** A host port or anti-affinity rule that keeps two pods apart. `room` is how many such pods fit on the nodes. */
interface PlacementConflict {
  readonly rule: string;
  readonly room: number;
}

/** The strictest rule that keeps a pod of one template apart from a pod of the other. */
function placementConflictOf(
  next: PodTemplate,
  other: PodTemplate | undefined,
  nodes: readonly KubeObject[],
): PlacementConflict | undefined {
  const port = hostPortsOf(next).find((each) => hostPortsOf(other).includes(each));
  const antiAffinityKeys = (one: PodTemplate | undefined, two: PodTemplate | undefined): readonly string[] =>
    (one?.spec?.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [])
      .filter(({ labelSelector, namespaces, namespaceSelector, matchLabelKeys, mismatchLabelKeys }) => {
        const isPlain = !namespaces?.length && !namespaceSelector && !mismatchLabelKeys?.length;
        // A rule with `matchLabelKeys` is usually meant to ignore the pods of other revisions.
        const isOfBoth = one === two || !matchLabelKeys?.length;
        return (
          isPlain && isOfBoth && labelSelector && parseSelector(selectorText(labelSelector))(two?.metadata?.labels)
        );
      })
      .map(({ topologyKey }) => topologyKey);
  const byAffinity = [...antiAffinityKeys(next, other), ...antiAffinityKeys(other, next)].flatMap(
    (key): PlacementConflict | [] => {
      const places = new Set(nodes.map(({ metadata }) => metadata.labels?.[key]));
      // The rule does not apply on a node that lacks the topology label.
      return places.has(undefined) ? [] : { rule: `its required pod anti-affinity over ${key}`, room: places.size };
    },
  );
  const byPort = port ? [{ rule: `the host port ${port}`, room: nodes.length }] : [];
  return [...byPort, ...byAffinity].sort((a, b) => a.room - b.room)[0];
}

/** A finding if host ports or anti-affinity leave too few nodes for the workload's replicas, or for its rollout. */
export function placementConflictFault(
  { after, live, template, replicas, rolls }: StartingWorkload,
  nodes: readonly KubeObject[],
): PreflightFinding | undefined {
  const own = placementConflictOf(template, template, nodes);
  if (own && replicas > own.room) {
    const message = `${own.rule} leaves room for ${own.room} of its ${replicas} pods\n${AUTOSCALER_NOTE}`;
    return {
      reason: 'Unschedulable',
      severity: 'slow',
      message,
      advice: 'Lower the replicas, or add nodes',
      at: ['spec', 'replicas'],
      sparesReplacements: own.room >= Number(valueAt(live, 'status', 'readyReplicas') ?? 0),
    };
  }
  if (!rolls || !live || !isKind(after, DEPLOYMENT)) return undefined;
  if (after.spec?.strategy?.type === 'Recreate' || maxUnavailableOf(after) > 0) return undefined;
  const oldPods = Math.min(replicas, Number(valueAt(live, 'status', 'readyReplicas') ?? 0));
  const placementOf = (each: PodTemplate | undefined): string =>
    JSON.stringify([each?.spec?.nodeSelector, each?.spec?.affinity?.nodeAffinity, each?.spec?.tolerations]);
  const conflict =
    placementOf(template) === placementOf(templateOf(live)) && placementConflictOf(template, templateOf(live), nodes);
  if (!conflict || oldPods < conflict.room) return undefined;
  return {
    reason: 'ConflictsWithOldPod',
    severity: 'slow',
    message: `wherever the new pod could run there is an old one, and ${conflict.rule} keeps the two apart. No old pod stops until a new one is available.\n${AUTOSCALER_NOTE}`,
    advice: 'Let an old pod stop first: set strategy.rollingUpdate.maxUnavailable to 1',
    at: ['spec', 'strategy'],
  };
}
