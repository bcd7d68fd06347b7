import { DEFAULT_GRACE_MS } from '../../await/engine/options.js';
import { type AwaitOptions, Session } from '../../await/live/session.js';
import type { Cluster } from '../../cluster/cluster.js';
import { withMaskedOutput } from '../../mask/causes.js';
import { Masker } from '../../mask/masker.js';
import { errorReport } from '../../model/errors.js';
import { labelOf, refOf } from '../../model/object.js';
import { API_VERSION, type ObjectReport, type Report, type RunEvent } from '../../model/report.js';
import type { PreviewOptions } from '../options.js';
import { Journal } from '../plan/journal.js';
import { EMPTY_PLAN, type Plan } from '../plan/plan.js';
import { reportOf } from '../report.js';
import type { Run } from '../survey/access.js';
import type { Checked } from '../survey/check-set.js';
import { Brake } from './brake.js';
import { Execution, type ExecutionParts } from './execution.js';
import { mapEvents } from './map-events.js';
import { checkForOverwrites, watchForOverwrites } from './overwrites.js';
import { Waiter } from './waiter.js';

export interface ExecuteOptions extends AwaitOptions, PreviewOptions {}

/** What a kind of run adds to the one path that writes. */
export interface Planner {
  /** Only reads and dry-runs. */
  plan(run: Run): Promise<Plan>;
  /** Resolves to the user's answer, or is `undefined` where there is nothing to ask. */
  confirm?(plan: Plan, run: Run): Promise<boolean> | undefined;
  /** What must be done before the plan's first write. `false` says that the plan is out of date, and a new one is made. */
  begin?(run: Run): Promise<boolean>;
}

/** A run that has ended. */
export interface Ended {
  readonly plan: Plan;
  readonly journal: Journal;
  readonly masker: Masker;
  readonly report: Report;
}

/** One object's failure is no reason to leave the independent ones half applied, so their writes go on for so long. */
const AFTER_FAILURE_MS = 30_000;

/**
 * The one path that writes: it makes a plan, executes it and reports from the journal.
 * The engine runs alongside from the start, since it keeps the deadline. So the run may end at any point of the writing.
 */
export class WritingRun {
  readonly #options: ExecuteOptions;
  readonly #session: Session;
  #parts: ExecutionParts;
  #plan = EMPTY_PLAN;
  #beginning: Promise<unknown> | undefined;
  #execution: Execution | undefined;

  constructor(cluster: Cluster, options: ExecuteOptions) {
    const masker = new Masker(options);
    const lastBrake = new Brake(options.signal);
    const brake = new Brake(lastBrake.halted);
    const waiter = new Waiter((input) => this.#session.push(input));
    const warn = (message: string): void => this.#session.push({ type: 'warning', message });
    const run = { cluster, options: { ...options, signal: brake.halted }, masker, warn };
    this.#options = options;
    this.#session = new Session(cluster, { ...options, masker, onNotice: (notice) => waiter.hear(notice) }, 'wait');
    this.#parts = {
      run,
      journal: new Journal(),
      waiter,
      brake,
      lastBrake,
      graceMs: options.graceMs ?? DEFAULT_GRACE_MS,
    };
  }

  /** Yields what happens. Pass the report, or a fuller one, to `finish`. */
  async *events(planner: Planner): AsyncGenerator<RunEvent, Ended> {
    const { run, journal, waiter, brake, lastBrake } = this.#parts;
    this.#planAndExecute(planner).catch((error: unknown) => {
      if (!brake.caused(error)) waiter.tell({ type: 'stop', outcome: 'error', error: errorReport(error) });
    });
    try {
      const verdicts = yield* this.#untilVerdicts();
      const warnings = [...(verdicts.warnings ?? [])];
      for await (const message of this.#windDown(verdicts)) {
        warnings.push(message);
        yield { apiVersion: API_VERSION, kind: 'Warning', elapsedMs: this.#session.elapsedMs, message };
      }
      const final = { ...verdicts, durationMs: this.#session.elapsedMs, ...(warnings.length > 0 && { warnings }) };
      return {
        plan: this.#plan,
        journal,
        masker: run.masker,
        report: reportOf(this.#plan, journal, final, this.#options),
      };
    } finally {
      waiter.close();
      lastBrake.close();
      brake.close();
    }
  }

  /** Ends the recording, if there is one. */
  finish(report: Report): Promise<Report> {
    return this.#session.finish(report);
  }

  /** Stops all writing, and ends the run with this error. */
  abort(error: unknown): void {
    this.#parts.lastBrake.pull();
    this.#parts.waiter.tell({ type: 'stop', outcome: 'error', error: errorReport(error) });
  }

  /** The Secrets of the set, and those that a release knows from before, stay out of the logs that it shows. */
  async *#untilVerdicts(): AsyncGenerator<RunEvent, Report> {
    const { masker } = this.#parts.run;
    const masked = (object: ObjectReport): ObjectReport => withMaskedOutput(object, masker);
    const report = yield* mapEvents(this.#session.untilVerdicts(), (event) => {
      if (event.kind === 'Log') return { ...event, line: masker.output(event.line) };
      return event.kind === 'Status' ? { ...event, object: masked(event.object) } : event;
    });
    return { ...report, objects: report.objects.map(masked) };
  }

  async #planAndExecute(planner: Planner): Promise<void> {
    const { run, journal, waiter, brake, lastBrake } = this.#parts;
    do {
      this.#plan = await planner.plan(run);
      if (this.#plan.problems.length > 0) return waiter.tell({ type: 'stop', outcome: 'error' });
      const answer = planner.confirm?.(this.#plan, run);
      if (answer && !(await this.#session.paused(answer))) return waiter.tell({ type: 'stop', outcome: 'interrupted' });
      if (answer) this.#parts = { ...this.#parts, hasOldChecks: true };
      if (brake.halted.aborted) return;
      this.#beginning = planner.begin?.(run);
    } while ((await this.#beginning) === false);
    lastBrake.pull(this.#session.remainingMs);
    if (brake.halted.aborted) return;

    const { manager: fieldManager = run.options.fieldManager } = this.#plan;
    this.#parts = { ...this.#parts, run: { ...run, options: { ...run.options, fieldManager } } };
    for (const [key, causes] of this.#plan.forecasts) {
      const object = refOf((this.#plan.objects.get(key) as Checked).item.desired);
      for (const cause of causes) waiter.tell({ type: 'foreseen', object, cause });
    }
    waiter.tell({ type: 'planned', keys: [...this.#plan.objects.keys()] });
    this.#execution = new Execution(this.#plan, this.#parts);
    if (!this.#options.keepGoing) watchForOverwrites(this.#plan, this.#parts, () => this.#giveWay());
    await this.#execution.ended;
    if (journal.problems.length > 0) waiter.tell({ type: 'stop', outcome: 'error' });
    else waiter.seal();
  }

  /** Another run is writing the same set, and more writes of ours would only add to the mix. */
  #giveWay(): void {
    this.#execution?.halt();
    this.#parts.waiter.tell({ type: 'stop', outcome: 'failed' });
  }

  /** Ends the writing once the engine has reported, and yields what there is to warn of. */
  async *#windDown(verdicts: Report): AsyncGenerator<string> {
    const { journal, waiter, brake, lastBrake } = this.#parts;
    waiter.close();
    brake.pull(verdicts.outcome === 'failed' ? AFTER_FAILURE_MS : 0);
    const deleted = [...this.#plan.objects.values()].filter(({ item }) => journal.isLeftDeleted(item.key));
    if (!lastBrake.halted.aborted && journal.problems.length === 0)
      for (const { item } of deleted)
        yield `${labelOf(refOf(item.desired))} has been deleted, so the run goes on until it is created again`;
    await this.#beginning?.catch(() => undefined);
    await this.#execution?.ended;
    const doubt = await this.#lastCheck(verdicts);
    if (doubt) yield doubt;
  }

  /** Looks for overwrites where they could change the outcome. Resolves to a warning if it could not. */
  async #lastCheck({ outcome, unknownSince }: Report): Promise<string | undefined> {
    const { run, journal } = this.#parts;
    const hasVerdict = (outcome === 'ready' || outcome === 'failed' || outcome === 'timeout') && !unknownSince;
    if (!hasVerdict || journal.overwritten.size > 0) return undefined;
    return checkForOverwrites(this.#plan, run, journal, this.#options.signal, this.#session.remainingMs);
  }
}
