import { conditionOf } from '../../model/conditions.js';
import { type Pod, timeOf } from '../../model/kinds.js';
import { isReady, type PodContainer, reportedContainers } from '../../model/pod.js';
import { type Identity, toIdentity } from './identity.js';

const HEALTH_BY_URGENCY = ['failing', 'starting', 'ready', 'done', 'leaving'] as const;
export type Health = (typeof HEALTH_BY_URGENCY)[number];

export interface ContainerSummary {
  readonly name: string;
  readonly image: string;
  readonly isInit: boolean;
  readonly isRunning: boolean;
  readonly health: Health;
  /** In kubectl's words, such as `CrashLoopBackOff`. */
  readonly status: string;
  readonly restarts: number;
}

export interface PodSummary {
  readonly identity: Identity;
  readonly name: string;
  readonly health: Health;
  readonly status: string;
  readonly restarts: number;
  readonly createdAt: number;
  readonly node: string | undefined;
  /** Init containers first. */
  readonly containers: readonly ContainerSummary[];
  /** The index of the container whose log to show first: the one in trouble, or else kubectl's default. */
  readonly logContainer: number;
}

/** The least healthy pod comes first. */
export function summarisePods(pods: readonly Pod[]): readonly PodSummary[] {
  const urgency = ({ health }: PodSummary): number => HEALTH_BY_URGENCY.indexOf(health);
  return pods.map(summarisePod).sort((a, b) => urgency(a) - urgency(b));
}

function summarisePod(pod: Pod): PodSummary {
  const containers = reportedContainers(pod).map(summariseContainer);
  return {
    identity: toIdentity(pod),
    name: pod.metadata.name,
    ...podHealth(pod, containers),
    restarts: containers.reduce((sum, { restarts }) => sum + restarts, 0),
    createdAt: timeOf(pod.metadata.creationTimestamp),
    node: pod.spec?.nodeName,
    containers,
    logContainer: logContainerOf(pod, containers),
  };
}

function logContainerOf({ metadata }: Pod, containers: readonly ContainerSummary[]): number {
  const preferred = metadata.annotations?.['kubectl.kubernetes.io/default-container'];
  const chosen =
    worstOf(containers) ??
    containers.find(({ name }) => name === preferred) ??
    containers.find(({ isInit }) => !isInit);
  return chosen ? containers.indexOf(chosen) : 0;
}

type HealthAndStatus = Pick<PodSummary, 'health' | 'status'>;

function podHealth(pod: Pod, containers: readonly ContainerSummary[]): HealthAndStatus {
  const { phase, reason } = pod.status ?? {};
  if (pod.metadata.deletionTimestamp) return { health: 'leaving', status: 'Terminating' };
  if (phase === 'Succeeded') return { health: 'done', status: 'Completed' };
  const worst = worstOf(containers);
  if (phase === 'Failed') return { health: 'failing', status: reason ?? worst?.status ?? 'Failed' };
  if (isReady(pod)) return { health: 'ready', status: 'Running' };
  if (worst) return { health: worst.health, status: `${worst.isInit ? 'Init:' : ''}${worst.status}` };
  if (containers.length > 0) return { health: 'starting', status: 'Running, not ready' };
  return { health: 'starting', status: conditionOf(pod, 'PodScheduled', 'False')?.reason || 'Pending' };
}

/** The container that keeps a pod from being ready, if one does. */
function worstOf(containers: readonly ContainerSummary[]): ContainerSummary | undefined {
  return (
    containers.find(({ health }) => health === 'failing') ?? containers.find(({ health }) => health === 'starting')
  );
}

function summariseContainer(container: PodContainer): ContainerSummary {
  const { spec, status, isInit } = container;
  return {
    name: spec.name,
    image: spec.image ?? '',
    isInit,
    isRunning: Boolean(status.state?.running),
    ...containerHealth(container),
    restarts: status.restartCount,
  };
}

function containerHealth({ status: { state, ready }, isInit, isService }: PodContainer): HealthAndStatus {
  if (state?.running && ready) return { health: 'ready', status: 'Running' };
  if (state?.running) return { health: 'starting', status: isInit ? 'Running' : 'Running, not ready' };
  if (state?.terminated) {
    const { exitCode, reason = 'Error' } = state.terminated;
    if (exitCode === 0 && !isService) return { health: 'done', status: 'Completed' };
    return { health: 'failing', status: /^(Error|Completed)$/.test(reason) ? `Exit code ${exitCode}` : reason };
  }
  const status = state?.waiting?.reason ?? 'ContainerCreating';
  return { health: /^(ContainerCreating|PodInitializing)$/.test(status) ? 'starting' : 'failing', status };
}
