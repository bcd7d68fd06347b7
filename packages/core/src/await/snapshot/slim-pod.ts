import { reportedContainers } from '../../model/pod.js';
import type {
  ConfigurationSources,
  Container,
  ContainerStatus,
  Placement,
  Pod,
  PodSpec,
  PodStatus,
  ProbeAction,
  ProbeTiming,
  Resources,
} from '../../model/slim-pod.js';

/** Requires every field to be listed, so that `Pod` cannot declare a field that slimming drops. */
type Complete<Shape> = { readonly [Field in keyof Required<Shape>]: Shape[Field] };

const ROUTINE_CONDITIONS = new Set(['PodScheduled', 'Initialized', 'ContainersReady', 'PodReadyToStartContainers']);
const PRESENT = {};
const HAS_POST_START = { postStart: PRESENT };

/** Reduces a pod from the server to the fields that `Pod` declares. */
export function slimPod(pod: Pod): Pod {
  const { apiVersion, kind, metadata, spec, status } = pod;
  const hasEnding = reportedContainers(pod).some(({ status }) => status.restartCount || status.state?.terminated);
  const isPending = status?.phase === 'Pending';
  return {
    apiVersion,
    kind,
    metadata,
    spec: spec && slimSpec(spec, hasEnding || isPending, isPending),
    status: status && slimStatus(status),
  };
}

/**
 * Keeps ConfigMap and Secret references if `keepsSources`, for a pod that is pending or has had a container end.
 * Otherwise it keeps mainly the Secret references, which masking needs.
 */
function slimSpec(spec: PodSpec, keepsSources: boolean, isPending: boolean): Complete<Omit<PodSpec, keyof Placement>> {
  const isPlaced = Boolean(spec.nodeName);
  const container = (each: Container): Container => ({
    ...slimContainer(each, isPlaced),
    ...(keepsSources ? sourcesOf(each) : secretVariablesOf(each)),
  });
  return {
    nodeName: spec.nodeName,
    restartPolicy: spec.restartPolicy,
    readinessGates: spec.readinessGates,
    schedulingGates: spec.schedulingGates,
    imagePullSecrets: spec.imagePullSecrets,
    serviceAccountName: spec.serviceAccountName,
    resourceClaims: spec.resourceClaims,
    hostNetwork: spec.hostNetwork,
    ...(!isPlaced && placementOf(spec)),
    resources: isPlaced ? slimResources(spec.resources) : spec.resources,
    volumes: spec.volumes?.filter(
      (each) =>
        each.persistentVolumeClaim ??
        each.secret ??
        each.configMap ??
        each.image ??
        (isPending ? each.ephemeral : undefined) ??
        (keepsSources ? each.projected : each.projected?.sources?.some(({ secret }) => secret)),
    ),
    initContainers: spec.initContainers?.map((each) => ({
      ...container(each),
      ...(isPending && { command: each.command, args: each.args }),
    })),
    containers: spec.containers?.map(container),
  };
}

function placementOf({ nodeSelector, affinity, tolerations, topologySpreadConstraints }: PodSpec): Complete<Placement> {
  return { nodeSelector, affinity, tolerations, topologySpreadConstraints };
}

function slimContainer(
  container: Container,
  isPlaced: boolean,
): Complete<Omit<Container, keyof ConfigurationSources | 'command' | 'args'>> {
  return {
    name: container.name,
    image: container.image,
    restartPolicy: container.restartPolicy,
    restartPolicyRules: container.restartPolicyRules,
    terminationMessagePolicy:
      container.terminationMessagePolicy === 'File' ? undefined : container.terminationMessagePolicy,
    resources: isPlaced ? slimResources(container.resources) : container.resources,
    ports: container.ports,
    readinessProbe: container.readinessProbe && actionOf(container.readinessProbe),
    startupProbe: container.startupProbe && actionOf(container.startupProbe),
    livenessProbe: container.livenessProbe && {
      ...timingOf(container.livenessProbe),
      ...actionOf(container.livenessProbe),
    },
    lifecycle: container.lifecycle?.postStart ? HAS_POST_START : undefined,
  };
}

function sourcesOf({ env, envFrom, volumeMounts }: Container): Complete<ConfigurationSources> {
  return { env: env?.filter(({ valueFrom }) => valueFrom), envFrom, volumeMounts };
}

function secretVariablesOf(container: Container): ConfigurationSources {
  const env = container.env?.filter(({ valueFrom }) => valueFrom?.secretKeyRef);
  const envFrom = container.envFrom?.filter(({ secretRef }) => secretRef);
  return { ...(env?.length && { env }), ...(envFrom?.length && { envFrom }) };
}

function actionOf({ httpGet, exec, tcpSocket, grpc }: ProbeAction): ProbeAction {
  if (httpGet) return { httpGet: { path: httpGet.path, port: httpGet.port, scheme: httpGet.scheme } };
  return exec ? { exec } : tcpSocket ? { tcpSocket } : { grpc };
}

function timingOf(probe: ProbeTiming): Complete<ProbeTiming> {
  const { initialDelaySeconds, periodSeconds, timeoutSeconds, failureThreshold } = probe;
  return { initialDelaySeconds, periodSeconds, timeoutSeconds, failureThreshold };
}

function slimResources(resources: Resources | undefined): Resources | undefined {
  return resources?.requests ? { ...memoryLimitOf(resources), requests: resources.requests } : memoryLimitOf(resources);
}

function memoryLimitOf(resources: Resources | undefined): Resources | undefined {
  const memory = resources?.limits?.memory;
  return memory ? { limits: { memory } } : undefined;
}

function slimStatus(status: PodStatus): Complete<PodStatus> {
  return {
    phase: status.phase,
    startTime: status.startTime,
    reason: status.reason,
    message: status.message,
    conditions: status.conditions?.filter((each) => each.status !== 'True' || !ROUTINE_CONDITIONS.has(each.type)),
    initContainerStatuses: status.initContainerStatuses?.map(slimContainerStatus),
    containerStatuses: status.containerStatuses?.map(slimContainerStatus),
  };
}

function slimContainerStatus(status: ContainerStatus): Complete<ContainerStatus> {
  const { name, ready, started, restartCount, state, lastState } = status;
  const resources = restartCount || state?.terminated ? memoryLimitOf(status.resources) : undefined;
  return { name, ready, started, restartCount, state, lastState, resources };
}
