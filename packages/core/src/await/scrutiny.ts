import type { Clock } from '../model/clock.js';
import type { Finding } from '../model/finding.js';
import { hasEnded, isLive, isReady, runsOf } from '../model/pod.js';
import { count } from '../model/text.js';
import { confirmByPods, required } from '../readiness/replicas.js';
import { progressing, type Rollout, type Verdict } from '../readiness/verdict.js';
import type { Settings } from './options.js';

/** What must hold beyond "ready". Where that was the user's own rule, the pods get no say. */
export function scrutinise(
  own: Verdict,
  rollout: Rollout | undefined,
  settings: Settings,
  clock: Clock,
  isByUser: boolean,
): Verdict {
  const { stableForMs, minReady, waitForOldPods } = settings;
  const { replicas } = own;
  const needed = required(replicas?.desired ?? 1, minReady);
  const verdict =
    rollout && !isByUser ? confirmByPods(own, rollout, needed, stableForMs === undefined ? clock : undefined) : own;

  if (waitForOldPods && rollout && replicas) {
    if (!rollout.seesPods)
      return progressing('OldPodsRemain', 'old pods cannot be seen without permission to list them', { replicas });
    const remaining = rollout.old.filter((pod) => !hasEnded(pod)).length;
    if (remaining > 0) return progressing('OldPodsRemain', `${count(remaining, 'old pod')} yet to stop`, { replicas });
  }
  if (verdict.state !== 'ready' || !stableForMs || verdict.reason === 'Exists') return verdict;
  const id = runsOf(rollout?.current.filter((pod) => isLive(pod) && isReady(pod)) ?? []);
  return progressing('Stabilizing', `${verdict.message}; checking that it stays so`, {
    replicas,
    hold: { id, remainingMs: Number.POSITIVE_INFINITY, limitMs: stableForMs, next: verdict },
  });
}

/** Silence does not pass under `--strict`, nor while the object's own pods are known to be in trouble. */
export function withoutBlindFaith(verdict: Verdict, findings: readonly Finding[], { strict }: Settings): Verdict {
  const { state, reason, message } = verdict.hold?.next ?? verdict;
  return state === 'unverified' && (strict || findings.length > 0) ? progressing(reason, message) : verdict;
}
