import { conditionOf } from '../../model/conditions.js';
import { latest } from '../../model/events.js';
import { sameJson } from '../../model/json.js';
import { containersOf, type Pod, type PodTemplate, templateOf } from '../../model/kinds.js';
import { parseSelector, selectorText } from '../../model/selector.js';
import type { PodContext } from './pod-context.js';
import { previousTemplate } from './way-back.js';

/** Something that a new pod needs and an old pod of the same workload holds. */
interface Conflict {
  /** Completes "an old pod". */
  readonly clause: string;
  /** No other node would help, and every old pod that holds it must stop. */
  readonly isVolume: boolean;
}

/** The scheduler does not say whose pod is in the way, so its complaint is checked against the two revisions. */
export function conflictOf({ pod, rollout, evidence }: PodContext, old: readonly Pod[]): Conflict | undefined {
  const complaint = conditionOf(pod, 'PodScheduled', 'False')?.message.replace(/preemption:.*/, '');
  if (complaint === undefined) {
    if (!pod.spec?.nodeName || pod.status?.phase !== 'Pending' || !sharedClaim(pod, old)) return undefined;
    // `pkg/controller/volume/attachdetach/reconciler/reconciler.go`
    const event = latest(evidence.events(pod).list, /^FailedAttachVolume$/, /^Multi-Attach error/);
    const users = /already used by pod\(s\) (.*)/.exec(event?.message ?? '')?.[1]?.split(/[, ]+/);
    const claim = sharedClaim(
      pod,
      old.filter(({ metadata, spec }) => users?.includes(metadata.name) && spec?.nodeName !== pod.spec?.nodeName),
    );
    return claim ? { clause: `holds the claim "${claim}" on another node`, isVolume: true } : undefined;
  }

  // The scheduler's plugins `volumerestrictions`, `nodeports` and `interpodaffinity`
  const claim = /ReadWriteOncePod/.test(complaint) && sharedClaim(pod, old);
  if (claim) return { clause: `holds the claim "${claim}", which only one pod may use`, isVolume: true };
  if (!/free ports|anti-affinity|no available disk/.test(complaint)) return undefined;
  const [next, before] = [templateOf(rollout.workload), previousTemplate(rollout, evidence)];
  const port = /free ports/.test(complaint) && hostPortsOf(next).find((each) => hostPortsOf(before).includes(each));
  if (port) return { clause: `holds the host port ${port}`, isVolume: false };
  const disk = /no available disk/.test(complaint) && sharedDisk(next, before);
  if (disk) return { clause: `holds the disk of volume "${disk}"`, isVolume: true };
  const isRepelled =
    /anti-affinity/.test(complaint) && old.some((other) => repels(next, pod, other) || repels(before, other, pod));
  return isRepelled ? { clause: 'keeps it away by the required pod anti-affinity', isVolume: false } : undefined;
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

/** Whether `pod`, made from this template, may not run beside `other`. */
function repels(template: PodTemplate | undefined, pod: Pod, other: Pod): boolean {
  const terms = template?.spec?.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
  const [own = {}, labels = {}] = [pod.metadata.labels, other.metadata.labels];
  return terms.some(
    ({ labelSelector, namespaces, matchLabelKeys = [], mismatchLabelKeys = [] }) =>
      labelSelector &&
      parseSelector(selectorText(labelSelector))(labels) &&
      (!namespaces?.length || namespaces.includes(other.metadata.namespace ?? '')) &&
      matchLabelKeys.every((key) => own[key] === undefined || own[key] === labels[key]) &&
      mismatchLabelKeys.every((key) => own[key] === undefined || own[key] !== labels[key]),
  );
}
