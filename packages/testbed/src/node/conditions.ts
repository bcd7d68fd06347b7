import type { ContainerStatus, Role } from './container.js';
import type { Pod } from './host.js';

export type Phase = 'Pending' | 'Running' | 'Succeeded' | 'Failed';

export interface Observed {
  readonly role: Role;
  readonly status: ContainerStatus;
}

/** The reason and message may be null, because a patch has to clear them when a condition turns true. */
export interface Condition {
  readonly type: string;
  readonly status: 'True' | 'False';
  readonly reason: string | null;
  readonly message: string | null;
}

type FalseBecause = { readonly reason?: string; readonly message?: string } | undefined;

/** The conditions that a kubelet owns. */
export function conditionsOf(
  pod: Pod,
  phase: Phase,
  hasSandbox: boolean,
  containers: readonly Observed[],
): Condition[] {
  const unready = whyNotReady(phase, containers);
  return [
    condition('PodReadyToStartContainers', hasSandbox ? undefined : {}),
    {
      ...condition('Initialized', whyNotInitialized(containers)),
      ...(phase === 'Succeeded' && { reason: 'PodCompleted' }),
    },
    condition('Ready', unready ?? whyGatesAreClosed(pod)),
    condition('ContainersReady', unready),
    condition('PodScheduled', undefined),
  ];
}

function condition(type: string, falseBecause: FalseBecause): Condition {
  const { reason = null, message = null } = falseBecause ?? {};
  return { type, status: falseBecause ? 'False' : 'True', reason, message };
}

const names = (containers: readonly Observed[]): string => `[${containers.map(({ status }) => status.name).join(' ')}]`;

function whyNotInitialized(containers: readonly Observed[]): FalseBecause {
  // A sidecar that crashes later does not undo initialization.
  if (containers.some(({ role, status }) => role === 'main' && status.containerID)) return undefined;
  const pending = containers.filter(
    ({ role, status }) => (role === 'init' && !status.ready) || (role === 'sidecar' && !status.started),
  );
  if (pending.length === 0) return undefined;
  return { reason: 'ContainersNotInitialized', message: `containers with incomplete status: ${names(pending)}` };
}

function whyNotReady(phase: Phase, containers: readonly Observed[]): FalseBecause {
  if (phase === 'Succeeded') return { reason: 'PodCompleted' };
  if (phase === 'Failed') return { reason: 'PodFailed' };
  const unready = containers.filter(({ role, status }) => role !== 'init' && !status.ready);
  if (unready.length === 0) return undefined;
  return { reason: 'ContainersNotReady', message: `containers with unready status: ${names(unready)}` };
}

function whyGatesAreClosed({ spec, status }: Pod): FalseBecause {
  const messages = (spec.readinessGates ?? []).flatMap(({ conditionType }) => {
    const found = status?.conditions?.find(({ type }) => type === conditionType);
    if (!found) return [`corresponding condition of pod readiness gate "${conditionType}" does not exist.`];
    if (found.status === 'True') return [];
    return [`the status of pod readiness gate "${conditionType}" is not "True", but ${found.status}`];
  });
  return messages.length > 0 ? { reason: 'ReadinessGatesNotReady', message: messages.join(', ') } : undefined;
}
