import { conditionOf } from '../../model/conditions.js';
import { latestEvent } from '../../model/events.js';
import { sameJson } from '../../model/json.js';
import { containersOf, type Pod, type PodTemplate, templateOf } from '../../model/kinds.js';
import { parseSelector, selectorText } from '../../model/selector.js';
import type { PodContext } from './pod-finding.js';
import { previousTemplate } from './rollback-target.js';

/** Something that a new pod needs and an old pod of the same workload holds. */
interface Conflict {
  /** Completes a sentence that starts with "an old pod". */
  readonly clause: string;
  /** The conflict is over a volume, so another node would not help: every old pod that holds it must stop. */
  readonly isVolume: boolean;
}

/**
 * Finds what an old pod holds that a new pod needs. The scheduler does not say which pod is in the way, so its message
 * is checked against the two revisions' templates.
 */
export function conflictOf({ pod, rollout, evidence }: PodContext, old: readonly Pod[]): Conflict | undefined {
  const schedulerMessage = conditionOf(pod, 'PodScheduled', 'False')?.message.replace(/preemption:.*/, '');
  if (schedulerMessage === undefined) {
    if (!pod.spec?.nodeName || pod.status?.phase !== 'Pending' || !sharedClaim(pod, old)) return undefined;
    // `pkg/controller/volume/attachdetach/reconciler/reconciler.go`
    const event = latestEvent(evidence.events(pod).list, /^FailedAttachVolume$/, /^Multi-Attach error/);
    const users = /already used by pod\(s\) (.*)/.exec(event?.message ?? '')?.[1]?.split(/[, ]+/);
    const claim = sharedClaim(
      pod,
      old.filter(({ metadata, spec }) => users?.includes(metadata.name) && spec?.nodeName !== pod.spec?.nodeName),
    );
    return claim ? { clause: `holds the claim "${claim}" on another node`, isVolume: true } : undefined;
  }

  // The scheduler's plugins `volumerestrictions`, `nodeports` and `interpodaffinity`
  const claim = /ReadWriteOncePod/.test(schedulerMessage) && sharedClaim(pod, old);
  if (claim) return { clause: `holds the claim "${claim}", which only one pod may use`, isVolume: true };
  if (!/free ports|anti-affinity|no available disk/.test(schedulerMessage)) return undefined;
  const next = templateOf(rollout.workload);
  const before = previousTemplate(rollout, evidence);
  const port =
    /free ports/.test(schedulerMessage) && hostPortsOf(next).find((each) => hostPortsOf(before).includes(each));
  if (port) return { clause: `holds the host port ${port}`, isVolume: false };
  const disk = /no available disk/.test(schedulerMessage) && sharedDisk(next, before);
  if (disk) return { clause: `holds the disk of volume "${disk}"`, isVolume: true };
  const hasAntiAffinity =
    /anti-affinity/.test(schedulerMessage) &&
    old.some((other) => hasAntiAffinityTo(next, pod, other) || hasAntiAffinityTo(before, other, pod));
  return hasAntiAffinity
    ? { clause: 'conflicts with it under the required pod anti-affinity', isVolume: false }
    : undefined;
}

function sharedClaim(pod: Pod, others: readonly Pod[]): string | undefined {
  const claimsOf = ({ spec }: Pod): string[] =>
    (spec?.volumes ?? []).flatMap((volume) => volume.persistentVolumeClaim?.claimName ?? []);
  return claimsOf(pod).find((claim) => others.some((other) => claimsOf(other).includes(claim)));
}

function sharedDisk(next: PodTemplate | undefined, before: PodTemplate | undefined): string | undefined {
  return next?.spec?.volumes?.find(
    (volume) =>
      (volume.gcePersistentDisk ?? volume.awsElasticBlockStore ?? volume.iscsi ?? volume.rbd) &&
      before?.spec?.volumes?.some((other) => sameJson(volume, other)),
  )?.name;
}

export function hostPortsOf(template: PodTemplate | undefined): readonly string[] {
  return containersOf(template)
    .flatMap(({ ports = [] }) => ports)
    .flatMap(({ hostPort, containerPort, protocol = 'TCP' }) => {
      const port = template?.spec?.hostNetwork ? containerPort : hostPort;
      return port ? `${port}/${protocol}` : [];
    });
}

/** Whether the required anti-affinity in `template`, from which `pod` was made, keeps `pod` away from `other`. */
function hasAntiAffinityTo(template: PodTemplate | undefined, pod: Pod, other: Pod): boolean {
  const terms = template?.spec?.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
  const own = pod.metadata.labels ?? {};
  const labels = other.metadata.labels ?? {};
  return terms.some(
    ({ labelSelector, namespaces, matchLabelKeys = [], mismatchLabelKeys = [] }) =>
      labelSelector &&
      parseSelector(selectorText(labelSelector))(labels) &&
      (!namespaces?.length || namespaces.includes(other.metadata.namespace ?? '')) &&
      matchLabelKeys.every((key) => own[key] === undefined || own[key] === labels[key]) &&
      mismatchLabelKeys.every((key) => own[key] === undefined || own[key] !== labels[key]),
  );
}
