import { setImmediate } from 'node:timers/promises';
import { unlessAborted } from '../cluster/abort.js';
import type { Cluster } from '../cluster/cluster.js';
import type { Masker } from '../mask/masker.js';
import { errorReport } from '../model/errors.js';
import { labelOf, refOf } from '../model/object.js';
import type { Report, RunEvent } from '../model/report.js';
import { kubectl } from '../model/text.js';
import { Cancellation } from './execute/cancellation.js';
import { executePlan } from './execute/execute.js';
import { Journal } from './execute/journal.js';
import { checkForOverwrites } from './execute/overwrites.js';
import { openRelease, RecordWriter, type ReleaseHandle } from './execute/record.js';
import { Waiter } from './execute/waiter.js';
import type { DeployOptions } from './options.js';
import type { Plan } from './plan/plan.js';
import { helmReleasesOf, type RunResult } from './plan/record.js';
import { type FollowUp, type Intent, type PlanningRun, planFor, withManagerOf, withPreflight } from './planning.js';
import { actsOnCluster, previewOf } from './preview.js';
import { type Attempt, runResultOf } from './report.js';
import { locateRelease } from './survey/release.js';

/** After one object has failed, the other writes go on for this long, so that the set is not left half applied. */
const AFTER_FAILURE_MS = 30_000;
/** How long the last write to the record may take. */
const CLOSING_MS = 30_000;
/** The same limit after a signal, when the user is waiting for the program to exit, and after an outage. */
export const QUICK_CLOSING_MS = 3000;

/** What the attempts of one command share: the deploy itself, its clean-up and its rollback. */
export interface CommandState {
  readonly cluster: Cluster;
  readonly masker: Masker;
  readonly emit: (event: RunEvent) => void;
  /** Set once the first attempt has located the release. */
  release?: ReleaseHandle;
}

/** Surveys, plans, confirms, executes and records one plan, under one deadline. */
export async function attempt(
  intent: Intent | FollowUp,
  options: DeployOptions,
  command: CommandState,
): Promise<Attempt & { readonly waiter: Waiter }> {
  const { masker } = command;
  const waiter = new Waiter(command.cluster, options, masker, command.emit);
  const recreateCancellation = new Cancellation(options.signal);
  const cancellation = new Cancellation(recreateCancellation.halted);
  const run: PlanningRun = {
    cluster: command.cluster,
    options: { ...options, signal: cancellation.halted },
    masker,
    warn: waiter.warn,
  };
  const journal = new Journal();
  const stop = (error: unknown): void => waiter.notify({ type: 'stop', outcome: 'error', error: errorReport(error) });
  let plan: Plan | undefined;
  let recorder: RecordWriter | undefined;
  const windDown = (verdicts: Report): void => {
    const until = performance.now() + (verdicts.outcome === 'failed' ? AFTER_FAILURE_MS : 0);
    cancellation.cancelAfter(() => until - performance.now());
    if (recreateCancellation.halted.aborted || journal.problems.length > 0) return;
    for (const { key, desired } of plan?.objects.values() ?? [])
      if (journal.isLeftDeleted(key))
        waiter.warn(`${labelOf(refOf(desired))} has been deleted, so the run goes on until it is created again`);
  };
  waiter.verdicts.then(windDown, () => recreateCancellation.cancel());

  try {
    command.release ??= await openReleaseFor(intent, run);
    const { release } = command;
    if (release)
      release.lock.onLost = (error) => {
        recreateCancellation.cancel();
        stop(error);
      };
    // The plan is made before the lock is taken, so a refused set writes nothing and a prompt blocks no other run. If
    // another run takes the lock first, the plan is made again.
    let answer: 'unasked' | 'yes' | 'no' | 'refused';
    do {
      await release?.lock.untilFree(run.warn, run.options.signal);
      plan = await withPreflight(await planFor(intent, release, run), run);
      answer = plan.problems.length > 0 ? 'refused' : await confirmationOf(plan, run, waiter);
      cancellation.halted.throwIfAborted();
      recorder = release && plan.desired.release && new RecordWriter(release, plan, journal, run);
    } while ((answer === 'unasked' || answer === 'yes') && recorder && !(await recorder.open()));

    if (answer === 'refused' || answer === 'no')
      waiter.notify({ type: 'stop', outcome: answer === 'no' ? 'interrupted' : 'error' });
    else {
      recreateCancellation.cancelAfter(() => waiter.session.remainingMs);
      const writing = withManagerOf(plan.desired, { ...run, cluster: release?.cluster ?? run.cluster });
      const saveProgress = async (): Promise<void> => recorder?.saveProgress();
      await executePlan({
        plan,
        run: writing,
        journal,
        waiter,
        cancellation,
        recreateCancellation,
        rechecksAll: answer === 'yes',
        saveProgress,
      });
      if (journal.problems.length > 0) waiter.notify({ type: 'stop', outcome: 'error' });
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
        withManagerOf(plan.desired, run),
        journal,
        options.signal,
        waiter.session.remainingMs,
      );
    const context = {
      isInterrupted: options.signal?.aborted === true,
      hintFlags: options.hintFlags ?? [],
      masker,
    };
    const result = runResultOf(plan, journal, verdicts, context);
    const durationMs = waiter.session.elapsedMs;
    const isOpen = plan && recorder?.record && command.release?.lock.isTaken;
    const ending =
      isOpen && plan && recorder
        ? await closeRecord(plan, recorder, result, options, waiter)
        : { result, record: recorder?.record };
    return { plan, journal, ...ending, durationMs, warnings: waiter.warnings, waiter };
  } finally {
    recreateCancellation.close();
    cancellation.close();
  }
}

export async function openReleaseFor(intent: Intent | FollowUp, run: PlanningRun): Promise<ReleaseHandle | undefined> {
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
  // Lets the warnings so far be printed before the prompt.
  await setImmediate();
  return (await unlessAborted(session.paused(confirm(preview)), signal)) ? 'yes' : 'no';
}

/** Writes the attempt's outcome to the record. If that fails, no clean-up or rollback follows. */
async function closeRecord(
  plan: Plan,
  recorder: RecordWriter,
  result: RunResult,
  options: DeployOptions,
  { warn }: Waiter,
): Promise<Pick<Attempt, 'result' | 'record'>> {
  const { action } = plan.desired;
  try {
    await recorder.close(
      result,
      AbortSignal.timeout(options.signal?.aborted || result.unknownSince ? QUICK_CLOSING_MS : CLOSING_MS),
    );
  } catch (error) {
    const message = `the outcome of this run could not be saved in the release's record: ${errorReport(error).message}`;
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
        ? `the fields of "${name}" are no longer Helm's, so to deploy it with Helm 4 again, give helm upgrade --force-conflicts`
        : `Helm still lists "${name}", and helm uninstall would delete its objects. To make Helm forget it and leave them running: ${command}`,
    );
  }
  return { result, record: recorder.record };
}
