// The fields of a pod that the snapshot keeps. A rule that needs another field adds it here and in `snapshot/slim-pod.ts`.

import type * as k8s from '@kubernetes/client-node';
import type { KubeObject, Raw } from './object.js';

type Kept<Model, Field extends keyof Model> = Raw<Pick<Model, Field>>;

/** The snapshot keeps only whether the field is set. */
type Presence = unknown;

export interface Pod extends KubeObject {
  readonly metadata: Omit<KubeObject['metadata'], 'managedFields'>;
  readonly spec?: PodSpec;
  readonly status?: PodStatus;
}

export interface PodSpec
  extends Kept<
      k8s.V1PodSpec,
      | 'nodeName'
      | 'restartPolicy'
      | 'readinessGates'
      | 'schedulingGates'
      | 'imagePullSecrets'
      | 'serviceAccountName'
      | 'resourceClaims'
      | 'hostNetwork'
    >,
    Placement {
  readonly resources?: Resources;
  /** Only the volumes that have one of the sources in `Volume` are kept. */
  readonly volumes?: readonly Volume[];
  readonly initContainers?: readonly Container[];
  readonly containers: readonly Container[];
}

/** These fields are kept only while the pod has no node. */
export type Placement = Kept<k8s.V1PodSpec, 'nodeSelector' | 'affinity' | 'tolerations' | 'topologySpreadConstraints'>;

/** A projected volume without a Secret is kept only while the pod is pending, or once a container has ended. */
type Volume = Kept<
  k8s.V1Volume,
  'name' | 'persistentVolumeClaim' | 'secret' | 'configMap' | 'image' | 'projected' | 'ephemeral'
>;

export interface Container
  extends Kept<k8s.V1Container, 'name' | 'image' | 'restartPolicy' | 'restartPolicyRules' | 'terminationMessagePolicy'>,
    ConfigurationSources {
  readonly resources?: Resources;
  /** `command` and `args` are kept only for an init container, while the pod is pending. */
  readonly command?: readonly string[];
  readonly args?: readonly string[];
  readonly ports?: readonly Kept<k8s.V1ContainerPort, 'name' | 'containerPort' | 'hostPort' | 'protocol'>[];
  readonly readinessProbe?: ProbeAction;
  readonly startupProbe?: ProbeAction;
  readonly livenessProbe?: ProbeTiming & ProbeAction;
  readonly lifecycle?: { readonly postStart?: Presence };
}

/** These are bulky, so from the pod's start until one of its containers has ended, only the variables from Secrets are kept. */
export interface ConfigurationSources extends Kept<k8s.V1Container, 'envFrom' | 'volumeMounts'> {
  readonly env?: readonly Kept<k8s.V1EnvVar, 'name' | 'valueFrom'>[];
}

/** Once the pod has a node, only the requests and the memory limit are kept. */
export type Resources = Kept<k8s.V1ResourceRequirements, 'limits' | 'requests'>;

export interface ProbeAction extends Kept<k8s.V1Probe, 'exec' | 'tcpSocket' | 'grpc'> {
  readonly httpGet?: Kept<k8s.V1HTTPGetAction, 'path' | 'port' | 'scheme'>;
}

export type ProbeTiming = Kept<
  k8s.V1Probe,
  'initialDelaySeconds' | 'periodSeconds' | 'timeoutSeconds' | 'failureThreshold'
>;

/** The kubelet's own conditions, except `Ready`, are left out while they are true. */
export interface PodStatus extends Kept<k8s.V1PodStatus, 'phase' | 'reason' | 'message' | 'conditions' | 'startTime'> {
  readonly initContainerStatuses?: readonly ContainerStatus[];
  readonly containerStatuses?: readonly ContainerStatus[];
}

/** `resources` is the memory limit that is in force, and is kept only once the container has ended. */
export type ContainerStatus = Kept<
  k8s.V1ContainerStatus,
  'name' | 'ready' | 'started' | 'restartCount' | 'state' | 'lastState' | 'resources'
>;
