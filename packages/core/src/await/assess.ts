import { diagnose } from '../diagnosis/diagnose.js';
import type { Clock } from '../model/clock.js';
import type { Finding } from '../model/finding.js';
import { isOlder, type KubeObject } from '../model/object.js';
import { isReady, podSettleMs } from '../model/pod.js';
import { distrustIfUnchanged } from '../readiness/custom-resource.js';
import { beingDeleted, deleted, untilDeleted } from '../readiness/deletion.js';
import { judgeKind } from '../readiness/judge.js';
import { ownedRollouts } from '../readiness/owned.js';
import { type Context, progressing, type Verdict } from '../readiness/verdict.js';
import { overridesOf } from '../rules/annotations.js';
import { judgeByRule, readsStatus, ruleFor, waitsFor } from '../rules/user-rules.js';
import type { Evidence } from '../snapshot/evidence.js';
import { isSlimmed } from '../snapshot/slim.js';
import { unmetExpectation } from './expectations.js';
import { type Settings, withOverrides } from './options.js';
import { scrutinise, withoutBlindFaith } from './scrutiny.js';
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
  /** The run's, with the object's own annotations. */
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
  readonly clock: Clock;
}

const SKIPPED: Verdict = { state: 'unverified', reason: 'Skipped', message: 'not waited for, as its annotation asks' };

/** Throws an `InputError` for a bad annotation or rule. */
export function assess(situation: Situation): Assessment | 'unknown' | 'missing' {
  const { target, settings, seen } = situation;
  const { ref, written } = target;
  const live = readTarget(situation);
  // A shared feed may not have shown our write yet, and many kinds have no generation to tell by.
  if (live === undefined || isOlder(live?.metadata.resourceVersion, written?.resourceVersion)) return 'unknown';

  const uid = written?.uid ?? seen?.last.metadata.uid;
  const isSame = live !== null && (uid === undefined || live.metadata.uid === uid);
  const sightings = live ? { first: (isSame && seen?.first) || live, last: live } : undefined;
  if (waitsFor(settings, 'delete'))
    return bare(settings, isSame ? sightings : seen, untilDeleted(isSame ? live : null));
  if (sightings && (isSame || settings.mode === 'follow')) return assessObject(situation, sightings);
  if (!seen && !written)
    return waitsFor(settings, 'create')
      ? bare(settings, seen, progressing('NotCreated', 'it does not exist yet'))
      : 'missing';
  const last = seen && assessObject(situation, seen);
  if ((last?.verdict.isFinal && !live) || last?.verdict === SKIPPED) return last;
  return bare(settings, seen, deleted(ref, live !== null));
}

/** A user's rule may read any field, so the object is then read whole. */
function readTarget({ target: { ref }, settings, evidence }: Situation): KubeObject | null | undefined {
  const find = (whole: boolean): KubeObject | null | undefined => evidence.find(ref, ref.namespace, ref.name, whole);
  if (!isSlimmed(ref)) return find(false);
  if (ruleFor(ref, settings) && !waitsFor(settings, 'delete')) return find(true);
  const live = find(false);
  return live && ruleFor(ref, {}, overridesOf(live)) ? find(true) : live;
}

export function bare(settings: Settings, seen: Sightings | undefined, verdict: Verdict): Assessment {
  return { seen, verdict, findings: verdict.findings ?? [], settings, revision: '', achievers: [] };
}

function assessObject({ target, settings: ofRun, evidence, clock }: Situation, seen: Sightings): Assessment {
  const object = seen.last;
  const overrides = overridesOf(object);
  const settings = withOverrides(ofRun, overrides);
  if (overrides.skip) return bare(settings, seen, SKIPPED);

  const { minReady, mode } = settings;
  const context: Context = {
    evidence,
    clock,
    first: seen.first,
    minReady,
    judgesOnce: mode === 'once',
    statusAtWrite: target.written?.status,
  };
  const { verdict: own, rollout, isCustom } = judgeKind(object, context);
  const override =
    (own.isFinal ? undefined : beingDeleted(object)) ?? unmetExpectation(object, rollout, target.written, settings);
  if (override) return bare(settings, seen, override);

  const rule = ruleFor(object, settings, overrides);
  const { verdict: said, isMet } = rule ? judgeByRule(object, rule, own) : { verdict: own, isMet: false };
  const ruled = isCustom && rule && readsStatus(object, rule) ? distrustIfUnchanged(said, object, context) : said;
  const verdict =
    ruled.state === 'ready' && !ruled.isFinal ? scrutinise(ruled, rollout, settings, clock, isMet) : ruled;
  const isUnready = verdict.state !== 'ready';
  const rollouts = rollout ? [rollout] : isCustom && isUnready ? ownedRollouts(object, context) : [];
  const diagnosis = isUnready ? rollouts.flatMap((each) => diagnose(each, evidence, clock)) : [];
  // What the pods say is the root, and a missed deadline or a false condition its echo.
  const ofObject = verdict.findings ?? [];
  const findings = verdict.state === 'progressing' ? [...diagnosis, ...ofObject] : [...ofObject, ...diagnosis];
  const achievers = rollouts
    .flatMap(({ current }) => current)
    .filter((pod) => pod.status?.phase === 'Succeeded' || (isReady(pod) && podSettleMs(pod, clock) === 0));
  return {
    seen,
    verdict: withoutBlindFaith(verdict, findings, settings),
    findings,
    settings,
    revision: rollout?.id ?? '',
    achievers: achievers.map((pod) => pod.metadata.uid ?? ''),
  };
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
