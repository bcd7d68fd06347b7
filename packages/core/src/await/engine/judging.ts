import { Clock } from '../../model/clock.js';
import { InputError } from '../../model/errors.js';
import { sameJson } from '../../model/json.js';
import { labelOf } from '../../model/object.js';
import { failed } from '../readiness/verdict.js';
import type { Evidence, Questions } from '../snapshot/evidence.js';
import { topic } from '../snapshot/snapshot.js';
import { assess } from './assessment/assess.js';
import { type Assessment, expectedUid, verdictOnly } from './assessment/assessment.js';
import type { OwnWrites } from './assessment/own-writes.js';
import { isReplaced } from './assessment/succession.js';
import { isQuiet } from './bystanders.js';
import type { Contact } from './contact.js';
import type { Interests } from './interests.js';
import { noticesOf } from './notices.js';
import { objectReport } from './object-report.js';
import { forGate, type Settings } from './options.js';
import type { UnreadKinds } from './permissions.js';
import { deadlineOf, stepUnread } from './policy/deadline.js';
import { restartClocks } from './policy/grace-clocks.js';
import type { Moment } from './policy/moment.js';
import { lacksProof } from './policy/proof.js';
import { step } from './policy/step.js';
import { isGivenUp, type Tracker, UNREAD } from './policy/tracker.js';
import {
  beforePostHook,
  type Checkpoint,
  isSignOfWaiting,
  type PostHook,
  USUAL_START_MS,
  whileSetAside,
} from './post-hooks.js';
import type { Entry, Roster } from './roster.js';
import { mayBeProduced, Starting } from './starting.js';
import type { Turn } from './turn.js';

/** One look at a target: what was found, and what was asked to find it. */
interface Look {
  readonly entry: Entry;
  readonly result: ReturnType<typeof assess>;
  readonly questions: Questions;
  readonly steadyMs: number;
}

export interface EngineParts {
  readonly settings: Settings;
  readonly roster: Roster;
  readonly interests: Interests;
  readonly contact: Contact;
  readonly writes: OwnWrites;
  readonly unread: UnreadKinds;
  newEvidence(): { evidence: Evidence; questions: Questions };
  warn(message: string, turn: Turn): void;
}

/** Takes the targets that a tick touched through assessment and policy. */
export class Judging {
  /** The latest of the run's and the objects' own deadlines. */
  deadline: number;
  /** While the command of `run` is at work, it may still fix a target that has failed. */
  #areFailuresFinal: boolean;
  /** The targets whose events or logs are on their way. */
  readonly lackingDetail = new Set<string>();
  /** The hook that comes after the present checkpoint, while the targets may be waiting for it. */
  postHook: PostHook | undefined;
  #reachedMs = 0;
  readonly #parts: EngineParts;
  #settings: Settings;
  readonly #starting = new Starting();
  /** The targets that lack something which another target may be making. */
  readonly #lacking = new Set<string>();
  /** For each target, when proof was last asked for. */
  readonly #asked = new Map<string, number>();

  constructor(parts: EngineParts) {
    this.#parts = parts;
    this.#settings = parts.settings;
    this.deadline = deadlineOf(parts.settings);
    this.#areFailuresFinal = !parts.settings.run;
  }

  startTimeout(turn: Turn): void {
    this.#settings = { ...this.#settings, commandEndedMs: turn.elapsedMs };
    this.deadline = deadlineOf(this.#settings);
    turn.touch(this.#parts.roster.entries.keys());
  }

  /** The command's last step may have brought what a pod lacked, so every cause gets its whole grace from now on. */
  restartGrace(turn: Turn): void {
    const { roster, contact } = this.#parts;
    this.#areFailuresFinal = true;
    for (const [key, entry] of roster.entries) {
      const { grace, standing } = entry.tracker;
      const clocks = grace && {
        grace: { ...grace, clocks: restartClocks(grace.clocks, contact.activeMs(turn.elapsedMs)) },
      };
      const tracker = { ...entry.tracker, ...clocks, standing: standing === 'failed' ? 'waiting' : standing };
      roster.set(key, { ...entry, tracker });
      turn.dirty.add(key);
    }
  }

  reach({ postHook, resumes }: Checkpoint, turn: Turn): void {
    const { entries, setAside } = this.#parts.roster;
    this.postHook = postHook;
    this.#reachedMs = turn.elapsedMs;
    if (postHook) turn.touch(entries.keys());
    if (postHook?.starts === 'atOnce') this.#setAllAside();
    if (!resumes) return;
    turn.touch(setAside);
    setAside.clear();
  }

  #setAllAside(): void {
    const { entries, setAside } = this.#parts.roster;
    this.postHook = undefined;
    for (const key of entries.keys()) setAside.add(key);
  }

  judge(turn: Turn): void {
    // Every target is assessed before any is stepped, as a crash loop is weighed against the others.
    const looks = new Map<string, Look>();
    const { summary: wasStarting, version } = this.#starting;
    for (const key of turn.dirty) this.#look(key, looks, turn);
    if (wasStarting !== this.#starting.summary)
      for (const key of this.#parts.roster.dependOnStarting) this.#look(key, looks, turn);
    if (version !== this.#starting.version) for (const key of this.#lacking) this.#look(key, looks, turn);
    for (const [key, look] of looks) {
      this.#step(key, look, turn);
      const { target, tracker } = look.entry;
      turn.effects.push(...noticesOf(key, target, tracker, this.#parts.roster.entries.get(key)?.tracker ?? tracker));
    }
  }

  forget(key: string): void {
    this.#starting.update(key);
    this.#asked.delete(key);
    this.#lacking.delete(key);
    this.lackingDetail.delete(key);
  }

  askForProof({ elapsedMs, effects, dirty }: Turn, isSealed: boolean): void {
    const { counts, entries, unproven } = this.#parts.roster;
    // Successes are confirmed together at the end, or a large set would be listed again for each.
    const allPass = isSealed && counts.passing === entries.size;
    const owners = [...(allPass ? unproven : dirty)].filter((key) => {
      const { tracker = UNREAD, target } = entries.get(key) ?? {};
      if (!lacksProof(tracker) || (this.#asked.get(key) ?? -1) >= (tracker.proof?.wantedAt ?? 0)) return false;
      return allPass || tracker.proof?.of !== 'success' || target?.isGate;
    });
    for (const key of owners) this.#asked.set(key, elapsedMs);
    if (owners.length > 0) effects.push({ type: 'refresh', owners, askedAt: elapsedMs });
  }

  #look(key: string, looks: Map<string, Look>, turn: Turn): void {
    const { roster, newEvidence, writes } = this.#parts;
    const entry = roster.entries.get(key);
    if (looks.has(key)) return;
    const settings = entry?.target.isGate ? forGate(this.#settings) : this.#settings;
    if (!entry || (settings.mode === 'wait' && this.#areFailuresFinal && isGivenUp(entry.tracker))) {
      this.#starting.update(key);
      return;
    }
    const { target, tracker } = entry;
    // An object can finish and vanish within one tick, as a Job with a TTL does.
    const last = turn.departed.get(expectedUid({ target, seen: tracker.seen }) ?? key);
    const seen = last ? { first: last, ...tracker.seen, last } : tracker.seen;
    const { evidence, questions } = newEvidence();
    const clock = new Clock(turn.now);
    let result: Look['result'];
    try {
      result = assess({ target, seen, settings, evidence, clock, writes, startedAt: turn.now - turn.elapsedMs });
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      // One object's bad annotation must not close a view of the whole namespace.
      if (settings.mode !== 'follow') turn.fail(error.reason, error.message);
      result = verdictOnly(settings, seen, failed({ reason: 'InvalidRule', message: error.message }));
    }
    for (const awaited of target.mustReach?.after ?? [])
      if (writes.isUnwritten(awaited)) questions.topics.add(topic.object(awaited));
    if (typeof result !== 'string' && result.findings.some(mayBeProduced)) this.#lacking.add(key);
    else this.#lacking.delete(key);
    looks.set(key, { entry, result, questions, steadyMs: clock.steadyMs });
    if (!questions.lacksObjects) this.#starting.update(key, typeof result === 'string' ? undefined : result);
  }

  #step(key: string, { entry, result, questions, steadyMs }: Look, turn: Turn): void {
    const { settings, roster, interests, contact } = this.#parts;
    const { elapsedMs, now } = turn;
    const { lacksObjects, lacksDetail, refused } = questions;
    turn.effects.push(...interests.update(key, questions));
    if (result === 'unknown' && refused) turn.fail('Refused', refused);
    else this.#parts.unread.add(questions.forbidden);
    if (lacksDetail || lacksObjects) this.lackingDetail.add(key);
    else this.lackingDetail.delete(key);
    if (typeof result !== 'string') this.deadline = Math.max(this.deadline, deadlineOf(result.settings));

    if (result === 'missing') {
      roster.set(key, { ...entry, tracker: { ...entry.tracker, standing: 'missing' } });
    } else if (result === 'unknown' || lacksObjects || (lacksDetail && settings.mode === 'once')) {
      const before = { ...entry.tracker, seen: result === 'unknown' ? entry.tracker.seen : result.seen };
      roster.set(key, { ...entry, tracker: stepUnread(before, this.deadline, elapsedMs) });
    } else {
      const moment = {
        elapsedMs,
        now,
        activeMs: contact.activeMs(elapsedMs),
        isOnline: contact.isOnline,
        othersAreStarting: this.#starting.hasOtherThan(key),
        workloadsAreStarting: this.#starting.hasWorkload,
        lacksDetail,
        steadyMs,
      };
      const tracker = this.#stepAroundHooks(key, entry, this.#starting.withProducers(result), moment, turn);
      for (const ref of result.successors ?? []) turn.joining.push({ ref, labels: entry.target.labels });
      if (tracker.shown && isReplaced(tracker.shown.verdict)) turn.leaving.push(key);
      else this.#announce(key, entry, tracker, turn);
    }
  }

  #stepAroundHooks(
    key: string,
    { target, tracker }: Entry,
    assessment: Assessment,
    moment: Moment,
    turn: Turn,
  ): Tracker {
    const { postHook } = this;
    if (this.#parts.roster.setAside.has(key)) return step(tracker, whileSetAside(assessment), moment);
    if (!postHook) return step(tracker, assessment, moment);
    const waitedMs = moment.elapsedMs - this.#reachedMs;
    const steadyMs = waitedMs < USUAL_START_MS ? Math.min(moment.steadyMs, USUAL_START_MS - waitedMs) : moment.steadyMs;
    const next = step(tracker, beforePostHook(assessment, postHook, waitedMs), { ...moment, steadyMs });
    const isWaiting = next.standing === 'failed' && isSignOfWaiting(next.shown?.verdict.reason ?? '');
    if (postHook.starts !== 'whenPodsWait' || !isWaiting || assessment.verdict.state === 'failed') return next;
    this.#setAllAside();
    const message = `${labelOf(target.ref)} may be waiting for the ${postHook.event} hook ${labelOf(postHook.ref)}, so the hooks start now, as under helm install. To start them at once, pass --early-post-hooks`;
    this.#parts.warn(message, turn);
    return step(tracker, whileSetAside(assessment), moment);
  }

  #announce(key: string, entry: Entry, tracker: Tracker, turn: Turn): void {
    const { settings, roster, contact } = this.#parts;
    const judged = tracker.shown && objectReport(entry.target, tracker.shown, settings);
    // Once a bystander's trouble has been told, so is its end.
    const report = entry.report || !isQuiet(entry.target, judged) ? judged : undefined;
    const graceEndsMs = contact.isOnline ? tracker.shown?.graceEndsMs : undefined;
    roster.set(key, { target: entry.target, tracker, report, graceEndsMs });
    if (tracker.standing === 'timedOut') this.#starting.update(key);
    if (!report || (sameJson(report, entry.report) && graceEndsMs === entry.graceEndsMs)) return;
    turn.emit({ kind: 'Status', object: report, ...(graceEndsMs !== undefined && { graceEndsMs }) });
  }
}
