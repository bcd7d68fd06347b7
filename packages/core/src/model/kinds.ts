import type * as k8s from '@kubernetes/client-node';
import { valueAt } from './json.js';
import { groupKindOf, type KubeObject, type Raw, type TypeRef } from './object.js';
import type { Pod } from './slim-pod.js';
import { compareText } from './text.js';

export type Typed<Model> = KubeObject & Raw<Model>;

export type { Pod };
export type PodTemplate = Raw<k8s.V1PodTemplateSpec>;
export type KubeEvent = Typed<k8s.CoreV1Event>;
export type Deployment = Typed<k8s.V1Deployment>;
export type ReplicaSet = Typed<k8s.V1ReplicaSet>;
export type StatefulSet = Typed<k8s.V1StatefulSet>;
export type DaemonSet = Typed<k8s.V1DaemonSet>;
export type ControllerRevision = Typed<k8s.V1ControllerRevision>;
export type Quota = Typed<k8s.V1ResourceQuota>;
export type Job = Typed<k8s.V1Job>;
export type Node = Typed<k8s.V1Node>;
export type Claim = Typed<k8s.V1PersistentVolumeClaim>;
export type Volume = Typed<k8s.V1PersistentVolume>;
export type NetworkPolicy = Typed<k8s.V1NetworkPolicy>;

/** An API version and a kind, with the type of its objects. `shape` is never set: it exists only for the compiler. */
export type Kind<Shape extends KubeObject = KubeObject> = TypeRef & { readonly shape?: Shape };

export const POD: Kind<Pod> = { apiVersion: 'v1', kind: 'Pod' };
export const EVENT: Kind<KubeEvent> = { apiVersion: 'v1', kind: 'Event' };
export const SERVICE: Kind<Typed<k8s.V1Service>> = { apiVersion: 'v1', kind: 'Service' };
export const INGRESS: Kind<Typed<k8s.V1Ingress>> = { apiVersion: 'networking.k8s.io/v1', kind: 'Ingress' };
export const SECRET: Kind = { apiVersion: 'v1', kind: 'Secret' };
export const CONFIG_MAP: Kind = { apiVersion: 'v1', kind: 'ConfigMap' };
export const SERVICE_ACCOUNT: Kind<Typed<k8s.V1ServiceAccount>> = { apiVersion: 'v1', kind: 'ServiceAccount' };
export const NODE: Kind<Node> = { apiVersion: 'v1', kind: 'Node' };
export const CLAIM: Kind<Claim> = { apiVersion: 'v1', kind: 'PersistentVolumeClaim' };
export const VOLUME: Kind<Volume> = { apiVersion: 'v1', kind: 'PersistentVolume' };
export const STORAGE_CLASS: Kind<Typed<k8s.V1StorageClass>> = { apiVersion: 'storage.k8s.io/v1', kind: 'StorageClass' };
export const PRIORITY_CLASS: Kind = { apiVersion: 'scheduling.k8s.io/v1', kind: 'PriorityClass' };
export const RUNTIME_CLASS: Kind = { apiVersion: 'node.k8s.io/v1', kind: 'RuntimeClass' };
export const RESOURCE_CLAIM: Kind = { apiVersion: 'resource.k8s.io/v1', kind: 'ResourceClaim' };
export const RESOURCE_CLAIM_TEMPLATE: Kind = { apiVersion: 'resource.k8s.io/v1', kind: 'ResourceClaimTemplate' };
export const DEVICE_CLASS: Kind = { apiVersion: 'resource.k8s.io/v1', kind: 'DeviceClass' };
export const INGRESS_CLASS: Kind = { apiVersion: 'networking.k8s.io/v1', kind: 'IngressClass' };
export const NETWORK_POLICY: Kind<NetworkPolicy> = { apiVersion: 'networking.k8s.io/v1', kind: 'NetworkPolicy' };
export const GATEWAY_GROUP = 'gateway.networking.k8s.io';
export const GATEWAY: Kind = { apiVersion: `${GATEWAY_GROUP}/v1`, kind: 'Gateway' };
export const GATEWAY_CLASS: Kind = { apiVersion: `${GATEWAY_GROUP}/v1`, kind: 'GatewayClass' };
export const AUTOSCALER: Kind<Typed<k8s.V2HorizontalPodAutoscaler>> = {
  apiVersion: 'autoscaling/v2',
  kind: 'HorizontalPodAutoscaler',
};
export const QUOTA: Kind<Quota> = { apiVersion: 'v1', kind: 'ResourceQuota' };
export const DEPLOYMENT: Kind<Deployment> = { apiVersion: 'apps/v1', kind: 'Deployment' };
export const REPLICA_SET: Kind<ReplicaSet> = { apiVersion: 'apps/v1', kind: 'ReplicaSet' };
export const STATEFUL_SET: Kind<StatefulSet> = { apiVersion: 'apps/v1', kind: 'StatefulSet' };
export const DAEMON_SET: Kind<DaemonSet> = { apiVersion: 'apps/v1', kind: 'DaemonSet' };
export const CONTROLLER_REVISION: Kind<ControllerRevision> = { apiVersion: 'apps/v1', kind: 'ControllerRevision' };
export const JOB: Kind<Job> = { apiVersion: 'batch/v1', kind: 'Job' };
export const CRON_JOB: Kind<Typed<k8s.V1CronJob>> = { apiVersion: 'batch/v1', kind: 'CronJob' };

export const WORKLOAD_KINDS: readonly Kind[] = [DEPLOYMENT, STATEFUL_SET, DAEMON_SET, JOB];

export function isKind<Shape extends KubeObject>(object: KubeObject, kind: Kind<Shape>): object is Shape {
  return object.kind === kind.kind && groupKindOf(object) === groupKindOf(kind);
}

/** The pod template of a workload or CronJob. A Pod is its own template, though one from the snapshot is slimmed. */
export function templateOf(object: KubeObject): PodTemplate | undefined {
  if (isKind(object, POD)) return object as PodTemplate;
  const template = valueAt(object, 'spec', 'template') ?? valueAt(object, 'spec', 'jobTemplate', 'spec', 'template');
  return Array.isArray(valueAt(template, 'spec', 'containers')) ? (template as PodTemplate) : undefined;
}

/** A Job, or a pod that is not restarted once it has done its work. */
export function runsToCompletion(object: KubeObject): boolean {
  const restarts = valueAt(object, 'spec', 'restartPolicy') ?? 'Always';
  return isKind(object, JOB) || (groupKindOf(object) === POD.kind && restarts !== 'Always');
}

export function isConfigMapOrSecret(type: TypeRef): boolean {
  return /^(ConfigMap|Secret)$/.test(groupKindOf(type));
}

/** The containers of a pod or a template, init containers first. */
export function containersOf<Item>(
  pod:
    | { readonly spec?: { readonly initContainers?: readonly Item[]; readonly containers: readonly Item[] } }
    | undefined,
): readonly Item[] {
  return [...(pod?.spec?.initContainers ?? []), ...(pod?.spec?.containers ?? [])];
}

export function controllerOf({ metadata }: KubeObject): Raw<k8s.V1OwnerReference> | undefined {
  return metadata.ownerReferences?.find((owner) => owner.controller);
}

/** Epoch milliseconds, or 0 for an absent or unreadable timestamp. */
export function timeOf(timestamp: string | null | undefined): number {
  return (timestamp && Date.parse(timestamp)) || 0;
}

/** A timestamp in whole seconds, as Kubernetes writes it. */
export function timestampOf(time: number): string {
  return new Date(time).toISOString().replace(/\.\d+Z$/, 'Z');
}

export function oldestFirst(a: KubeObject, b: KubeObject): number {
  return timeOf(a.metadata.creationTimestamp) - timeOf(b.metadata.creationTimestamp) || byName(a, b);
}

export function byName(a: KubeObject, b: KubeObject): number {
  return compareText(a.metadata.name, b.metadata.name);
}

/** When an event last happened. Its writers disagree on which field holds that. */
export function lastSeen(event: KubeEvent): number {
  return timeOf(
    event.series?.lastObservedTime ?? event.lastTimestamp ?? event.eventTime ?? event.metadata.creationTimestamp,
  );
}
