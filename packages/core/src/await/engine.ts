import { formatDuration } from '../model/duration.js';
import { sameJson } from '../model/json.js';
import { keyOf, refOf } from '../model/object.js';
import { API_VERSION, type Outcome, type Report, type RunEvent } from '../model/report.js';
import { type CoverageOf, evidenceFrom, type Questions } from '../snapshot/evidence.js';
import { Snapshot } from '../snapshot/snapshot.js';
import { type Assessment, assess, isStarting } from './assess.js';
import { Contact } from './contact.js';
import { Interests } from './interests.js';
import { MISSING, objectReport } from './object-report.js';
import type { Settings } from './options.js';
import { outcomeOf } from './outcome.js';
import { deadlineOf, LAST_READ_MS, lacksProof, step, stepUnread, type Tracker, UNREAD } from './policy.js';
import { answer, notFound, nothingMatches } from './queries.js';
import { type Entry, Roster } from './roster.js';
import type { Effect, Input, Tick } from './source.js';
import type { Query, Target } from './target.js';

export interface Advance {
  readonly events: readonly RunEvent[];
  readonly effects: readonly Effect[];
  readonly wakeAt: number;
}

/** The work of one tick. */
interface Turn extends Tick {
  readonly events: RunEvent[];
  readonly effects: Effect[];
  readonly dirty: Set<string>;
  stop?: { readonly outcome: Outcome; readonly error?: Report['error'] };
}

interface Look {
  readonly result: ReturnType<typeof assess>;
  readonly questions: Questions;
}

/** Turns ticks into events and effects. It does no I/O and reads no clock: the same ticks give the same events. */
export class Engine {
  readonly snapshot = new Snapshot();
  readonly roster = new Roster();
  readonly #interests = new Interests();
  readonly #contact = new Contact();
  readonly #queries: Query[] = [];
  readonly #openQueries = new Map<string, Query>();
  readonly #starting = new Set<string>();
  /** For each target, the time of the proof that was last asked for. */
  readonly #asked = new Map<string, number>();
  readonly #warnings = new Set<string>();
  readonly #settings: Settings;
  readonly #coverageOf: CoverageOf | undefined;
  #isSealed = false;

  constructor(settings: Settings, coverageOf?: CoverageOf) {
    this.#settings = settings;
    this.#coverageOf = coverageOf;
  }

  advance(tick: Tick): Advance {
    const turn: Turn = { ...tick, events: [], effects: [], dirty: new Set(this.roster.takeDue(tick.elapsedMs)) };
    for (const input of tick.inputs) this.#take(input, turn);
    const { touched, departed } = this.snapshot.takeChanges();
    for (const owner of this.#interests.ownersOf(touched)) turn.dirty.add(owner);
    for (const [key, query] of this.#openQueries) if (turn.dirty.has(key)) this.#resolve(key, query, turn);

    // Every target is assessed before any is stepped, as a crash loop is weighed against the others.
    const looks = new Map<string, Look>();
    const wasStarting = this.#starting.size > 0;
    for (const key of turn.dirty) this.#look(key, looks, turn, departed);
    if (wasStarting !== this.#starting.size > 0)
      for (const key of this.roster.crashing) this.#look(key, looks, turn, departed);
    for (const [key, look] of looks) this.#step(key, look, turn);

    this.#askForProof(turn);
    const limit = deadlineOf(this.#settings) + LAST_READ_MS;
    const stop = turn.stop ?? this.#ending(tick.elapsedMs >= limit);
    if (stop) turn.events.push(this.#report(stop.outcome, stop.error, tick.elapsedMs));
    return {
      events: turn.events,
      effects: turn.effects,
      wakeAt: Math.min(this.roster.wakeAt, tick.elapsedMs < limit ? limit : Number.POSITIVE_INFINITY),
    };
  }

  #take(input: Input, turn: Turn): void {
    const { elapsedMs, events } = turn;
    switch (input.type) {
      case 'target':
        this.#add(input.target, turn);
        break;
      case 'query': {
        const key = `query ${this.#queries.push(input.query)}`;
        this.#openQueries.set(key, input.query);
        turn.dirty.add(key);
        break;
      }
      case 'sealed':
        this.#isSealed = true;
        break;
      case 'refreshed':
        for (const key of input.owners) {
          const entry = this.roster.entries.get(key);
          if (entry)
            this.roster.set(key, {
              ...entry,
              tracker: { ...entry.tracker, provenAt: Math.max(entry.tracker.provenAt, input.askedAt) },
            });
          turn.dirty.add(key);
        }
        break;
      case 'connection': {
        if (input.lost) this.#contact.lose(elapsedMs, turn.now);
        const message = input.lost ?? `contact is restored after ${formatDuration(this.#contact.regain(elapsedMs))}`;
        events.push({
          apiVersion: API_VERSION,
          kind: 'Connection',
          elapsedMs,
          state: input.lost ? 'lost' : 'restored',
          message,
        });
        for (const key of this.roster.entries.keys()) turn.dirty.add(key);
        break;
      }
      case 'warning':
        if (!this.#warnings.has(input.message))
          events.push({ apiVersion: API_VERSION, kind: 'Warning', elapsedMs, message: input.message });
        this.#warnings.add(input.message);
        break;
      case 'applied':
        events.push({ apiVersion: API_VERSION, kind: 'Applied', elapsedMs, object: input.object });
        break;
      case 'stop':
        turn.stop ??= { outcome: input.outcome, error: input.error };
        break;
      default:
        this.snapshot.apply(input);
    }
  }

  #add(target: Target, turn: Turn): void {
    const key = keyOf(target.ref);
    if (this.roster.entries.has(key)) return;
    this.roster.set(key, { target, tracker: UNREAD });
    turn.dirty.add(key);
  }

  #resolve(key: string, query: Query, turn: Turn): void {
    const { evidence, questions } = evidenceFrom(this.snapshot, this.#coverageOf);
    const objects = answer(query, evidence);
    turn.effects.push(...this.#interests.update(key, questions));
    if (questions.refused) turn.stop ??= { outcome: 'error', error: { reason: 'Refused', message: questions.refused } };
    for (const object of objects ?? []) this.#add({ ref: refOf(object) }, turn);
    if (objects && this.#settings.mode !== 'follow') this.#openQueries.delete(key);
  }

  #look(
    key: string,
    looks: Map<string, Look>,
    turn: Turn,
    departed: ReturnType<Snapshot['takeChanges']>['departed'],
  ): void {
    const entry = this.roster.entries.get(key);
    if (!entry || looks.has(key)) return;
    const { target, tracker } = entry;
    if (this.#settings.mode === 'wait' && (tracker.standing === 'failed' || tracker.standing === 'timedOut')) return;
    // An object can finish and vanish within one tick, as a Job with a TTL does.
    const last = departed.get(target.written?.uid ?? tracker.seen?.last.metadata.uid ?? key);
    const seen = last ? { first: tracker.seen?.first ?? last, last } : tracker.seen;
    const { evidence, questions } = evidenceFrom(this.snapshot, this.#coverageOf);
    const result = assess({ target, seen, settings: this.#settings, evidence, now: turn.now });
    looks.set(key, { result, questions });
    if (questions.lacksObjects) return;
    if (typeof result !== 'string' && isStarting(result)) this.#starting.add(key);
    else this.#starting.delete(key);
  }

  #step(key: string, { result, questions }: Look, turn: Turn): void {
    const entry = this.roster.entries.get(key) as Entry;
    const { elapsedMs } = turn;
    turn.effects.push(...this.#interests.update(key, questions));
    if (result === 'unknown' && questions.refused)
      turn.stop ??= { outcome: 'error', error: { reason: 'Refused', message: questions.refused } };
    if (result === 'missing') {
      this.roster.set(key, { ...entry, tracker: { ...entry.tracker, standing: 'missing' } });
    } else if (
      result === 'unknown' ||
      questions.lacksObjects ||
      (questions.lacksDetail && this.#settings.mode === 'once')
    ) {
      const before = { ...entry.tracker, seen: result === 'unknown' ? entry.tracker.seen : result.seen };
      this.roster.set(key, { ...entry, tracker: stepUnread(before, this.#settings, elapsedMs) });
    } else {
      this.#announce(key, entry, this.#decide(key, entry.tracker, result, questions, turn), turn);
    }
  }

  #decide(
    key: string,
    tracker: Tracker,
    assessment: Assessment,
    { lacksDetail }: Questions,
    { elapsedMs, now }: Turn,
  ): Tracker {
    const othersAreStarting = this.#starting.size > (this.#starting.has(key) ? 1 : 0);
    const { isOnline } = this.#contact;
    return step(tracker, assessment, {
      elapsedMs,
      now,
      activeMs: this.#contact.activeMs(elapsedMs),
      isOnline,
      othersAreStarting,
      lacksDetail,
    });
  }

  #announce(key: string, entry: Entry, tracker: Tracker, { elapsedMs, events }: Turn): void {
    const report = tracker.shown && objectReport(entry.target, tracker.shown, this.#settings);
    const graceEndsMs = this.#contact.isOnline ? tracker.shown?.graceEndsMs : undefined;
    this.roster.set(key, { target: entry.target, tracker, report, graceEndsMs });
    if (!report || (sameJson(report, entry.report) && graceEndsMs === entry.graceEndsMs)) return;
    events.push({
      apiVersion: API_VERSION,
      kind: 'Status',
      elapsedMs,
      object: report,
      ...(graceEndsMs !== undefined && { graceEndsMs }),
    });
  }

  #askForProof({ elapsedMs, effects, dirty }: Turn): void {
    const { counts, entries, unproven } = this.roster;
    // Successes are confirmed together at the end, or a large set would be listed again for each.
    const allPass = this.#isSealed && counts.passing === entries.size;
    const owners = [...(allPass ? unproven : dirty)].filter((key) => {
      const { tracker = UNREAD, target } = entries.get(key) ?? {};
      if (!lacksProof(tracker) || (this.#asked.get(key) ?? -1) >= (tracker.proof?.wantedAt ?? 0)) return false;
      return allPass || tracker.proof?.of !== 'success' || target?.isGate;
    });
    for (const key of owners) this.#asked.set(key, elapsedMs);
    if (owners.length > 0) effects.push({ type: 'refresh', owners, askedAt: elapsedMs });
  }

  #ending(isOverdue: boolean): Turn['stop'] {
    const { counts, entries, unproven } = this.roster;
    const isOpen = !this.#isSealed || this.#openQueries.size > 0;
    if (!isOpen && entries.size === 0)
      return { outcome: 'error', error: { reason: 'NotFound', message: nothingMatches(this.#queries) } };
    const outcome = outcomeOf(
      { ...counts, isOpen, unproven: unproven.size, isOnline: this.#contact.isOnline, isOverdue },
      this.#settings,
    );
    if (outcome !== 'error') return outcome && { outcome };
    const missing = [...entries.values()].filter(({ tracker }) => tracker.standing === 'missing');
    return { outcome, error: { reason: 'NotFound', message: notFound(missing.map(({ target }) => target.ref)) } };
  }

  #report(outcome: Outcome, error: Report['error'], durationMs: number): Report {
    const unknownSince = this.#contact.lostSince;
    return {
      apiVersion: API_VERSION,
      kind: 'Report',
      outcome,
      durationMs,
      objects: Array.from(this.roster.entries.values(), ({ target, tracker }) =>
        objectReport(target, tracker.standing === 'missing' ? MISSING : tracker.shown, this.#settings),
      ),
      ...(error && { error }),
      ...(unknownSince && { unknownSince }),
      ...(this.#warnings.size > 0 && { warnings: [...this.#warnings] }),
    };
  }
}
