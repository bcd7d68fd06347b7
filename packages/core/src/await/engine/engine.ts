import { formatDuration } from '../../model/duration.js';
import { POD } from '../../model/kinds.js';
import { groupKindOf, keyOf, stubOf } from '../../model/object.js';
import { API_VERSION, type Report, type RunEvent } from '../../model/report.js';
import { byImpactAndCauses } from '../../model/urgency.js';
import { isWaived } from '../../model/waivers.js';
import { failed } from '../readiness/verdict.js';
import { misspeltRuleWarnings } from '../rules/user-rules.js';
import { type EventOrigin, EventReads } from '../snapshot/event-reads.js';
import { type CoverageOf, evidenceFrom } from '../snapshot/evidence.js';
import { Snapshot, topic } from '../snapshot/snapshot.js';
import { OwnWrites } from './assessment/own-writes.js';
import { CommandRun } from './command/command-run.js';
import { ConnectionState } from './connection-state.js';
import { endingOf, type Intake } from './ending.js';
import { MISSING, objectReport } from './object-report.js';
import type { Settings } from './options.js';
import { ForbiddenKinds } from './permissions.js';
import { LAST_READ_MS, UNREAD } from './policy/tracker.js';
import { Queries } from './queries.js';
import type { Effect, Failure, Input, Tick } from './source.js';
import { Subscriptions } from './subscriptions.js';
import { isHiddenTarget, type Query, type Target } from './target.js';
import { type EngineParts, TargetEvaluator } from './target-evaluator.js';
import { TargetTable } from './target-table.js';
import { type Ending, TickState } from './tick-state.js';

interface Advance {
  readonly events: readonly RunEvent[];
  readonly effects: readonly Effect[];
  /** The elapsed time at which the engine needs its next tick, even if there is no input. */
  readonly wakeAt: number;
}

/**
 * Turns ticks into events and effects. It does no I/O and reads no clock, so the same ticks give the same events.
 *
 * Each tick updates the snapshot. Every target that the change affects is then assessed (`assessment/`: what is true of
 * it now) and put through the policy (`policy/`: whether that ends its wait). `ending.ts` decides when the run is over.
 */
export class Engine {
  readonly snapshot = new Snapshot();
  readonly targetTable = new TargetTable();
  readonly connection = new ConnectionState();
  readonly settings: Settings;
  readonly #newEvidence: EngineParts['newEvidence'];
  readonly #subscriptions = new Subscriptions();
  readonly #writes = new OwnWrites();
  readonly #forbiddenKinds = new ForbiddenKinds();
  readonly #eventReads: EventReads;
  readonly #queries: Queries;
  readonly #evaluator: TargetEvaluator;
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
    const { targetTable, connection } = this;
    const parts = {
      settings,
      targetTable,
      connection,
      newEvidence: this.#newEvidence,
      subscriptions: this.#subscriptions,
      writes: this.#writes,
      forbiddenKinds: this.#forbiddenKinds,
      warn: (message: string, tick: TickState) => this.#warn(message, tick),
    };
    this.#evaluator = new TargetEvaluator(parts);
    this.#command =
      settings.run &&
      new CommandRun({
        ...parts,
        snapshot: this.snapshot,
        evaluator: this.#evaluator,
        add: (target, tick) => this.#add(target, tick),
        addQuery: (query, tick) => this.#handleInput({ type: 'query', query }, tick),
        remove: (key, tick) => this.#remove(key, tick),
      });
  }

  /** The latest of all deadlines: the run's, and those that objects set for themselves. */
  get deadline(): number {
    return this.#evaluator.deadline;
  }

  advance(received: Tick): Advance {
    const tick = new TickState(received);
    tick.touch(this.targetTable.takeDue(tick.elapsedMs));
    for (const input of received.inputs) this.#handleInput(input, tick);
    const { touched, departed } = this.snapshot.takeChanges();
    tick.departed = departed;
    tick.touch(this.#subscriptions.ownersOf(touched));

    this.#command?.beforeJudging(tick);
    for (const [key, query] of this.#queries.open) if (tick.dirty.has(key)) this.#resolve(key, query, tick);
    this.#evaluator.evaluate(tick);
    for (const key of tick.leaving) this.#remove(key, tick);
    for (const target of tick.joining) this.#add(target, tick, tick.elapsedMs);
    this.#command?.afterJudging(tick);

    this.#planEventReads(tick);
    this.#evaluator.requestFreshReads(tick, this.#intake !== 'open');
    this.connection.observe(received, tick.effects);

    const limit = this.deadline + LAST_READ_MS;
    const isOverdue = tick.elapsedMs >= limit;
    const run = { intake: this.#intake, isOnline: this.connection.isOnline, isOverdue };
    const endingOfPlainWait = (): Ending | undefined => endingOf(this.targetTable, this.#queries, this.settings, run);
    const ending =
      tick.ending ?? (this.#command ? this.#command.endingOf(endingOfPlainWait, tick) : endingOfPlainWait());
    const passesCheckpoint = ending?.outcome === 'ready' && this.#intake === 'checkpoint' && !tick.ending;
    const hasReadAll =
      this.settings.mode === 'follow' && this.#intake === 'sealed' && this.targetTable.counts.unread === 0;
    // Missing permissions only limit the diagnosis, so a wait that passes does not mention them.
    const hasExplanation = ending && (this.settings.mode !== 'wait' || ending.outcome !== 'ready');
    const permissionWarning = hasReadAll || hasExplanation ? this.#forbiddenKinds.takeWarning() : undefined;
    if (permissionWarning) this.#warn(permissionWarning, tick);
    if (passesCheckpoint) this.#passCheckpoint(tick);
    else if (ending) tick.events.push(this.#report(ending, tick.elapsedMs));
    const wakeAt = isOverdue
      ? this.targetTable.wakeAt
      : Math.min(this.targetTable.wakeAt, limit, this.#command?.wakeAt ?? limit);
    return { events: tick.events, effects: tick.effects, wakeAt };
  }

  #handleInput(input: Input, tick: TickState): void {
    this.#command?.take(input, tick);
    switch (input.type) {
      case 'commandScope':
      case 'commandEnded':
        break;
      case 'target':
        this.#add(input.target, tick);
        break;
      case 'query':
        tick.dirty.add(this.#queries.add(input.query));
        break;
      case 'checkpoint':
        this.#intake = input.type;
        this.#evaluator.enterCheckpoint(input, tick);
        break;
      case 'sealed':
        this.#intake = input.type;
        break;
      case 'refreshed':
        for (const key of input.owners) this.targetTable.recordFreshRead(key, input.askedAt);
        tick.touch(input.owners);
        break;
      case 'connection':
        if (input.lost) this.connection.markLost(tick.elapsedMs, tick.now, input.agoMs);
        tick.emit({
          kind: 'Connection',
          state: input.lost ? 'lost' : 'restored',
          message:
            input.lost ?? `contact is restored after ${formatDuration(this.connection.markRestored(tick.elapsedMs))}`,
        });
        tick.touch(this.targetTable.entries.keys());
        break;
      case 'warning':
        this.#warn(input.message, tick);
        break;
      case 'planned':
        this.#writes.plan(input.keys);
        break;
      case 'applied':
        this.#writes.recordWrite(input.object, tick.now);
        tick.touch(this.#subscriptions.ownersOf([topic.object(keyOf(input.object))]));
        tick.emit({ kind: 'Applied', object: input.object });
        break;
      case 'foreseen':
        tick.emit({ kind: 'Foreseen', object: input.object, cause: input.cause });
        break;
      case 'deleted':
        tick.emit({ kind: 'Deleted', object: input.object });
        break;
      case 'failed':
        if (!isWaived(input.cause.reason, stubOf(input.object), this.settings.waive)) this.#failures.push(input);
        break;
      case 'stop':
        tick.ending ??= input;
        break;
      default:
        this.snapshot.apply(input);
    }
  }

  #warn(message: string, tick: TickState): void {
    if (!this.#warnings.has(message)) tick.emit({ kind: 'Warning', message });
    this.#warnings.add(message);
  }

  #add(target: Target, tick: TickState, wakeAt?: number): void {
    const key = keyOf(target.ref);
    if (this.targetTable.entries.has(key)) return;
    this.targetTable.finished.delete(key);
    for (const message of misspeltRuleWarnings(target.ref, this.settings)) this.#warn(message, tick);
    // A pod may be deleted between matching a selector and being read by name. Keep it, so that its replacement can be
    // found.
    const pod = target.labels === undefined ? undefined : this.snapshot.get(key);
    this.targetTable.set(key, { target, tracker: { ...UNREAD, wakeAt, seen: pod && { first: pod, last: pod } } });
    tick.dirty.add(key);
  }

  #resolve(key: string, query: Query, tick: TickState): void {
    const { evidence, questions } = this.#newEvidence();
    const { found = [], lost = [] } = this.#queries.answer(key, query, evidence) ?? {};
    tick.effects.push(...this.#subscriptions.update(key, questions));
    if (questions.refused) {
      this.#queries.open.delete(key);
      // An overview continues with the kinds that it may read, and fails only if it can read none.
      const workloadQueries = this.#queries.all.filter(({ isForTraffic }) => !isForTraffic).length;
      if (query.isForTraffic) this.#forbiddenKinds.add(questions.forbidden);
      else if (query.isOverview && ++this.#refusedQueries < workloadQueries) this.#warn(questions.refused, tick);
      else tick.fail('Refused', questions.refused);
    }
    const followsReplacements = this.settings.mode === 'wait' && groupKindOf(query) === POD.kind;
    const extraFields = followsReplacements ? { labels: query.labels } : query.isForTraffic && { isBystander: true };
    for (const ref of found) this.#add({ ref, ...extraFields }, tick);
    for (const gone of lost) this.#remove(gone, tick);
  }

  #remove(key: string, tick: TickState): void {
    const entry = this.targetTable.entries.get(key);
    if (entry && (entry.report || !entry.target.isBystander)) tick.emit({ kind: 'Removed', object: entry.target.ref });
    this.#unwatch(key, tick);
  }

  /** Moves past a checkpoint. Hooks that have passed are no longer followed, since they may be deleted or run again. */
  #passCheckpoint(tick: TickState): void {
    this.#intake = 'open';
    this.#evaluator.postHook = undefined;
    for (const [key, entry] of this.targetTable.entries) {
      if (!entry.target.isHook || this.targetTable.deferred.has(key)) continue;
      this.targetTable.finished.set(key, entry);
      this.#unwatch(key, tick);
    }
    tick.effects.push({ type: 'passed' });
  }

  #unwatch(key: string, tick: TickState): void {
    this.targetTable.delete(key);
    this.#evaluator.forget(key);
    tick.effects.push(...this.#subscriptions.update(key));
  }

  /** Puts the event reads before all other effects, since the first request for a need decides whether it is shared. */
  #planEventReads({ effects }: TickState): void {
    const isWanted = (id: string): boolean => this.#subscriptions.ownersOf([topic.need(id)]).size > 0;
    for (const { scope, needs } of this.#eventReads.plan(isWanted))
      effects.unshift({ type: 'follow', owner: `event reads ${scope}`, needs });
  }

  #report({ outcome, error }: Ending, durationMs: number): Report {
    const undone = this.#command?.undoneReports();
    const objects = [...this.targetTable.finished, ...this.targetTable.entries].flatMap(
      ([key, { target, tracker }]) => {
        if (undone?.has(key)) return [];
        const report = objectReport(target, tracker.phase === 'missing' ? MISSING : tracker.reported, this.settings);
        return isHiddenTarget(target, report) ? [] : report;
      },
    );
    for (const { target, reported } of undone?.values() ?? [])
      objects.push(objectReport(target, reported, this.settings));
    for (const { object, cause } of this.#failures) {
      const verdict = failed(cause, { message: 'its last revision did not succeed' });
      objects.push(objectReport({ ref: object }, { verdict, findings: verdict.findings ?? [] }, this.settings));
    }
    const hasFailed = this.#failures.length > 0 && (outcome === 'ready' || outcome === 'pending');
    // A failed revision is warned of at the start. The report does not repeat that beside the failure's own cause.
    const warnings = [...this.#warnings].filter((text) => !this.#failures.some(({ cause }) => cause.message === text));
    const unknownSince =
      this.connection.lostSince ?? (outcome === 'timeout' ? this.connection.silentSince(durationMs) : undefined);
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
      ...(warnings.length > 0 && { warnings }),
    };
  }
}
