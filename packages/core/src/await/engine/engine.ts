import { formatDuration } from '../../model/duration.js';
import { POD } from '../../model/kinds.js';
import { groupKindOf, keyOf, stubOf } from '../../model/object.js';
import { API_VERSION, type Report, type RunEvent } from '../../model/report.js';
import { byImpactAndCauses } from '../../model/urgency.js';
import { isWaived } from '../../model/waivers.js';
import { failed } from '../readiness/verdict.js';
import { nearMisses } from '../rules/user-rules.js';
import { type EventOrigin, EventReads } from '../snapshot/event-reads.js';
import { type CoverageOf, evidenceFrom } from '../snapshot/evidence.js';
import { Snapshot, topic } from '../snapshot/snapshot.js';
import { OwnWrites } from './assessment/own-writes.js';
import { isQuiet } from './bystanders.js';
import { CommandRun } from './command/command-run.js';
import { Contact } from './contact.js';
import { endingOf, type Intake } from './ending.js';
import { Interests } from './interests.js';
import { type EngineParts, Judging } from './judging.js';
import { MISSING, objectReport } from './object-report.js';
import type { Settings } from './options.js';
import { UnreadKinds } from './permissions.js';
import { LAST_READ_MS } from './policy/proof.js';
import { UNREAD } from './policy/tracker.js';
import { Queries } from './queries.js';
import { Roster } from './roster.js';
import type { Effect, Failure, Input, Tick } from './source.js';
import type { Query, Target } from './target.js';
import { type Ending, Turn } from './turn.js';

export interface Advance {
  readonly events: readonly RunEvent[];
  readonly effects: readonly Effect[];
  readonly wakeAt: number;
}

/** Turns ticks into events and effects. It does no I/O and reads no clock: the same ticks give the same events. */
export class Engine {
  readonly snapshot = new Snapshot();
  readonly roster = new Roster();
  readonly contact = new Contact();
  readonly settings: Settings;
  readonly #newEvidence: EngineParts['newEvidence'];
  readonly #interests = new Interests();
  readonly #writes = new OwnWrites();
  readonly #unread = new UnreadKinds();
  readonly #eventReads: EventReads;
  readonly #queries: Queries;
  readonly #judging: Judging;
  readonly #command: CommandRun | undefined;
  readonly #warnings = new Set<string>();
  readonly #failures: Failure[] = [];
  #refusedQueries = 0;
  #intake: Intake = 'open';

  constructor(settings: Settings, coverageOf?: CoverageOf, eventOrigin?: EventOrigin) {
    this.settings = settings;
    this.#eventReads = new EventReads(eventOrigin);
    this.#newEvidence = () => evidenceFrom(this.snapshot, coverageOf, this.#eventReads, settings.mode === 'wait');
    this.#queries = new Queries(settings);
    const { roster, contact } = this;
    const parts = {
      settings,
      roster,
      contact,
      newEvidence: this.#newEvidence,
      interests: this.#interests,
      writes: this.#writes,
      unread: this.#unread,
      warn: (message: string, turn: Turn) => this.#warn(message, turn),
    };
    this.#judging = new Judging(parts);
    this.#command =
      settings.run &&
      new CommandRun({
        ...parts,
        snapshot: this.snapshot,
        judging: this.#judging,
        add: (target, turn) => this.#add(target, turn),
        addQuery: (query, turn) => this.#take({ type: 'query', query }, turn),
        remove: (key, turn) => this.#remove(key, turn),
      });
  }

  /** The latest of the run's and the objects' own deadlines. */
  get deadline(): number {
    return this.#judging.deadline;
  }

  advance(tick: Tick): Advance {
    const turn = new Turn(tick);
    turn.touch(this.roster.takeDue(tick.elapsedMs));
    for (const input of tick.inputs) this.#take(input, turn);
    const { touched, departed } = this.snapshot.takeChanges();
    turn.departed = departed;
    turn.touch(this.#interests.ownersOf(touched));
    this.#command?.beforeJudging(turn);
    for (const [key, query] of this.#queries.open) if (turn.dirty.has(key)) this.#resolve(key, query, turn);
    this.#judging.judge(turn);
    for (const key of turn.leaving) this.#remove(key, turn);
    for (const target of turn.joining) this.#add(target, turn, turn.elapsedMs);
    this.#command?.afterJudging(turn);
    this.#planEventReads(turn);
    this.#judging.askForProof(turn, this.#intake !== 'open');
    this.contact.observe(tick, turn.effects);

    const limit = this.deadline + LAST_READ_MS;
    const isOverdue = tick.elapsedMs >= limit;
    const run = { intake: this.#intake, isOnline: this.contact.isOnline, isOverdue };
    const asWait = (): Ending | undefined => endingOf(this.roster, this.#queries, this.settings, run);
    const ending = turn.ending ?? (this.#command ? this.#command.endingOf(asWait, turn) : asWait());
    const goesOn = ending?.outcome === 'ready' && this.#intake === 'checkpoint' && !turn.ending;
    const isShown = this.settings.mode === 'follow' && this.#intake === 'sealed' && this.roster.counts.unread === 0;
    // A wait that passes has needed no diagnosis.
    const isExplained = ending && (this.settings.mode !== 'wait' || ending.outcome !== 'ready');
    const thinner = isShown || isExplained ? this.#unread.takeWarning() : undefined;
    if (thinner) this.#warn(thinner, turn);
    if (goesOn) this.#pass(turn);
    else if (ending) turn.events.push(this.#report(ending, tick.elapsedMs));
    const wakeAt = isOverdue ? this.roster.wakeAt : Math.min(this.roster.wakeAt, limit, this.#command?.wakeAt ?? limit);
    return { events: turn.events, effects: turn.effects, wakeAt };
  }

  #take(input: Input, turn: Turn): void {
    this.#command?.take(input, turn);
    switch (input.type) {
      case 'commandScope':
      case 'commandEnded':
        break;
      case 'target':
        this.#add(input.target, turn);
        break;
      case 'query':
        turn.dirty.add(this.#queries.add(input.query));
        break;
      case 'checkpoint':
        this.#intake = input.type;
        this.#judging.reach(input, turn);
        break;
      case 'sealed':
        this.#intake = input.type;
        break;
      case 'refreshed':
        for (const key of input.owners) this.roster.prove(key, input.askedAt);
        turn.touch(input.owners);
        break;
      case 'connection':
        if (input.lost) this.contact.lose(turn.elapsedMs, turn.now, input.agoMs);
        turn.emit({
          kind: 'Connection',
          state: input.lost ? 'lost' : 'restored',
          message: input.lost ?? `contact is restored after ${formatDuration(this.contact.regain(turn.elapsedMs))}`,
        });
        turn.touch(this.roster.entries.keys());
        break;
      case 'warning':
        this.#warn(input.message, turn);
        break;
      case 'planned':
        this.#writes.plan(input.keys);
        break;
      case 'applied':
        this.#writes.note(input.object, turn.now);
        turn.touch(this.#interests.ownersOf([topic.object(keyOf(input.object))]));
        turn.emit({ kind: 'Applied', object: input.object });
        break;
      case 'foreseen':
        turn.emit({ kind: 'Foreseen', object: input.object, cause: input.cause });
        break;
      case 'deleted':
        turn.emit({ kind: 'Deleted', object: input.object });
        break;
      case 'failed':
        if (!isWaived(input.cause.reason, stubOf(input.object), this.settings.waive)) this.#failures.push(input);
        break;
      case 'stop':
        turn.ending ??= input;
        break;
      default:
        this.snapshot.apply(input);
    }
  }

  #warn(message: string, turn: Turn): void {
    if (!this.#warnings.has(message)) turn.emit({ kind: 'Warning', message });
    this.#warnings.add(message);
  }

  #add(target: Target, turn: Turn, wakeAt?: number): void {
    const key = keyOf(target.ref);
    if (this.roster.entries.has(key)) return;
    this.roster.finished.delete(key);
    for (const message of nearMisses(target.ref, this.settings)) this.#warn(message, turn);
    // A pod can go between being picked and being read by name, and its successor is found by what it was.
    const pod = target.labels === undefined ? undefined : this.snapshot.get(key);
    this.roster.set(key, { target, tracker: { ...UNREAD, wakeAt, seen: pod && { first: pod, last: pod } } });
    turn.dirty.add(key);
  }

  #resolve(key: string, query: Query, turn: Turn): void {
    const { evidence, questions } = this.#newEvidence();
    const { found = [], lost = [] } = this.#queries.answer(key, query, evidence) ?? {};
    turn.effects.push(...this.#interests.update(key, questions));
    if (questions.refused) {
      this.#queries.open.delete(key);
      // An overview makes do with the kinds that may be read.
      const workloadQueries = this.#queries.all.filter(({ isForTraffic }) => !isForTraffic).length;
      if (query.isForTraffic) this.#unread.add(questions.forbidden);
      else if (query.isOverview && ++this.#refusedQueries < workloadQueries) this.#warn(questions.refused, turn);
      else turn.fail('Refused', questions.refused);
    }
    const follows = this.settings.mode === 'wait' && groupKindOf(query) === POD.kind;
    const traits = follows ? { labels: query.labels } : query.isForTraffic && { isBystander: true };
    for (const ref of found) this.#add({ ref, ...traits }, turn);
    for (const gone of lost) this.#remove(gone, turn);
  }

  #remove(key: string, turn: Turn): void {
    const entry = this.roster.entries.get(key);
    if (entry && (entry.report || !entry.target.isBystander)) turn.emit({ kind: 'Removed', object: entry.target.ref });
    this.#letGo(key, turn);
  }

  /** A hook that has passed may be deleted, or run again. */
  #pass(turn: Turn): void {
    this.#intake = 'open';
    this.#judging.postHook = undefined;
    for (const [key, entry] of this.roster.entries) {
      if (!entry.target.isHook || this.roster.setAside.has(key)) continue;
      this.roster.finished.set(key, entry);
      this.#letGo(key, turn);
    }
    turn.effects.push({ type: 'passed' });
  }

  #letGo(key: string, turn: Turn): void {
    this.roster.delete(key);
    this.#judging.forget(key);
    turn.effects.push(...this.#interests.update(key));
  }

  /** These effects go first, since the first to ask for a need decides whether it is shared. */
  #planEventReads({ effects }: Turn): void {
    const isWanted = (id: string): boolean => this.#interests.ownersOf([topic.need(id)]).size > 0;
    for (const { scope, needs } of this.#eventReads.plan(isWanted))
      effects.unshift({ type: 'follow', owner: `event reads ${scope}`, needs });
  }

  #report({ outcome, error }: Ending, durationMs: number): Report {
    const undone = this.#command?.undoneReports();
    const objects = [...this.roster.finished, ...this.roster.entries].flatMap(([key, { target, tracker }]) => {
      if (undone?.has(key)) return [];
      const report = objectReport(target, tracker.standing === 'missing' ? MISSING : tracker.shown, this.settings);
      return isQuiet(target, report) ? [] : report;
    });
    for (const { target, shown } of undone?.values() ?? []) objects.push(objectReport(target, shown, this.settings));
    for (const { object, cause } of this.#failures) {
      const verdict = failed(cause, { message: 'its last revision did not succeed' });
      objects.push(objectReport({ ref: object }, { verdict, findings: verdict.findings ?? [] }, this.settings));
    }
    const hasFailed = this.#failures.length > 0 && (outcome === 'ready' || outcome === 'pending');
    const unknownSince =
      this.contact.lostSince ?? (outcome === 'timeout' ? this.contact.silentSince(durationMs) : undefined);
    const run = this.#command?.result();
    return {
      apiVersion: API_VERSION,
      kind: 'Report',
      outcome: hasFailed ? 'failed' : outcome,
      durationMs,
      objects: this.settings.mode === 'wait' ? objects : objects.sort(byImpactAndCauses),
      ...(error && { error }),
      ...(unknownSince && { unknownSince }),
      ...(run && { run }),
      ...(this.#warnings.size > 0 && { warnings: [...this.#warnings] }),
    };
  }
}
