import { Readable } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import { scopeOf, unlessAborted } from '../cluster/abort.js';
import type { Cluster } from '../cluster/cluster.js';
import { warnOfThrottling } from '../cluster/throttling-notice.js';
import { Masker } from '../mask/masker.js';
import { errorReport, RolloutAwaitError } from '../model/errors.js';
import { labelOf, refOf } from '../model/object.js';
import { API_VERSION, type Report, type RunEvent } from '../model/report.js';
import { kubectl } from '../model/text.js';
import { Cancellation } from './execute/cancellation.js';
import { execute } from './execute/execute.js';
import { Journal } from './execute/journal.js';
import { checkForOverwrites } from './execute/overwrites.js';
import { openRelease, RecordWriter, type ReleaseHandle } from './execute/record.js';
import { Waiter } from './execute/waiter.js';
import type { DeployOptions } from './options.js';
import { desiredByCleanUp, hasChangedAnything, hasFailedPlainly, wayBackFrom } from './plan/after-failure.js';
import type { Plan } from './plan/plan.js';
import { helmReleasesOf, type Result } from './plan/record.js';
import { stepIdOf } from './plan/steps.js';
import {
  type FollowUp,
  type Intent,
  type PlanningRun,
  planFor,
  underManagerOf,
  validated,
  withPreflight,
} from './planning.js';
import { actsOnCluster, previewOf, previewWhile, type ReleaseDiff } from './preview.js';
import { type Attempt, reportOf, resultOf } from './report.js';
import { locateRelease } from './survey/release.js';

/** One object's failure is no reason to leave the independent ones half applied, so their writes go on for so long. */
const AFTER_FAILURE_MS = 30_000;
/** How long the last writes to the record may take: as a rule, and when the user is waiting for a signal to act. */
const CLOSING_MS = 30_000;
const HURRIED_MS = 3000;

/** What the attempts of one command share. */
interface Command {
  readonly cluster: Cluster;
  readonly masker: Masker;
  readonly emit: (event: RunEvent) => void;
  /** From the moment that the first attempt has found it. */
  release?: ReleaseHandle;
}

/** What `deploy` would do: the same plan, with the same refusals. It takes no lock, and writes nothing. */
export async function diff(cluster: Cluster, given: Intent, options: DeployOptions): Promise<ReleaseDiff> {
  const began = performance.now();
  const intent = await validated(given, options);
  const warnings = new Set<string>();
  const run = { cluster, options, masker: new Masker(options), warn: (message: string) => warnings.add(message) };
  const stopListening = warnOfThrottling(cluster, run.warn);
  try {
    const plan = await planFor(intent, await releaseOf(intent, run), run);
    const preview = await previewWhile(withPreflight(plan, run), plan, run.masker);
    return run.masker.outgoing({
      ...preview,
      durationMs: Math.round(performance.now() - began),
      ...(warnings.size > 0 && { warnings: [...warnings] }),
    });
  } catch (error) {
    if (error instanceof RolloutAwaitError) error.message = run.masker.outgoing(error.message);
    throw error;
  } finally {
    stopListening();
  }
}

/** The one path that writes. The last event is the report. A caller who stops listening interrupts the run. */
export async function* deploy(cluster: Cluster, given: Intent, options: DeployOptions): AsyncGenerator<RunEvent, void> {
  const intent = await validated(given, options);
  const events = new Readable({ objectMode: true, read() {} });
  const masker = new Masker(options);
  const command: Command = { cluster, masker, emit: (event) => events.push(masker.outgoing(event)) };
  const scope = scopeOf(options.signal);
  const report = run(intent, { ...options, signal: scope.signal }, command);
  const ended = report.then(
    () => events.push(null),
    () => events.push(null),
  );
  try {
    yield* events;
    yield masker.outgoing(await report);
  } finally {
    scope.abort(undefined);
    scope.release();
    await ended;
  }
}

/** The plan, what follows if it fails, and the report. */
async function run(intent: Intent, options: DeployOptions, command: Command): Promise<Report> {
  try {
    const { waiter, ...main } = await attempt(intent, options, command);
    const { plan, journal, result, record } = main;
    const failed = plan && { plan, journal, result };
    const mayGoOn = (): boolean =>
      !options.signal?.aborted &&
      (!command.release || (journal.of(stepIdOf('closeRecord')).state === 'done' && command.release.lock.isTaken));
    const followsFailure = failed !== undefined && hasFailedPlainly(failed) && mayGoOn();

    const desired = followsFailure ? desiredByCleanUp(failed, options) : undefined;
    const cleanUp = desired && (await followUp({ is: 'cleanUp', desired }, options, command, main.durationMs));
    for (const { message } of cleanUp?.result.problems ?? [cleanUp?.result.error ?? []].flat())
      waiter.warn(`the hooks that follow a failure could not be dealt with: ${message}`);

    const elapsedMs = main.durationMs + (cleanUp?.durationMs ?? 0);
    const wayBack = options.rollbackOnFailure && followsFailure && mayGoOn() ? wayBackFrom(failed, record) : undefined;
    let rollback: Attempt | undefined;
    if (wayBack?.is === 'none') waiter.warn(wayBack.why);
    else if (wayBack && failed) {
      const message = `rolling back to ${wayBack.is === 'revision' ? `revision ${wayBack.revision}` : 'what this run found'}`;
      command.emit({ apiVersion: API_VERSION, kind: 'RollingBack', elapsedMs, message });
      // Data stays whatever the apply was allowed to prune, and a first install that has failed deletes nothing at all.
      const prune = options.prune !== false && record?.isInstalled;
      rollback = await (wayBack.is === 'revision'
        ? followUp(
            { is: 'rollback', release: intent.release ?? '' },
            { ...options, toRevision: wayBack.revision, prune },
            command,
            elapsedMs,
          )
        : followUp({ is: 'undo', failed, wayBack }, options, command, elapsedMs));
    } else if (
      options.rollbackOnFailure &&
      failed &&
      result.outcome !== 'ready' &&
      (record || hasChangedAnything(failed))
    )
      waiter.warn('nothing was rolled back: that follows only a failed rollout whose state is known and still ours');

    if (intent.is === 'uninstall' && result.objects.some(({ hook, state }) => hook && state === 'failed'))
      waiter.warn('to uninstall without its hooks, pass --hooks=false');
    return await waiter.session.finish(
      reportOf(main, cleanUp, rollback, options.rollbackOnFailure ? undefined : (options.hintFlags ?? [])),
    );
  } finally {
    await command.release?.lock.release(AbortSignal.timeout(HURRIED_MS));
  }
}

/** An attempt that follows a failed one. It has a deadline of its own, and its events go on from the other's time. */
function followUp(
  intent: Intent | FollowUp,
  options: DeployOptions,
  command: Command,
  offsetMs: number,
): Promise<Attempt> {
  // These describe the version that has failed.
  const {
    record,
    revision,
    expectImages,
    for: _,
    readyWhen,
    failedWhen,
    selector,
    from,
    confirm,
    adopt,
    checkImages,
    ...general
  } = options;
  const emit = (event: RunEvent): void => {
    if (event.kind === 'Report') return;
    const grace = event.kind === 'Status' &&
      event.graceEndsMs !== undefined && { graceEndsMs: event.graceEndsMs + offsetMs };
    command.emit({ ...event, ...grace, elapsedMs: event.elapsedMs + offsetMs });
  };
  // A finding that does no harm is no reason to stay with a version that has failed.
  const preflight = options.preflight === 'strict' ? 'safe' : options.preflight;
  return attempt(intent, { ...general, preflight, wait: true, pruneData: false }, { ...command, emit });
}

/** Survey, plan, confirm, execute and record, under one deadline. */
async function attempt(
  intent: Intent | FollowUp,
  options: DeployOptions,
  command: Command,
): Promise<Attempt & { readonly waiter: Waiter }> {
  const { masker } = command;
  const waiter = new Waiter(command.cluster, options, masker, command.emit);
  const lastCancellation = new Cancellation(options.signal);
  const cancellation = new Cancellation(lastCancellation.halted);
  const run: PlanningRun = {
    cluster: command.cluster,
    options: { ...options, signal: cancellation.halted },
    masker,
    warn: waiter.warn,
  };
  const journal = new Journal();
  const stop = (error: unknown): void => waiter.tell({ type: 'stop', outcome: 'error', error: errorReport(error) });
  let plan: Plan | undefined;
  let recorder: RecordWriter | undefined;
  const windDown = (verdicts: Report): void => {
    const until = performance.now() + (verdicts.outcome === 'failed' ? AFTER_FAILURE_MS : 0);
    cancellation.cancelAfter(() => until - performance.now());
    for (const { key, desired } of lastCancellation.halted.aborted || journal.problems.length > 0
      ? []
      : (plan?.objects.values() ?? []))
      if (journal.isLeftDeleted(key))
        waiter.warn(`${labelOf(refOf(desired))} has been deleted, so the run goes on until it is created again`);
  };
  waiter.verdicts.then(windDown, () => lastCancellation.cancel());

  try {
    command.release ??= await releaseOf(intent, run);
    const { release } = command;
    if (release)
      release.lock.onLost = (error) => {
        lastCancellation.cancel();
        stop(error);
      };
    // The plan is made before the lock is taken, so a refused set writes nothing and a question holds nobody up.
    let answer: 'unasked' | 'yes' | 'no' | 'refused';
    do {
      await release?.lock.untilFree(run.warn, run.options.signal);
      plan = await withPreflight(await planFor(intent, release, run), run);
      answer = plan.problems.length > 0 ? 'refused' : await confirmationOf(plan, run, waiter);
      cancellation.halted.throwIfAborted();
      recorder = release && plan.desired.release && new RecordWriter(release, plan, journal, run);
    } while ((answer === 'unasked' || answer === 'yes') && recorder && !(await recorder.open()));

    if (answer === 'refused' || answer === 'no')
      waiter.tell({ type: 'stop', outcome: answer === 'no' ? 'interrupted' : 'error' });
    else {
      lastCancellation.cancelAfter(() => waiter.session.remainingMs);
      const writing = underManagerOf(plan.desired, { ...run, cluster: release?.cluster ?? run.cluster });
      const saveProgress = async (): Promise<void> => recorder?.saveProgress();
      await execute({
        plan,
        run: writing,
        journal,
        waiter,
        cancellation,
        lastCancellation,
        hasOldChecks: answer === 'yes',
        saveProgress,
      });
      if (journal.problems.length > 0) waiter.tell({ type: 'stop', outcome: 'error' });
      else waiter.seal();
    }
  } catch (error) {
    if (!cancellation.caused(error)) stop(error);
  }

  try {
    const verdicts = await waiter.verdicts;
    const hasVerdict = ['ready', 'failed', 'timeout'].includes(verdicts.outcome) && !verdicts.unknownSince;
    if (plan && hasVerdict && journal.overwritten.size === 0)
      await checkForOverwrites(
        plan,
        underManagerOf(plan.desired, run),
        journal,
        options.signal,
        waiter.session.remainingMs,
      );
    const circumstances = {
      isInterrupted: options.signal?.aborted === true,
      hintFlags: options.hintFlags ?? [],
      masker,
    };
    const result = resultOf(plan, journal, verdicts, circumstances);
    const durationMs = waiter.session.elapsedMs;
    const isOpen = plan && recorder?.record && command.release?.lock.isTaken;
    const ending =
      isOpen && plan && recorder
        ? await closeRecord(plan, recorder, result, options, waiter)
        : { result, record: recorder?.record };
    return { plan, journal, ...ending, durationMs, warnings: waiter.warnings, waiter };
  } finally {
    lastCancellation.close();
    cancellation.close();
  }
}

async function releaseOf(intent: Intent | FollowUp, run: PlanningRun): Promise<ReleaseHandle | undefined> {
  if (!('release' in intent) || intent.release === undefined) return undefined;
  const address = await locateRelease(intent.release, intent.is === 'apply' ? intent.manifests : [], run);
  return openRelease(run.cluster, address, run.options.hintFlags);
}

async function confirmationOf(
  plan: Plan,
  { options: { confirm, signal }, masker }: PlanningRun,
  { session }: Waiter,
): Promise<'unasked' | 'yes' | 'no'> {
  const preview = confirm && masker.outgoing(previewOf(plan, masker));
  if (!preview || !actsOnCluster(preview)) return 'unasked';
  // The warnings so far are shown before the question.
  await setImmediate();
  return (await unlessAborted(session.paused(confirm(preview)), signal)) ? 'yes' : 'no';
}

/** Records how the attempt has ended. Nothing follows one that could not be recorded. */
async function closeRecord(
  plan: Plan,
  recorder: RecordWriter,
  result: Result,
  options: DeployOptions,
  { warn }: Waiter,
): Promise<Pick<Attempt, 'result' | 'record'>> {
  const { action } = plan.desired;
  try {
    await recorder.close(
      result,
      AbortSignal.timeout(options.signal?.aborted || result.unknownSince ? HURRIED_MS : CLOSING_MS),
    );
  } catch (error) {
    const message = `how this run ended could not be recorded: ${errorReport(error).message}`;
    if (action === 'uninstall' && result.outcome === 'ready')
      return {
        result: { ...result, outcome: 'error', error: { ...errorReport(error), message } },
        record: recorder.record,
      };
    warn(message);
    return { result, record: recorder.record };
  }
  for (const { name, namespace } of result.outcome === 'ready' ? helmReleasesOf(plan) : []) {
    const command = kubectl(
      namespace,
      'delete',
      'secret',
      '-l',
      `owner=helm,name=${name}`,
      ...(options.hintFlags ?? []),
    );
    warn(
      action === 'rollback'
        ? `the fields of "${name}" are no longer Helm's, so to deploy it with Helm again, give helm upgrade --force-conflicts`
        : `Helm still lists "${name}", and helm uninstall would delete its objects. To make Helm forget it and leave them running: ${command}`,
    );
  }
  return { result, record: recorder.record };
}
