import * as v from 'valibot';
import { isHealthyByStatus } from '../await/engine/assessment/owned-work.js';
import { type CommandScope, isCustomKindOfScope } from '../await/engine/command/scope.js';
import { type AwaitOptions, AwaitOptionsSchema } from '../await/engine/options.js';
import { Session } from '../await/live/session.js';
import { topic } from '../await/snapshot/snapshot.js';
import { type Resolved, resolveSelection } from '../await/targets/resolve.js';
import { type Selection, SelectionSchema } from '../await/targets/selection.js';
import type { Cluster } from '../cluster/cluster.js';
import { isSecret } from '../mask/secret-fields.js';
import { errorReport, InputError, UnservedKindError } from '../model/errors.js';
import { WORKLOAD_KINDS } from '../model/kinds.js';
import { API_VERSION, type Report, type RunEvent } from '../model/report.js';
import { parseSelector } from '../model/selector.js';
import { type Infer, optionalBoolean, validateOptions } from '../model/validation.js';

const RunOptionsSchema = v.strictObject({
  ...AwaitOptionsSchema.entries,
  /** Abort the function's signal as soon as a rollout has failed. */
  interruptOnFailure: optionalBoolean,
  /** What the function runs, for advice about that tool's own wait. Default: the tool that wrote the workloads. */
  tool: v.optional(v.picklist(['Terraform', 'Pulumi', 'Helm'])),
});

export interface RunOptions extends AwaitOptions, Infer<typeof RunOptionsSchema> {}

/** Runs the deploy, and fails by rejecting. The error's `exitCode`, if it has one, is reported. */
export type Deploy = (signal: AbortSignal) => Promise<unknown>;

interface DeployResult {
  readonly exitCode: number;
  readonly error?: unknown;
}

/** How long the first read of the scope may take. */
const FIRST_READ_TIMEOUT_MS = 60_000;
const NOTHING_NAMED: Resolved = { targets: [], queries: [] };

export async function* runAndAwait(
  cluster: Cluster,
  selection: Selection,
  deploy: Deploy,
  options: RunOptions = {},
): AsyncGenerator<RunEvent, void> {
  validateOptions('runAndAwait', RunOptionsSchema, options);
  validateOptions('the selection of runAndAwait', SelectionSchema, selection);
  parseSelector(selection.selector ?? '');
  const { interruptOnFailure, tool, signal } = options;
  const interruption = new AbortController();
  let running: Promise<DeployResult | undefined> | undefined;
  let hasEnded = false;
  /** Set if a named kind is not served yet. The command may install it. */
  let isResolvedLater = false;

  const session: Session = new Session(
    cluster,
    {
      ...options,
      run: { interruptOnFailure },
      onNotice({ type }) {
        if (type === 'startCommand') running = runCommand();
        if (type === 'interruptCommand') interruption.abort();
      },
    },
    'wait',
    selection.allNamespaces,
  );
  const stop = (error: unknown): void => session.push({ type: 'stop', outcome: 'error', error: errorReport(error) });
  const firstReadTimer = setTimeout(() => {
    const message = `the workloads could not be read from ${cluster.server} within a minute`;
    session.push({ type: 'stop', outcome: 'error', error: { reason: 'Unreachable', message } });
  }, FIRST_READ_TIMEOUT_MS);

  async function readScope(): Promise<void> {
    const [served, named] = await Promise.all([
      cluster.discovery.all(signal),
      resolveNamed(cluster, selection, signal).catch((error: unknown) => {
        if (!(error instanceof UnservedKindError)) throw error;
        isResolvedLater = true;
        return {
          ...NOTHING_NAMED,
          warnings: [`this is an error unless the command installs the type: ${error.message}`],
        };
      }),
    ]);
    const { targets, queries, warnings = [] } = named;
    const scope: CommandScope = {
      namespace: selection.allNamespaces ? undefined : cluster.namespace,
      labels: selection.selector ?? '',
      customKinds: served.filter(isCustomKindOfScope).map(({ apiVersion, kind }) => ({ apiVersion, kind })),
      targets,
      queries,
    };
    for (const message of warnings) session.push({ type: 'warning', message });
    session.push({ type: 'commandScope', scope });
  }

  async function runCommand(): Promise<DeployResult | undefined> {
    clearTimeout(firstReadTimer);
    // The log of a pod that is failing now may be shown after the command has replaced the value in it.
    const workloads = WORKLOAD_KINDS.flatMap((kind) => session.engine.snapshot.under(topic.kind(kind)));
    await session.podSecrets.learn(workloads.filter((workload) => !isHealthyByStatus(workload)));
    if (signal?.aborted) return undefined;
    const finished = await outcomeOf(deploy, interruption.signal);
    hasEnded = true;
    if (finished.error instanceof InputError) {
      stop(finished.error);
    } else {
      session.push({ type: 'commandEnded', exitCode: finished.exitCode, tool });
      addLateTargets().catch(stop);
    }
    return finished;
  }

  async function addLateTargets(): Promise<void> {
    cluster.discovery.invalidate();
    const { targets, queries } = isResolvedLater
      ? await resolveNamed(cluster, selection, session.closed)
      : NOTHING_NAMED;
    for (const target of targets) session.push({ type: 'target', target });
    for (const query of queries) session.push({ type: 'query', query });
    session.push({ type: 'sealed' });
  }

  for (const { object } of selection.manifests ?? []) if (isSecret(object)) session.masker.learn(object);
  session.release = selection.release;
  readScope().catch(stop);
  const events = session.untilVerdicts();
  try {
    let next = await events.next();
    for (; !next.done; next = await events.next()) yield session.masker.outgoing(next.value);
    const report = next.value;
    if (running && !hasEnded && report.error) {
      const message = `the command goes on, but is no longer followed: ${report.error.message}`;
      yield session.masker.outgoing({
        apiVersion: API_VERSION,
        kind: 'Warning',
        elapsedMs: report.durationMs,
        message,
      });
    }
    yield session.masker.outgoing(await session.finish(withCommand(report, await running)));
  } finally {
    clearTimeout(firstReadTimer);
    await events.return(undefined as never);
  }
}

/** `selector` and `allNamespaces` set the scope to follow. They pick targets only among named types, or with `all`. */
async function resolveNamed(cluster: Cluster, selection: Selection, signal?: AbortSignal): Promise<Resolved> {
  const { resources = [], manifests, release, all } = selection;
  if (resources.length === 0 && !manifests && release === undefined && !all) return NOTHING_NAMED;
  const hasNames = release !== undefined || resources.length > 1 || resources[0]?.includes('/');
  const selector = hasNames ? undefined : selection.selector;
  const allNamespaces = selection.allNamespaces && !hasNames && !manifests;
  return resolveSelection(cluster, { ...selection, selector, allNamespaces }, signal);
}

async function outcomeOf(deploy: Deploy, signal: AbortSignal): Promise<DeployResult> {
  try {
    await deploy(signal);
    return { exitCode: 0 };
  } catch (error) {
    const code = error instanceof Object && 'exitCode' in error ? error.exitCode : undefined;
    return { exitCode: typeof code === 'number' && Number.isInteger(code) && code > 0 ? code : 1, error };
  }
}

/** Adds the command's result. The engine may have ended before the command, and never sees what the function threw. */
function withCommand(report: Report, finished: DeployResult | undefined): Report {
  if (!finished) {
    const { error } = report;
    return error
      ? { ...report, error: { ...error, message: `the command was not started: ${error.message}` } }
      : report;
  }
  const { exitCode, error } = finished;
  if (error instanceof InputError) return report;
  const thrown = error instanceof Error && error.message;
  return { ...report, run: { exitCode, ...report.run, ...(thrown && { error: thrown }) } };
}
