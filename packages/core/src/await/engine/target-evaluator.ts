import { Clock } from '../../model/clock.js';
import { InputError } from '../../model/errors.js';
import { sameJson } from '../../model/json.js';
import { type KubeObject, labelOf } from '../../model/object.js';
import { failed } from '../readiness/verdict.js';
import type { Evidence, Questions } from '../snapshot/evidence.js';
import { topic } from '../snapshot/snapshot.js';
import { assess } from './assessment/assess.js';
import { type Assessment, expectedUid, verdictOnly } from './assessment/assessment.js';
import type { OwnWrites } from './assessment/own-writes.js';
import { isReplaced } from './assessment/replacement.js';
import type { ConnectionState } from './connection-state.js';
import { objectReport } from './object-report.js';
import { type Settings, settingsForGate } from './options.js';
import type { ForbiddenKinds } from './permissions.js';
import { deadlineOf, stepUnread } from './policy/deadline.js';
import { restartClocks } from './policy/grace-clocks.js';
import { step } from './policy/step.js';
import { awaitsConfirmation, hasFailedOrTimedOut, type StepContext, type Tracker, UNREAD } from './policy/tracker.js';
import {
  beforePostHook,
  type Checkpoint,
  maySignalWaitForHook,
  type PostHook,
  USUAL_START_MS,
  whileDeferred,
} from './post-hooks.js';
import type { Notice } from './source.js';
import { mayBeProduced, StartingTargets } from './starting-targets.js';
import type { Subscriptions } from './subscriptions.js';
import { isHiddenTarget, type Target } from './target.js';
import type { TargetEntry, TargetTable } from './target-table.js';
import type { TickState } from './tick-state.js';

/** One assessment of a target, with the questions that it asked of the snapshot. */
interface Evaluation {
  readonly entry: TargetEntry;
  readonly result: ReturnType<typeof assess>;
  readonly questions: Questions;
  readonly steadyMs: number;
}

export interface EngineParts {
  readonly settings: Settings;
  readonly targetTable: TargetTable;
  readonly subscriptions: Subscriptions;
  readonly connection: ConnectionState;
  readonly writes: OwnWrites;
  readonly forbiddenKinds: ForbiddenKinds;
  newEvidence(): { evidence: Evidence; questions: Questions };
  warn(message: string, tick: TickState): void;
}

/** Evaluates the targets that a tick affected: it assesses each, applies the policy, and reports changes of status. */
export class TargetEvaluator {
  /** The latest of all deadlines: the run's, and those that objects set for themselves. */
  deadline: number;
  /** False while the command of `run` is running, since it may still fix a target that has failed. */
  #areFailuresFinal: boolean;
  /** The keys of the targets whose events or logs are still being read. */
  readonly awaitingDetail = new Set<string>();
  /** The hook that follows the current checkpoint. The targets may be waiting for that hook. */
  postHook: PostHook | undefined;
  #checkpointAtMs = 0;
  readonly #parts: EngineParts;
  #settings: Settings;
  readonly #starting = new StartingTargets();
  /** The keys of the targets that lack an object or pods which another target may still create. */
  readonly #awaitingProducer = new Set<string>();
  /** By target key: the elapsed time at which a fresh read was last requested. */
  readonly #freshReadAskedAt = new Map<string, number>();

  constructor(parts: EngineParts) {
    this.#parts = parts;
    this.#settings = parts.settings;
    this.deadline = deadlineOf(parts.settings);
    this.#areFailuresFinal = !parts.settings.run;
  }

  /** Starts the timeout of `run`, which counts from the end of its command. */
  startTimeout(tick: TickState): void {
    this.#settings = { ...this.#settings, commandEndedMs: tick.elapsedMs };
    this.deadline = deadlineOf(this.#settings);
    tick.touch(this.#parts.targetTable.entries.keys());
  }

  /**
   * Restarts every grace period when the command of `run` ends, since its last step may have supplied what a pod
   * lacked.
   */
  restartGrace(tick: TickState): void {
    const { targetTable, connection } = this.#parts;
    this.#areFailuresFinal = true;
    for (const [key, entry] of targetTable.entries) {
      const { grace, phase } = entry.tracker;
      const clocks = grace && {
        grace: { ...grace, clocks: restartClocks(grace.clocks, connection.activeMs(tick.elapsedMs)) },
      };
      const tracker = { ...entry.tracker, ...clocks, phase: phase === 'failed' ? 'waiting' : phase };
      targetTable.set(key, { ...entry, tracker });
      tick.dirty.add(key);
    }
  }

  enterCheckpoint({ postHook, resumes }: Checkpoint, tick: TickState): void {
    const { entries, deferred } = this.#parts.targetTable;
    this.postHook = postHook;
    this.#checkpointAtMs = tick.elapsedMs;
    if (postHook) tick.touch(entries.keys());
    if (postHook?.starts === 'atOnce') this.#deferAll();
    if (!resumes) return;
    tick.touch(deferred);
    deferred.clear();
  }

  #deferAll(): void {
    const { entries, deferred } = this.#parts.targetTable;
    this.postHook = undefined;
    for (const key of entries.keys()) deferred.add(key);
  }

  evaluate(tick: TickState): void {
    // Assess all targets before applying the policy to any, since a crash loop is tolerated while other targets start.
    const evaluations = new Map<string, Evaluation>();
    const { summary: wasStarting, version } = this.#starting;
    for (const key of tick.dirty) this.#assess(key, evaluations, tick);
    if (wasStarting !== this.#starting.summary)
      for (const key of this.#parts.targetTable.dependOnStarting) this.#assess(key, evaluations, tick);
    if (version !== this.#starting.version)
      for (const key of this.#awaitingProducer) this.#assess(key, evaluations, tick);
    for (const [key, evaluation] of evaluations) {
      this.#applyPolicy(key, evaluation, tick);
      const { target, tracker } = evaluation.entry;
      tick.effects.push(
        ...noticesOf(key, target, tracker, this.#parts.targetTable.entries.get(key)?.tracker ?? tracker),
      );
    }
  }

  forget(key: string): void {
    this.#starting.update(key);
    this.#freshReadAskedAt.delete(key);
    this.#awaitingProducer.delete(key);
    this.awaitingDetail.delete(key);
  }

  /** Requests a fresh read for the targets whose success, failure or timeout needs confirming. */
  requestFreshReads({ elapsedMs, effects, dirty }: TickState, isSealed: boolean): void {
    const { counts, entries, unconfirmed } = this.#parts.targetTable;
    // Confirm successes together at the end. Otherwise a large set would be listed again for each target.
    const allPass = isSealed && counts.passing === entries.size;
    const owners = [...(allPass ? unconfirmed : dirty)].filter((key) => {
      const { tracker = UNREAD, target } = entries.get(key) ?? {};
      if (
        !awaitsConfirmation(tracker) ||
        (this.#freshReadAskedAt.get(key) ?? -1) >= (tracker.confirmation?.wantedAt ?? 0)
      )
        return false;
      return allPass || tracker.confirmation?.of !== 'success' || target?.isGate;
    });
    for (const key of owners) this.#freshReadAskedAt.set(key, elapsedMs);
    if (owners.length > 0) effects.push({ type: 'refresh', owners, askedAt: elapsedMs });
  }

  #assess(key: string, evaluations: Map<string, Evaluation>, tick: TickState): void {
    const { targetTable, newEvidence, writes } = this.#parts;
    const entry = targetTable.entries.get(key);
    if (evaluations.has(key)) return;
    const settings = entry?.target.isGate ? settingsForGate(this.#settings) : this.#settings;
    if (!entry || (settings.mode === 'wait' && this.#areFailuresFinal && hasFailedOrTimedOut(entry.tracker))) {
      this.#starting.update(key);
      return;
    }
    const { target, tracker } = entry;
    // An object can finish and be deleted within one tick, as a Job with a TTL does. Use its last state.
    const last = tick.departed.get(expectedUid({ target, seen: tracker.seen }) ?? key);
    const seen = last ? { first: last, ...tracker.seen, last } : tracker.seen;
    const { evidence, questions } = newEvidence();
    const clock = new Clock(tick.now);
    let result: Evaluation['result'];
    try {
      result = assess({ target, seen, settings, evidence, clock, writes, startedAt: tick.now - tick.elapsedMs });
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      // In `watch`, one object's bad annotation must not close the view of the whole namespace.
      if (settings.mode !== 'follow') tick.fail(error.reason, error.message);
      result = verdictOnly(settings, seen, failed({ reason: 'InvalidRule', message: error.message }));
    }
    for (const awaited of target.mustReach?.after ?? [])
      if (writes.isUnwritten(awaited)) questions.topics.add(topic.object(awaited));
    if (typeof result !== 'string' && result.findings.some(mayBeProduced)) this.#awaitingProducer.add(key);
    else this.#awaitingProducer.delete(key);
    evaluations.set(key, { entry, result, questions, steadyMs: clock.steadyMs });
    if (!questions.lacksObjects) this.#starting.update(key, typeof result === 'string' ? undefined : result);
  }

  #applyPolicy(key: string, { entry, result, questions, steadyMs }: Evaluation, tick: TickState): void {
    const { settings, targetTable, subscriptions, connection } = this.#parts;
    const { elapsedMs, now } = tick;
    const { lacksObjects, lacksDetail, refused } = questions;
    tick.effects.push(...subscriptions.update(key, questions));
    if (result === 'unknown' && refused) tick.fail('Refused', refused);
    else this.#parts.forbiddenKinds.add(questions.forbidden);
    if (lacksDetail || lacksObjects) this.awaitingDetail.add(key);
    else this.awaitingDetail.delete(key);
    if (typeof result !== 'string') this.deadline = Math.max(this.deadline, deadlineOf(result.settings));

    if (result === 'missing') {
      targetTable.set(key, { ...entry, tracker: { ...entry.tracker, phase: 'missing' } });
    } else if (result === 'unknown' || lacksObjects || (lacksDetail && settings.mode === 'once')) {
      const before = { ...entry.tracker, seen: result === 'unknown' ? entry.tracker.seen : result.seen };
      targetTable.set(key, { ...entry, tracker: stepUnread(before, this.deadline, elapsedMs) });
    } else {
      const context = {
        elapsedMs,
        now,
        activeMs: connection.activeMs(elapsedMs),
        isOnline: connection.isOnline,
        othersAreStarting: this.#starting.hasOtherThan(key),
        workloadsAreStarting: this.#starting.hasWorkload,
        lacksDetail,
        steadyMs,
      };
      const tracker = this.#stepAroundHooks(key, entry, this.#starting.withProducers(result), context, tick);
      for (const ref of result.replacements ?? []) tick.joining.push({ ref, labels: entry.target.labels });
      if (tracker.reported && isReplaced(tracker.reported.verdict)) tick.leaving.push(key);
      else this.#emitStatus(key, entry, tracker, tick);
    }
  }

  /** Applies the policy. If the target would fail only because it waits for a post hook, starts the hooks instead. */
  #stepAroundHooks(
    key: string,
    { target, tracker }: TargetEntry,
    assessment: Assessment,
    context: StepContext,
    tick: TickState,
  ): Tracker {
    const { postHook } = this;
    if (this.#parts.targetTable.deferred.has(key)) return step(tracker, whileDeferred(assessment), context);
    if (!postHook) return step(tracker, assessment, context);
    const waitedMs = context.elapsedMs - this.#checkpointAtMs;
    const steadyMs =
      waitedMs < USUAL_START_MS ? Math.min(context.steadyMs, USUAL_START_MS - waitedMs) : context.steadyMs;
    const next = step(tracker, beforePostHook(assessment, postHook, waitedMs), { ...context, steadyMs });
    const isWaiting = next.phase === 'failed' && maySignalWaitForHook(next.reported?.verdict.reason ?? '');
    if (postHook.starts !== 'whenPodsWait' || !isWaiting || assessment.verdict.state === 'failed') return next;
    this.#deferAll();
    const message = `${labelOf(target.ref)} may be waiting for the ${postHook.event} hook ${labelOf(postHook.ref)}, so the hooks start now, as under helm install. To start them at once, pass --early-post-hooks`;
    this.#parts.warn(message, tick);
    return step(tracker, whileDeferred(assessment), context);
  }

  #emitStatus(key: string, entry: TargetEntry, tracker: Tracker, tick: TickState): void {
    const { settings, targetTable, connection } = this.#parts;
    const judged = tracker.reported && objectReport(entry.target, tracker.reported, settings);
    // An object that the user did not name is reported only once it has a problem. After that, its recovery is reported
    // too.
    const report = entry.report || !isHiddenTarget(entry.target, judged) ? judged : undefined;
    const countdown = connection.isOnline ? tracker.reported?.countdown : undefined;
    targetTable.set(key, { target: entry.target, tracker, report, countdown });
    if (tracker.phase === 'timedOut') this.#starting.update(key);
    if (!report || (sameJson(report, entry.report) && sameJson(countdown, entry.countdown))) return;
    tick.emit({ kind: 'Status', object: report, ...countdown });
  }
}

/** The notices that the code which writes the targets needs, when a target goes from one state to the next. */
function noticesOf(key: string, { isGate, written }: Target, before: Tracker, after: Tracker): readonly Notice[] {
  const notices: Notice[] = [];
  const isReady = after.phase === 'passing' && !awaitsConfirmation(after);
  if (isGate && (isReady || hasFailedOrTimedOut(after))) notices.push({ type: 'decided', key, isReady });
  const previous = before.seen?.last.metadata ?? written;
  const current = after.seen?.last.metadata;
  if (written && previous && current && versionOf(previous) !== versionOf(current))
    notices.push({ type: 'rewritten', key });
  return notices;
}

/**
 * A value that changes with each write to the object. If the kind has a generation, a status write does not change it.
 */
function versionOf({
  generation,
  resourceVersion,
}: Pick<KubeObject['metadata'], 'generation' | 'resourceVersion'>): unknown {
  return generation ?? resourceVersion;
}
