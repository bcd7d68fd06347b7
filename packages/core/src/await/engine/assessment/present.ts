import { hintFor } from '../../../model/hint.js';
import { runsToCompletion } from '../../../model/kinds.js';
import type { KubeObject } from '../../../model/object.js';
import { isLive } from '../../../model/pod.js';
import { isUp } from '../../../model/uptime.js';
import { isGitOpsKind } from '../../links/gitops.js';
import { distrustIfUnchanged } from '../../readiness/custom-resource.js';
import { beingDeleted } from '../../readiness/deletion.js';
import { type Judgement, judgeKind } from '../../readiness/judge.js';
import { ownedRollouts } from '../../readiness/owned.js';
import { type Context, progressing, type Rollout, type Verdict } from '../../readiness/verdict.js';
import { overridesOf } from '../../rules/annotations.js';
import { judgeByRule, type RuleResult, readsStatus, ruleFor, type UserRule } from '../../rules/user-rules.js';
import { DEFAULT_GRACE_MS, type Settings, withOverrides } from '../options.js';
import type { Target, Written } from '../target.js';
import { type Assessment, type AssessmentInput, requireVerified, type SeenObject, verdictOnly } from './assessment.js';
import { withCauses, withHistory } from './causes.js';
import { confirmReady, withStableWindow } from './confirm-ready.js';
import { awaitReloader, unmetExpectation } from './expectations.js';
import { withOwnedWork } from './owned-work.js';
import { withPodWarnings } from './pod-warnings.js';
import { checkScaledToZero, showsReadyPod } from './scaled-to-zero.js';
import { withReach } from './traffic.js';
import { assessUnnamed } from './unnamed.js';
import { withWaivers } from './waived.js';

const SKIPPED: Verdict = { state: 'unverified', reason: 'Skipped', message: 'not waited for, as its annotation asks' };

/** Assesses a target whose object exists: first by its kind's rule, then by the user's rule, then by its pods. */
export function assessPresent(input: AssessmentInput, seen: SeenObject): Assessment {
  const { target, clock, writes } = input;
  const { written } = target;
  const object = seen.last;
  if (target.isBystander) return assessUnnamed(input, seen);
  const overrides = overridesOf(object, input.settings.run !== undefined);
  const settings = withOverrides(input.settings, { timeoutMs: target.timeoutMs, ...overrides });
  if (overrides.skip) return verdictOnly(settings, seen, SKIPPED);

  // The kind's own rule. Its verdict is overridden if the object is being deleted, or is not the awaited version.
  const context = contextOf(input, seen, settings);
  const byKind = requireHookCompletion(judgeKind(object, context), object, target);
  const { rollout } = byKind;
  const deletion = byKind.verdict.isFinal ? undefined : beingDeleted(object);
  const overriding = deletion ?? unmetExpectation(object, rollout, written, settings);
  if (overriding) return verdictOnly(settings, seen, overriding);

  // The user's rule, and then the checks that a ready object must also pass.
  const byRule = applyRule(object, ruleFor(object, settings, overrides), byKind, context);
  const confirmed = awaitReloader(confirmReady(byRule, rollout, settings, context), object, written);
  const { verdict: ownVerdict, window: stableWindow } =
    rollout && settings.stableForMs && settings.mode === 'wait'
      ? withStableWindow(confirmed, rollout, seen.stableWindow)
      : { verdict: confirmed, window: undefined };

  // What the object owns and points at. A user's rule that is met skips these checks.
  const hasRun = seen.hasRun || (written !== undefined && showsReadyPod(object, byKind, clock));
  let judged = ownVerdict;
  if (!byRule.isMet) {
    judged = withPodWarnings(judged, object, rollout, context);
    judged = withOwnedWork(judged, object, context, settings.waive);
    judged = withReach(judged, object, input);
    if (!hasRun) judged = checkScaledToZero(judged, object, written);
  }

  // The causes, and what `--strict` and `--waive` make of them.
  const rollouts = rolloutsOf(object, byKind, ownVerdict, context);
  const explained = withCauses(withEarlierFailure(judged, object, written), rollouts, context, writes);
  const verified = { ...explained, verdict: requireVerified(explained.verdict, explained.findings, settings) };
  const { verdict, findings } = withWaivers(verified, ownVerdict, object, settings.waive);
  const pods = rollouts.flatMap(({ current }) => current);
  const podsUp = pods.filter((pod) => pod.status?.phase === 'Succeeded' || isUp(pod, clock));
  return {
    seen: { ...seen, hasRun, stableWindow },
    verdict: withHistory(verdict, rollout, findings, context, settings),
    findings,
    settings,
    isWorkload: rollout !== undefined,
    revision: rollout?.id ?? '',
    podsUp: podsUp.map((pod) => pod.metadata.uid ?? ''),
    livePods: pods.filter(isLive).map((pod) => pod.metadata.name),
  };
}

/** A hook that is a pod must run to completion. Being ready is not enough. */
function requireHookCompletion(own: Judgement, object: KubeObject, { isHook }: Target): Judgement {
  const isRunning = isHook && runsToCompletion(object) && own.verdict.state === 'ready' && !own.verdict.isFinal;
  return isRunning ? { ...own, verdict: progressing('Running', 'it is running') } : own;
}

function contextOf(input: AssessmentInput, { first }: SeenObject, settings: Settings): Context {
  const { target, evidence, clock, startedAt, writes } = input;
  const { written } = target;
  return {
    evidence,
    clock,
    first,
    startedAt,
    graceMs: settings.graceMs ?? DEFAULT_GRACE_MS,
    minReady: settings.minReady,
    judgesOnce: settings.mode === 'once',
    statusAtWrite: written?.status,
    writtenAt: written && written.change !== 'unchanged' ? writes.beganAt : undefined,
  };
}

function applyRule(object: KubeObject, rule: UserRule | undefined, own: Judgement, context: Context): RuleResult {
  if (!rule) return { verdict: own.verdict, isMet: false };
  const { verdict, isMet } = judgeByRule(object, rule, own.verdict);
  const mayBeMisled = own.isCustom && readsStatus(object, rule);
  return { verdict: mayBeMisled ? distrustIfUnchanged(verdict, object, context) : verdict, isMet };
}

/** The rollouts to diagnose. A custom resource's workloads are read only while the resource is not ready. */
function rolloutsOf(object: KubeObject, own: Judgement, { state }: Verdict, context: Context): readonly Rollout[] {
  if (own.rollout) return [own.rollout];
  return own.isCustom && state !== 'ready' && !isGitOpsKind(object) ? ownedRollouts(object, context) : [];
}

/** If a Job or pod had already failed before the apply, says so. Otherwise the failure would look like a new run's. */
function withEarlierFailure(verdict: Verdict, { kind, metadata }: KubeObject, written: Written | undefined): Verdict {
  if (!written?.hadEnded || verdict.state !== 'failed') return verdict;
  const findings = verdict.findings?.map((finding) => ({
    ...finding,
    message: `${finding.message}\nThat was an earlier run, and so is any log here: an apply does not start a ${kind} that exists.`,
    advice: 'To run it again, annotate its manifest rollout-await/recreate: on-failure, or delete it and apply again',
    hint: hintFor('delete', kind, metadata),
  }));
  return {
    ...verdict,
    message: `it had failed before this apply, and did not run again (${verdict.message})`,
    findings,
  };
}
