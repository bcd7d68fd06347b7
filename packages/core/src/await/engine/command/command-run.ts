// The engine's part of `run`. It turns the changes that another tool makes into targets, and decides when the run ends.

import { completionOf } from '../../../model/completion.js';
import { WORKLOAD_KINDS } from '../../../model/kinds.js';
import { groupKindOf, type KubeObject, keyOf, refOf } from '../../../model/object.js';
import type { CommandResult } from '../../../model/report.js';
import { listText } from '../../../model/text.js';
import { isWaived } from '../../../model/waivers.js';
import { isGitOpsKind } from '../../links/gitops.js';
import { waitsFor } from '../../rules/user-rules.js';
import type { Questions } from '../../snapshot/evidence.js';
import type { Snapshot } from '../../snapshot/snapshot.js';
import { NO_SOURCE } from '../ending.js';
import { LAST_READ_MS, type ReportedStatus } from '../policy/tracker.js';
import type { Input } from '../source.js';
import type { Query, Target } from '../target.js';
import type { EngineParts, TargetEvaluator } from '../target-evaluator.js';
import type { TargetEntry } from '../target-table.js';
import type { Ending, TickState } from '../tick-state.js';
import { ChangeTracker, type ObjectChange, unreadyOfSameRelease } from './changes.js';
import { type CommandEnd, commandResult, interruptionWarning } from './result.js';
import { type CommandScope, isJudgedIfUnchanged, isWorkload, readScope, type ScopeView } from './scope.js';
import { trafficTargets } from './traffic-targets.js';
import { requestRevisions, type UndoneChange, UndoneChanges, undoneStatus } from './undone-changes.js';

interface CommandHost extends EngineParts {
  readonly snapshot: Snapshot;
  readonly evaluator: TargetEvaluator;
  add(target: Target, tick: TickState): void;
  addQuery(query: Query, tick: TickState): void;
  remove(key: string, tick: TickState): void;
  warn(message: string, tick: TickState): void;
}

/**
 * After the command exits, the phase is `ended` until the scope has been read again, so that its last write is not
 * missed.
 */
type Phase = 'notStarted' | 'running' | 'ended' | 'judging';

/** The key under which `run` registers its watches and reads of the workloads that the command may change. */
const SCOPE_OWNER = 'command scope';
/** How long a failed run continues in order to collect causes. It is longer than the check of pods without probes. */
const DIAGNOSIS_MS = 12_000;

export class CommandRun {
  readonly #host: CommandHost;
  readonly #undone = new UndoneChanges();
  #phase: Phase = 'notStarted';
  #scope: CommandScope | undefined;
  #changes: ChangeTracker | undefined;
  /** The kinds and objects that were already unreadable before the command started. */
  #unread: ReadonlySet<string> = new Set();
  #startedAt = 0;
  #end: CommandEnd | undefined;
  #isReadAgain = false;
  #isInterrupted = false;
  #hasDeployed: boolean | undefined;
  /** The elapsed time at which the run was first known to have failed, whatever its targets do afterwards. */
  #failedAtMs: number | undefined;

  constructor(host: CommandHost) {
    this.#host = host;
  }

  get wakeAt(): number {
    return (this.#failedAtMs ?? Number.POSITIVE_INFINITY) + DIAGNOSIS_MS;
  }

  take(input: Input, tick: TickState): void {
    if (input.type === 'commandScope') {
      this.#scope = input.scope;
      tick.dirty.add(SCOPE_OWNER);
      const named = [...input.scope.targets.map(({ ref }) => ref), ...input.scope.queries];
      if (this.#host.settings.expectSource && !named.some(isGitOpsKind)) tick.fail('InvalidInput', NO_SOURCE);
    } else if (input.type === 'commandEnded') {
      this.#phase = 'ended';
      this.#end = input;
      if (input.exitCode !== 0 || this.#isInterrupted) this.#failedAtMs = tick.elapsedMs;
      this.#host.evaluator.startTimeout(tick);
      tick.emit({ kind: 'CommandEnded', exitCode: input.exitCode });
      tick.effects.push({ type: 'refresh', owners: [SCOPE_OWNER], askedAt: tick.elapsedMs });
    } else if (input.type === 'refreshed' && input.owners.includes(SCOPE_OWNER)) {
      this.#isReadAgain = true;
    }
  }

  beforeJudging(tick: TickState): void {
    if (!this.#scope || !tick.dirty.has(SCOPE_OWNER)) return;
    const { evidence, questions } = this.#host.newEvidence();
    const view = readScope(this.#scope, evidence);
    if (this.#changes) requestRevisions(this.#changes.histories, evidence);
    tick.effects.push(...this.#host.subscriptions.update(SCOPE_OWNER, questions));
    if (questions.lacksObjects) return;
    if (!this.#changes) {
      this.#start(view, questions, tick);
      return;
    }
    for (const change of this.#changes.update(view, tick.departed)) this.#updateTargets(change, tick);
    if (this.#phase === 'ended' && this.#isReadAgain) {
      if ([...view.unread].some((each) => !this.#unread.has(each))) tick.fail('Refused', questions.refused ?? '');
      else this.#addLastTargets(this.#scope, this.#changes, tick);
    }
    if (this.#phase === 'judging' && this.#undoneChanges().size > 0) this.#failedAtMs ??= tick.elapsedMs;
  }

  afterJudging(tick: TickState): void {
    const { targetTable, settings } = this.#host;
    for (const key of tick.dirty) {
      const entry = targetTable.entries.get(key);
      if (entry) this.#undone.observe(key, entry.tracker);
    }
    const { failed, waiting, unread } = targetTable.counts;
    const hasFailed = failed > 0 && !(settings.keepGoing && waiting + unread > 0);
    if (this.#phase !== 'running' || this.#isInterrupted || !settings.run?.interruptOnFailure || !hasFailed) return;
    this.#isInterrupted = true;
    const trackers = [...targetTable.entries.values()].map(({ tracker }) => tracker);
    this.#host.warn(
      interruptionWarning(trackers.flatMap(({ phase, seen }) => (phase === 'failed' && seen?.last) || [])),
      tick,
    );
    tick.effects.push({ type: 'interruptCommand' });
  }

  /** How the run ends, if it ends now. `endingOfPlainWait` gives the ending of a plain wait for the same targets. */
  endingOf(endingOfPlainWait: () => Ending | undefined, { elapsedMs }: TickState): Ending | undefined {
    const { targetTable, evaluator } = this.#host;
    if (!this.#end) return undefined;
    const isOverdue = elapsedMs >= evaluator.deadline + LAST_READ_MS;
    if (this.#failedAtMs !== undefined)
      return isOverdue || elapsedMs >= this.wakeAt || this.#isDiagnosed() ? { outcome: 'failed' } : undefined;
    if (this.#phase !== 'judging') return isOverdue ? { outcome: 'timeout' } : undefined;
    const ending = endingOfPlainWait();
    if (targetTable.entries.size > 0 || !ending) return ending;
    if (this.#hasDeployed) return { outcome: 'ready' };
    const message = `nothing changed, and there is no workload ${this.#scopeText()}. Check that the command deploys to this namespace and context.`;
    return ending.outcome === 'error' ? { outcome: 'error', error: { reason: 'NotFound', message } } : ending;
  }

  /** For each change that was undone, by key: the status to report in place of the object's current one. */
  undoneReports(): ReadonlyMap<string, { readonly target: Target; readonly reported: ReportedStatus }> {
    const reports = Array.from(this.#undoneChanges(), ([key, change]) => {
      const { target = { ref: refOf(change.object) }, tracker } = this.#host.targetTable.entries.get(key) ?? {};
      return [key, { target, reported: undoneStatus(change, tracker?.reported) }] as const;
    });
    return new Map(reports);
  }

  result(): CommandResult | undefined {
    const { entries, counts } = this.#host.targetTable;
    const judged = [...entries.values()].flatMap(({ tracker }) => tracker.seen?.last ?? []);
    const isReady = this.#phase === 'judging' && counts.passing === entries.size && this.#undoneChanges().size === 0;
    const facts = { isInterrupted: this.#isInterrupted, hasDeployed: this.#hasDeployed };
    return this.#end && commandResult(this.#end, { ...facts, ready: isReady ? judged.filter(isWorkload) : [] });
  }

  #start(view: ScopeView, { refused = '', forbidden }: Questions, tick: TickState): void {
    const unread = WORKLOAD_KINDS.filter((kind) => view.unread.has(groupKindOf(kind)));
    if (unread.length === WORKLOAD_KINDS.length) {
      tick.fail('Refused', refused);
      return;
    }
    const kinds = listText(unread.map(({ kind }) => `${kind}s`));
    if (kinds) this.#host.warn(`${kinds} ${this.#scopeText()} cannot be listed, so changes to them are not seen`, tick);
    this.#host.forbiddenKinds.add(forbidden);
    this.#unread = view.unread;
    this.#changes = new ChangeTracker(view);
    this.#startedAt = tick.now;
    this.#phase = 'running';
    tick.effects.push({ type: 'startCommand' });
  }

  #updateTargets(change: ObjectChange, tick: TickState): void {
    const { key, type, history } = change;
    this.#undone.note(change);
    // Keep a finished Job as a target after it is deleted, since its result still counts.
    const hasResult = type === 'deleted' && history.isChanged && completionOf(history.last);
    if (type !== 'updated' && !hasResult) this.#host.remove(key, tick);
    if (type !== 'deleted') this.#host.add(this.#targetFor(history.last), tick);
  }

  #targetFor(object: KubeObject): Target {
    const ref = refOf(object);
    return this.#scope?.targets.find((target) => keyOf(target.ref) === keyOf(ref)) ?? { ref };
  }

  #addLastTargets({ targets, queries }: CommandScope, changes: ChangeTracker, tick: TickState): void {
    const { settings, targetTable, evaluator, add, addQuery, warn } = this.#host;
    const { histories } = changes;
    const awaitsDeletion = waitsFor(settings, 'delete');
    this.#phase = 'judging';
    this.#hasDeployed = changes.hasDeployed;
    // Later changes are not the command's, but they may undo what it did.
    changes.ignoreOtherObjects();
    if (this.#failedAtMs === undefined) evaluator.restartGrace(tick);
    for (const target of targets) if (!histories.get(keyOf(target.ref))?.isDeleted || awaitsDeletion) add(target, tick);
    for (const query of queries) addQuery(query, tick);
    if (awaitsDeletion) return;
    for (const target of trafficTargets(histories)) {
      const entry = targetTable.entries.get(keyOf(target.ref));
      if (entry)
        targetTable.set(keyOf(target.ref), { ...entry, target: { ...entry.target, mustReach: target.mustReach } });
      else add(target, tick);
    }
    for (const workload of unreadyOfSameRelease(histories)) add(this.#targetFor(workload), tick);
    if (this.#hasDeployed) return;
    const workloads = [...histories.values()].filter(({ last, isDeleted }) => !isDeleted && isJudgedIfUnchanged(last));
    for (const { last } of workloads) add(this.#targetFor(last), tick);
    if (workloads.length > 0 && this.#undoneChanges().size === 0)
      warn(`nothing changed among the workloads ${this.#scopeText()}, so they are judged as they are`, tick);
  }

  /** The undone changes to report. If the command succeeded, only a rollback or an uninstall counts. */
  #undoneChanges(): ReadonlyMap<string, UndoneChange> {
    const { snapshot, settings, targetTable } = this.#host;
    const all = this.#undone.list(this.#changes?.histories ?? new Map(), snapshot, this.#startedAt);
    const hasFailed = this.#end?.exitCode !== 0 || this.#isInterrupted;
    const isReported = ([key, { how, object }]: readonly [string, UndoneChange]): boolean => {
      if (how === 'replaced') return hasFailed && !targetTable.entries.get(key)?.tracker.reported?.findings.length;
      return hasFailed || (how !== 'deleted' && !isWaived('RolledBack', object, settings.waive));
    };
    return new Map([...all].filter(isReported));
  }

  /** Whether every target has either settled, or has a cause whose events and logs have been read. */
  #isDiagnosed(): boolean {
    const { targetTable, evaluator } = this.#host;
    const undone = this.#undoneChanges();
    const isExplained = ([key, { target, tracker }]: readonly [string, TargetEntry]): boolean => {
      if (tracker.phase === 'unread') return false;
      const hasCause = Boolean(tracker.reported?.findings.length) && !evaluator.awaitingDetail.has(key);
      return hasCause || tracker.phase !== 'waiting' || undone.has(key) || target.isBystander === true;
    };
    return this.#phase === 'judging' && [...targetTable.entries].every(isExplained);
  }

  #scopeText(): string {
    const { namespace, labels } = this.#scope ?? {};
    return `${labels ? `with ${labels} ` : ''}in ${namespace ? `namespace "${namespace}"` : 'any namespace'}`;
  }
}
