import type { ContainerStatus, Role } from './container.js';
import type { Pod } from './host.js';

export type Phase = 'Pending' | 'Running' | 'Succeeded' | 'Failed';

export interface Observed {
  readonly role: Role;
  readonly status: ContainerStatus;
}

/** Nulls, because a patch has to clear the reason and message of a condition that has turned true. */
export interface Condition {
  readonly type: string;
  readonly status: 'True' | 'False';
  readonly reason: string | null;
  readonly message: string | null;
}

type Obstacle = { readonly reason?: string; readonly message?: string } | undefined;

/** The conditions that a kubelet owns. */
export function conditionsOf(
  pod: Pod,
  phase: Phase,
  hasSandbox: boolean,
  containers: readonly Observed[],
): Condition[] {
  const unready = readinessObstacle(phase, containers);
  return [
    condition('PodReadyToStartContainers', hasSandbox ? undefined : {}),
    { ...condition('Initialized', initObstacle(containers)), ...(phase === 'Succeeded' && { reason: 'PodCompleted' }) },
    condition('Ready', unready ?? gateObstacle(pod)),
    condition('ContainersReady', unready),
    condition('PodScheduled', undefined),
  ];
}

function condition(type: string, obstacle: Obstacle): Condition {
  const { reason = null, message = null } = obstacle ?? {};
  return { type, status: obstacle ? 'False' : 'True', reason, message };
}

const names = (containers: readonly Observed[]): string => `[${containers.map(({ status }) => status.name).join(' ')}]`;

function initObstacle(containers: readonly Observed[]): Obstacle {
  // A sidecar that crashes later does not undo initialization.
  if (containers.some(({ role, status }) => role === 'main' && status.containerID)) return undefined;
  const pending = containers.filter(
    ({ role, status }) => (role === 'init' && !status.ready) || (role === 'sidecar' && !status.started),
  );
  if (pending.length === 0) return undefined;
  return { reason: 'ContainersNotInitialized', message: `containers with incomplete status: ${names(pending)}` };
}

function readinessObstacle(phase: Phase, containers: readonly Observed[]): Obstacle {
  if (phase === 'Succeeded') return { reason: 'PodCompleted' };
  if (phase === 'Failed') return { reason: 'PodFailed' };
  const unready = containers.filter(({ role, status }) => role !== 'init' && !status.ready);
  if (unready.length === 0) return undefined;
  return { reason: 'ContainersNotReady', message: `containers with unready status: ${names(unready)}` };
}

function gateObstacle({ spec, status }: Pod): Obstacle {
  const complaints = (spec.readinessGates ?? []).flatMap(({ conditionType }) => {
    const found = status?.conditions?.find(({ type }) => type === conditionType);
    if (!found) return [`corresponding condition of pod readiness gate "${conditionType}" does not exist.`];
    if (found.status === 'True') return [];
    return [`the status of pod readiness gate "${conditionType}" is not "True", but ${found.status}`];
  });
  return complaints.length > 0 ? { reason: 'ReadinessGatesNotReady', message: complaints.join(', ') } : undefined;
}
