import { diagnose } from '../diagnosis/diagnose.js';
import type { Finding } from '../model/finding.js';
import { type KubeObject, labelOf, refOf } from '../model/object.js';
import { hasEnded, isLive, isReady, podSettleMs, runsOf } from '../model/pod.js';
import { count, kubectl } from '../model/text.js';
import { judgeKind } from '../readiness/judge.js';
import { confirmByPods, required } from '../readiness/replicas.js';
import { failed, progressing, type Rollout, type Verdict } from '../readiness/verdict.js';
import type { Evidence } from '../snapshot/evidence.js';
import { unmetExpectation } from './expectations.js';
import type { Settings } from './options.js';
import type { Target } from './target.js';

/** The target's object as this run first and last saw it. */
export interface Sightings {
  readonly first: KubeObject;
  readonly last: KubeObject;
}

/** Everything that the snapshot says about one target, with no regard to how long it has been so. */
export interface Assessment {
  readonly seen: Sightings | undefined;
  readonly verdict: Verdict;
  readonly findings: readonly Finding[];
  readonly settings: Settings;
  /** Changes when another revision is awaited. */
  readonly revision: string;
  /** The UIDs of the awaited pods that are up, or done. */
  readonly achievers: readonly string[];
}

interface Situation {
  readonly target: Target;
  readonly seen: Sightings | undefined;
  readonly settings: Settings;
  readonly evidence: Evidence;
  readonly now: number;
}

export function assess(situation: Situation): Assessment | 'unknown' | 'missing' {
  const { target, settings, evidence } = situation;
  const { ref, written } = target;
  const live = evidence.find(ref, ref.namespace, ref.name);
  if (live === undefined) return 'unknown';

  const uid = written?.uid ?? situation.seen?.last.metadata.uid;
  const isSame = live !== null && (uid === undefined || live.metadata.uid === uid);
  if (live && (isSame || settings.mode === 'follow')) {
    return assessObject(situation, { first: (isSame && situation.seen?.first) || live, last: live });
  }
  if (!situation.seen && !written) return 'missing';
  const last = situation.seen && assessObject(situation, situation.seen);
  if (last?.verdict.isFinal && !live) return last;
  const message = live ? 'deleted, and created again as another object' : 'deleted before it was seen to be ready';
  const hint = kubectl(ref.namespace, 'get', 'events', '--field-selector', `involvedObject.name=${ref.name}`);
  return bare(situation, situation.seen, failed({ reason: 'Deleted', message, hint }));
}

function bare({ settings }: Situation, seen: Sightings | undefined, verdict: Verdict): Assessment {
  return { seen, verdict, findings: verdict.findings ?? [], settings, revision: '', achievers: [] };
}

function assessObject(situation: Situation, seen: Sightings): Assessment {
  const { target, settings, evidence, now } = situation;
  const object = seen.last;
  const { verdict: own, rollout } = judgeKind(object, {
    evidence,
    now,
    first: seen.first,
    minReady: settings.minReady,
  });
  const override =
    (own.isFinal ? undefined : beingDeleted(object)) ?? unmetExpectation(object, rollout, target.written, settings);
  if (override) return bare(situation, seen, override);

  const verdict = own.state === 'ready' && !own.isFinal ? scrutinise(own, rollout, situation) : own;
  const diagnosis = rollout && verdict.state !== 'ready' ? diagnose(rollout, evidence, now) : [];
  const achievers = (rollout?.current ?? []).filter(
    (pod) => pod.status?.phase === 'Succeeded' || (isReady(pod) && podSettleMs(pod, now) === 0),
  );
  return {
    seen,
    verdict,
    findings: [...(verdict.findings ?? []), ...diagnosis],
    settings,
    revision: rollout?.id ?? '',
    achievers: achievers.map((pod) => pod.metadata.uid ?? ''),
  };
}

function beingDeleted(object: KubeObject): Verdict | undefined {
  const { deletionTimestamp, finalizers = [], namespace } = object.metadata;
  if (!deletionTimestamp) return undefined;
  const message = `it is being deleted${finalizers.length > 0 ? `, and waits for the finalizers ${finalizers.join(', ')}` : ''}`;
  return failed({ reason: 'Deleted', message, hint: kubectl(namespace, 'describe', labelOf(refOf(object))) });
}

/** What must hold beyond the controller's own "ready". */
function scrutinise(own: Verdict, rollout: Rollout | undefined, { settings, now }: Situation): Verdict {
  const { stableForMs, minReady, waitForOldPods } = settings;
  const { replicas } = own;
  const needed = required(replicas?.desired ?? 1, minReady);
  const verdict = rollout ? confirmByPods(own, rollout, needed, stableForMs === undefined ? now : undefined) : own;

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

/** Kinds that wait on pods, and so cannot be what a crashing pod is waiting for. */
const FOLLOWERS = new Set(['Service', 'Ingress', 'HorizontalPodAutoscaler', 'PodDisruptionBudget', 'APIService']);

/** On its way up, with nothing known against it. */
export function isStarting({ seen, verdict, findings }: Assessment): boolean {
  return (
    verdict.state === 'progressing' &&
    // Only the policy ends a hold, so here it can look like starting for ever.
    !verdict.hold &&
    findings.every(({ severity }) => severity === 'slow') &&
    !FOLLOWERS.has(seen?.last.kind ?? '')
  );
}
