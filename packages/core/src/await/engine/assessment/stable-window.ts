import { describe } from '../../../model/hint.js';
import type { Pod } from '../../../model/kinds.js';
import { isLive, isReady, reportedContainers } from '../../../model/pod.js';
import { failed, type Rollout, type Verdict } from '../../readiness/verdict.js';

/** Under `--stable-for`: by UID, how often each pod of the awaited revision had crashed when its window began. */
export type StableWindow = ReadonlyMap<string | undefined, number>;

function crashesOf(pod: Pod): number {
  return reportedContainers(pod)
    .filter(({ isService }) => isService)
    .reduce((total, { status }) => total + (status.restartCount ?? 0) + Number(!status.state?.running), 0);
}

/** The window begins when the whole workload is first ready. A pod that is deleted or evicted has not crashed. */
export function withStableWindow(
  verdict: Verdict,
  rollout: Rollout,
  before: StableWindow = new Map(),
): { readonly verdict: Verdict; readonly window: StableWindow } {
  const pods = rollout.current.filter(isLive);
  const crashed = pods.find((pod) => crashesOf(pod) > (before.get(pod.metadata.uid) ?? Number.POSITIVE_INFINITY));
  if (crashed) {
    const message = `pod ${crashed.metadata.name} crashed after it was ready, and --stable-for allows no restart`;
    const grounds = { reason: 'NotStable', message, hint: describe(crashed) } as const;
    return { verdict: failed(grounds, { replicas: verdict.replicas }), window: before };
  }
  const stable = verdict.reason === 'Stabilizing' ? pods.filter(isReady) : [];
  return { verdict, window: new Map([...stable.map((pod) => [pod.metadata.uid, crashesOf(pod)] as const), ...before]) };
}
