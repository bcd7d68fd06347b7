import { valueAt } from './json.js';
import { controllerOf, DEPLOYMENT, isKind, POD, type Pod, REPLICA_SET, timeOf } from './kinds.js';
import type { KubeObject, ObjectRef } from './object.js';
import { refOf } from './object.js';
import type { Container, ContainerStatus, ProbeAction } from './slim-pod.js';

export interface PodContainer {
  readonly spec: Container;
  readonly status: ContainerStatus;
  /** An init container that must exit, as opposed to a sidecar. */
  readonly isInit: boolean;
  /** It is meant to keep running, so even exit code 0 is a crash. */
  readonly isService: boolean;
  /** When its pod last became ready, or 0. */
  readonly podReadyAt: number;
  /** When the last of the pod's main containers that have never restarted began to run, or 0. */
  readonly allStartedAt: number;
}

/** The containers that the kubelet has reported on, init containers first. */
export function reportedContainers({ spec, status }: Pod): readonly PodContainer[] {
  const podReadyAt = timeOf(status?.conditions?.find(isReadyCondition)?.lastTransitionTime);
  const firstRuns = status?.containerStatuses?.filter(({ restartCount }) => !restartCount) ?? [];
  const allStartedAt = Math.max(0, ...firstRuns.map(({ state }) => timeOf(state?.running?.startedAt)));
  const withSpecs = (
    specs: readonly Container[] = [],
    statuses: readonly ContainerStatus[] = [],
    isInitList: boolean,
  ): PodContainer[] =>
    statuses.map((each) => {
      const container = specs.find(({ name }) => name === each.name) ?? specFrom(each);
      const policy = container.restartPolicy ?? (isInitList ? 'OnFailure' : (spec?.restartPolicy ?? 'Always'));
      return {
        spec: container,
        status: each,
        isInit: isInitList && policy !== 'Always',
        isService: policy === 'Always',
        podReadyAt,
        allStartedAt: isInitList ? 0 : allStartedAt,
      };
    });
  return [
    ...withSpecs(spec?.initContainers, status?.initContainerStatuses, true),
    ...withSpecs(spec?.containers, status?.containerStatuses, false),
  ];
}

/** A saved pod may come without its spec. It is not slimmed either, so its status names the image. */
function specFrom(status: ContainerStatus): Container {
  const image = valueAt(status, 'image');
  return { name: status.name, image: typeof image === 'string' ? image : undefined };
}

/** Whether the kubelet is still preparing the container, and has reported no fault. */
export function isBeingCreated({ state }: ContainerStatus): boolean {
  return state?.waiting?.reason === 'ContainerCreating' || state?.waiting?.reason === 'PodInitializing';
}

export function hasEnded({ status }: Pod): boolean {
  return status?.phase === 'Succeeded' || status?.phase === 'Failed';
}

export function isLive(pod: Pod): boolean {
  return !pod.metadata.deletionTimestamp && !hasEnded(pod);
}

/** Whether the pod is that workload's, or is the workload itself. A ReplicaSet is named after the workload that made it. */
export function isPodOf({ name, uid }: PodOwner, pod: KubeObject): boolean {
  const owner = controllerOf(pod);
  const workloadName = owner?.kind === 'ReplicaSet' ? owner.name.replace(/-[^-]+$/, '') : undefined;
  return pod.metadata.uid === uid || owner?.uid === uid || (workloadName !== undefined && workloadName === name);
}

/** Identifies a pod's workload. Only a workload that makes ReplicaSets has a `name` here. */
export interface PodOwner {
  readonly uid: string;
  readonly name?: string;
}

export function asOwner({ kind, metadata: { name, uid = '' } }: KubeObject): PodOwner {
  return kind === 'Deployment' || kind === 'Rollout' ? { uid, name } : { uid };
}

export function isReady({ status }: Pod): boolean {
  return status?.conditions?.some(isReadyCondition) ?? false;
}

function isReadyCondition({ type, status }: { readonly type: string; readonly status: string }): boolean {
  return type === 'Ready' && status === 'True';
}

/** A fingerprint that changes whenever one of the pods is replaced or restarts. */
export function restartFingerprintOf(pods: readonly Pod[]): string {
  return pods
    .map((pod) => `${pod.metadata.uid}:${reportedContainers(pod).map(({ status }) => status.restartCount)}`)
    .join(' ');
}

/** The workload that a person would name for a pod. A ReplicaSet is named after its Deployment, followed by the pod's hash. */
export function workloadRefOf(pod: KubeObject): ObjectRef {
  const { namespace, labels = {} } = pod.metadata;
  const owner = isKind(pod, POD) ? controllerOf(pod) : undefined;
  // A saved pod may have been cut down by hand.
  if (!owner?.kind || !owner.name) return refOf(pod);
  const suffix = `-${labels['pod-template-hash']}`;
  return owner.kind === REPLICA_SET.kind && owner.name.endsWith(suffix)
    ? { ...DEPLOYMENT, namespace, name: owner.name.slice(0, -suffix.length) }
    : { apiVersion: owner.apiVersion, kind: owner.kind, namespace, name: owner.name };
}

/** An ephemeral volume's claim is named after the pod and the volume. */
export function claimNamesOf({ metadata, spec }: Pod): readonly string[] {
  return (spec?.volumes ?? []).flatMap(({ name, ephemeral, persistentVolumeClaim }) =>
    ephemeral ? `${metadata.name}-${name}` : (persistentVolumeClaim?.claimName ?? []),
  );
}

export function probePortOf(probe: ProbeAction | undefined): number | string | undefined {
  return (probe?.httpGet ?? probe?.tcpSocket ?? probe?.grpc)?.port;
}
