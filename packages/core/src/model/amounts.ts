import type { V1Container, V1PodSpec } from '@kubernetes/client-node';
import { containersOf } from './kinds.js';
import type { Raw } from './object.js';
import { quantityOf } from './quantity.js';

export type RequestsOrLimits = 'requests' | 'limits';

/** Multiply a limit by this before comparing a sum with it, because sums of millicores have rounding errors. */
export const ROUNDING_TOLERANCE = 1 + 1e-9;

type WithResources = Raw<Pick<V1Container, 'resources' | 'restartPolicy'>>;

/** The fields of a pod's spec that decide its requests and limits. */
interface PodResources extends Raw<Pick<V1PodSpec, 'resources' | 'overhead'>> {
  readonly initContainers?: readonly WithResources[];
  readonly containers: readonly WithResources[];
}

/** The pod's total: that of its containers and sidecars together, or of its largest init container if that is more. */
export function podResourceTotal(spec: PodResources, side: RequestsOrLimits, resource: string): number {
  const amountIn = (part: WithResources): number => quantityOf(part.resources?.[side]?.[resource]) || 0;
  let sidecars = 0;
  let peak = 0;
  for (const container of spec.initContainers ?? []) {
    if (container.restartPolicy === 'Always') sidecars += amountIn(container);
    else peak = Math.max(peak, sidecars + amountIn(container));
  }
  const running = spec.containers.reduce((sum, container) => sum + amountIn(container), sidecars);
  const total = amountIn(spec) || Math.max(peak, running);
  return total && total + (quantityOf(spec.overhead?.[resource]) || 0);
}

export function requestedResources(spec: PodResources): readonly string[] {
  return [
    ...new Set([spec, ...containersOf({ spec })].flatMap(({ resources }) => Object.keys(resources?.requests ?? {}))),
  ];
}

/** Formats an amount as `1500m`, `2Gi` or `3`. */
export function amountText(amount: number, resource: string): string {
  if (/cpu$/.test(resource)) return Number.isInteger(amount) ? `${amount}` : `${Math.round(amount * 1000)}m`;
  const power = /memory|storage|hugepages/.test(resource)
    ? [3, 2, 1].find((each) => amount >= 1024 ** each)
    : undefined;
  return power ? `${Number((amount / 1024 ** power).toFixed(2))}${' KMG'[power]}i` : `${amount}`;
}
