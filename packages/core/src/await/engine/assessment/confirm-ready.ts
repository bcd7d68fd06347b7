import { describeHint } from '../../../model/hint.js';
import type { Pod } from '../../../model/kinds.js';
import { hasEnded, isLive, isReady, reportedContainers, restartFingerprintOf } from '../../../model/pod.js';
import type { PodCounts } from '../../../model/report.js';
import { count } from '../../../model/text.js';
import { confirmByPods } from '../../readiness/confirm-by-pods.js';
import { requiredPods } from '../../readiness/replicas.js';
import { type Context, failed, progressing, type Rollout, type Verdict } from '../../readiness/verdict.js';
import type { RuleResult } from '../../rules/user-rules.js';
import type { Settings } from '../options.js';

/**
 * Applies the checks that follow a `ready` verdict: the pods must confirm it, and `--wait-for-old-pods` and
 * `--stable-for` must be satisfied. The first check is skipped if the user's own rule is met.
 */
export function confirmReady(
  { verdict, isMet }: RuleResult,
  rollout: Rollout | undefined,
  { stableForMs, minReady, waitForOldPods }: Settings,
  context: Context,
): Verdict {
  if (verdict.state !== 'ready' || verdict.isFinal) return verdict;
  const { replicas } = verdict;
  const needed = requiredPods(replicas?.desired ?? 1, minReady);
  const confirmed = rollout && !isMet ? confirmByPods(verdict, rollout, needed, context, stableForMs) : verdict;
  const lingering = waitForOldPods && rollout && replicas ? oldPodsRemain(rollout, replicas) : undefined;
  return lingering ?? (stableForMs ? untilStable(confirmed, rollout, stableForMs, replicas) : confirmed);
}

function oldPodsRemain({ seesPods, old }: Rollout, replicas: PodCounts): Verdict | undefined {
  if (!seesPods)
    return progressing('OldPodsRemain', 'old pods cannot be seen without permission to list them', { replicas });
  const remaining = old.filter((pod) => !hasEnded(pod)).length;
  return remaining > 0
    ? progressing('OldPodsRemain', `${count(remaining, 'old pod')} yet to stop`, { replicas })
    : undefined;
}

function untilStable(
  verdict: Verdict,
  rollout: Rollout | undefined,
  stableForMs: number,
  replicas: PodCounts | undefined,
): Verdict {
  const { next, limitMs = 0 } = verdict.hold ?? { next: verdict };
  if (next.state !== 'ready' || next.reason === 'Exists') return verdict;
  const id = restartFingerprintOf(rollout?.current.filter((pod) => isLive(pod) && isReady(pod)) ?? []);
  // This hold replaces the one from `confirmByPods`, so that an occasional probe failure does not restart the period.
  return progressing('Stabilizing', `${next.message}; checking that it stays ready`, {
    replicas,
    hold: { id, remainingMs: Number.POSITIVE_INFINITY, limitMs: Math.max(stableForMs, limitMs), next },
  });
}

/** For `--stable-for`: each pod's crash count at the start of its stable period, by pod UID. */
export type StableWindow = ReadonlyMap<string | undefined, number>;

function crashesOf(pod: Pod): number {
  return reportedContainers(pod)
    .filter(({ isService }) => isService)
    .reduce((total, { status }) => total + (status.restartCount ?? 0) + Number(!status.state?.running), 0);
}

/**
 * Fails the workload if a pod crashes during the `--stable-for` period, which starts when the whole workload is first
 * ready. A deleted or evicted pod does not count as a crash.
 */
export function withStableWindow(
  verdict: Verdict,
  rollout: Rollout,
  before: StableWindow = new Map(),
): { readonly verdict: Verdict; readonly window: StableWindow } {
  const pods = rollout.current.filter(isLive);
  const crashed = pods.find((pod) => crashesOf(pod) > (before.get(pod.metadata.uid) ?? Number.POSITIVE_INFINITY));
  if (crashed) {
    const message = `pod ${crashed.metadata.name} crashed after it was ready, and --stable-for allows no restart`;
    const cause = { reason: 'NotStable', message, hint: describeHint(crashed) } as const;
    return { verdict: failed(cause, { replicas: verdict.replicas }), window: before };
  }
  const stable = verdict.reason === 'Stabilizing' ? pods.filter(isReady) : [];
  return { verdict, window: new Map([...stable.map((pod) => [pod.metadata.uid, crashesOf(pod)] as const), ...before]) };
}
