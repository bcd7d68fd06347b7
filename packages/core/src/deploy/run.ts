import { Readable } from 'node:stream';
import { scopeOf } from '../cluster/abort.js';
import type { Cluster } from '../cluster/cluster.js';
import { warnOfThrottling } from '../cluster/throttling-notice.js';
import { Masker } from '../mask/masker.js';
import { RolloutAwaitError } from '../model/errors.js';
import { labelOf } from '../model/object.js';
import { API_VERSION, type Report, type RunEvent } from '../model/report.js';
import { attempt, type CommandState, openReleaseFor, QUICK_CLOSING_MS } from './attempt.js';
import type { DeployOptions } from './options.js';
import {
  desiredStateForCleanUp,
  type EndedRun,
  hasChangedAnything,
  rollbackTargetAfter,
  whyNoFollowUp,
} from './plan/after-failure.js';
import { stepIdOf } from './plan/steps.js';
import { type FollowUp, type Intent, planFor, validateIntent, withPreflight } from './planning.js';
import { type DiffReport, previewDuringPreflight } from './preview.js';
import { type Attempt, reportOf } from './report.js';

/** What `deploy` would do: the same plan, with the same refusals. It takes no lock, and writes nothing. */
export async function previewDeploy(cluster: Cluster, given: Intent, options: DeployOptions): Promise<DiffReport> {
  const began = performance.now();
  const intent = await validateIntent(given, options);
  const warnings = new Set<string>();
  const run = { cluster, options, masker: new Masker(options), warn: (message: string) => warnings.add(message) };
  const stopListening = warnOfThrottling(cluster, run.warn);
  try {
    const plan = await planFor(intent, await openReleaseFor(intent, run), run);
    const preview = await previewDuringPreflight(withPreflight(plan, run), plan, run.masker);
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

/** The only entry point that writes. The last event is the report. A caller that stops iterating interrupts the run. */
export async function* deploy(cluster: Cluster, given: Intent, options: DeployOptions): AsyncGenerator<RunEvent, void> {
  const intent = await validateIntent(given, options);
  const events = new Readable({ objectMode: true, read() {} });
  const masker = new Masker(options);
  const command: CommandState = { cluster, masker, emit: (event) => events.push(masker.outgoing(event)) };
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

/** Runs the main attempt, then the clean-up and the rollback if it has failed, and builds the report. */
async function run(intent: Intent, options: DeployOptions, command: CommandState): Promise<Report> {
  try {
    const { waiter, ...main } = await attempt(intent, options, command);
    const cleanUp = await cleanUpAfter(main, options, command, waiter.warn);
    const elapsedMs = main.durationMs + (cleanUp?.durationMs ?? 0);
    const rollback = options.rollbackOnFailure
      ? await rollBackAfter(main, intent, options, command, waiter.warn, elapsedMs)
      : undefined;
    if (intent.is === 'uninstall' && main.result.objects.some(({ hook, state }) => hook && state === 'failed'))
      waiter.warn('to uninstall without its hooks, pass --hooks=false');
    const hintFlags = options.rollbackOnFailure ? undefined : (options.hintFlags ?? []);
    return await waiter.session.finish(reportOf(main, cleanUp, rollback, hintFlags));
  } finally {
    await command.release?.lock.release(AbortSignal.timeout(QUICK_CLOSING_MS));
  }
}

/** Why no further attempt may follow this one now, if there is a reason. */
function whyMustStop(ended: EndedRun, { signal }: DeployOptions, { release }: CommandState): string | undefined {
  const reason = whyNoFollowUp(ended);
  if (reason) return reason;
  if (signal?.aborted) return 'the run was interrupted';
  if (!release) return undefined;
  if (!release.lock.isTaken) return "this run no longer holds the release's lock";
  const isRecorded = ended.journal.of(stepIdOf('closeRecord')).state === 'done';
  return isRecorded ? undefined : "the failure could not be saved in the release's record";
}

/** After a failure, runs the failure hooks and deletes the hooks whose delete policies say so. */
async function cleanUpAfter(
  { plan, journal, result, durationMs }: Attempt,
  options: DeployOptions,
  command: CommandState,
  warn: (message: string) => void,
): Promise<Attempt | undefined> {
  const failed = plan && { plan, journal, result };
  if (!failed || whyMustStop(failed, options, command)) return undefined;
  const desired = desiredStateForCleanUp(failed, options);
  if (!desired) return undefined;
  const cleanUp = await followUp({ is: 'cleanUp', desired }, options, command, durationMs);
  const { problems, error } = cleanUp.result;
  for (const problem of problems ?? [])
    warn(`the clean-up after the failure was refused for ${labelOf(problem)}: ${problem.message}`);
  if (error && !problems) warn(`the clean-up of the hooks after the failure did not finish: ${error.message}`);
  return cleanUp;
}

/** Does what `--rollback-on-failure` asks for, or warns why it cannot. */
async function rollBackAfter(
  { plan, journal, result, record }: Attempt,
  intent: Intent,
  options: DeployOptions,
  command: CommandState,
  warn: (message: string) => void,
  elapsedMs: number,
): Promise<Attempt | undefined> {
  if (!plan || result.outcome === 'ready') return undefined;
  const failed = { plan, journal, result };
  const obstacle = whyMustStop(failed, options, command);
  if (obstacle) {
    if (record || hasChangedAnything(failed)) warn(`nothing was rolled back, since ${obstacle}`);
    return undefined;
  }
  const target = rollbackTargetAfter(failed, record);
  if (target.is === 'none') {
    warn(target.why);
    return undefined;
  }
  const message = `rolling back to ${target.is === 'revision' ? `revision ${target.revision}` : 'the state before this run'}`;
  command.emit({ apiVersion: API_VERSION, kind: 'RollingBack', elapsedMs, message });
  if (target.is === 'found') return followUp({ is: 'undo', failed, target }, options, command, elapsedMs);
  // After a failed first install, the rollback prunes nothing. `followUp` also turns off --prune-data.
  const prune = options.prune !== false && record?.isInstalled;
  const rollbackOptions = { ...options, toRevision: target.revision, prune };
  return followUp({ is: 'rollback', release: intent.release ?? '' }, rollbackOptions, command, elapsedMs);
}

/**
 * Runs an attempt that follows a failed one. It has its own deadline, and its events' times continue from `offsetMs`.
 */
function followUp(
  intent: Intent | FollowUp,
  options: DeployOptions,
  command: CommandState,
  offsetMs: number,
): Promise<Attempt> {
  // The options named here apply only to the version that has failed, so they are dropped.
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
    description,
    ...general
  } = options;
  const emit = (event: RunEvent): void => {
    if (event.kind === 'Report') return;
    const countdown = event.kind === 'Status' && {
      ...(event.graceEndsMs !== undefined && { graceEndsMs: event.graceEndsMs + offsetMs }),
      ...(event.deadlineMs !== undefined && { deadlineMs: event.deadlineMs + offsetMs }),
    };
    command.emit({ ...event, ...countdown, elapsedMs: event.elapsedMs + offsetMs });
  };
  // A finding that does no harm must not block the way back from a version that has failed.
  const preflight = options.preflight === 'strict' ? 'safe' : options.preflight;
  return attempt(intent, { ...general, preflight, wait: true, pruneData: false }, { ...command, emit });
}
