import { hasEnded, isLive, isReady, runsOf } from '../../../model/pod.js';
import type { PodCounts } from '../../../model/report.js';
import { count } from '../../../model/text.js';
import { confirmByPods } from '../../readiness/confirm-by-pods.js';
import { required } from '../../readiness/replicas.js';
import { type Context, progressing, type Rollout, type Verdict } from '../../readiness/verdict.js';
import type { RuleResult } from '../../rules/user-rules.js';
import type { Settings } from '../options.js';

/** What must hold beyond "ready". Where the user's own rule is met, the pods are not asked to bear it out. */
export function confirmReady(
  { verdict, isMet }: RuleResult,
  rollout: Rollout | undefined,
  { stableForMs, minReady, waitForOldPods }: Settings,
  context: Context,
): Verdict {
  if (verdict.state !== 'ready' || verdict.isFinal) return verdict;
  const { replicas } = verdict;
  const needed = required(replicas?.desired ?? 1, minReady);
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
  const id = runsOf(rollout?.current.filter((pod) => isLive(pod) && isReady(pod)) ?? []);
  // This replaces the pods' own hold, so that a probe that fails now and then does not start the stable period again.
  return progressing('Stabilizing', `${next.message}; checking that it stays so`, {
    replicas,
    hold: { id, remainingMs: Number.POSITIVE_INFINITY, limitMs: Math.max(stableForMs, limitMs), next },
  });
}
