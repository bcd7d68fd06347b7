import type { FaultProxy, FaultProxyOptions, SeenRequest } from '@rollout-await/testbed';
import { deployment } from './manifests.js';
import type { Namespace } from './namespace.js';
import { HELD, IS_HELD, startWait } from './waiting.js';

export const LOST = 'contact is lost';
export const RESTORED = 'contact is restored';

/** A wait for `deploy/web` through a fault proxy, once it is watching a pod that stays held until `release`. */
export async function heldBehindProxy(
  ns: Namespace,
  options: Partial<FaultProxyOptions> = {},
  flags = '',
): Promise<{ proxy: FaultProxy; run: ReturnType<typeof startWait> }> {
  const [proxy] = await Promise.all([ns.faultProxy(options), ns.apply(deployment('web', HELD))]);
  const run = startWait(ns, `deploy/web ${flags}`.trim(), { kubeconfig: proxy.kubeconfig });
  await run.untilOutput(IS_HELD);
  // Each list is followed by its watch, though a busy server may make it take several tries.
  await ns.until(() => ['deployments', 'replicasets', 'pods'].every((plural) => asked(proxy, plural).at(-1)?.isWatch));
  return { proxy, run };
}

export function asked({ requests }: FaultProxy, plural: string): readonly SeenRequest[] {
  return requests.filter(({ path }) => path.endsWith(`/${plural}`));
}

/** The most requests in any one second. A slow machine can only lower it. */
export function peakRate(requests: readonly SeenRequest[]): number {
  const from = (start: number): number => requests.filter(({ atMs }) => atMs >= start && atMs < start + 1000).length;
  return Math.max(0, ...requests.map(({ atMs }) => from(atMs)));
}
