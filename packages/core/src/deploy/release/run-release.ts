import { waitsFor } from '../../await/rules/user-rules.js';
import type { Cluster } from '../../cluster/cluster.js';
import { InputError } from '../../model/errors.js';
import { hintText, withFlags } from '../../model/hint.js';
import { keyOf, type ObjectRef } from '../../model/object.js';
import type { Report, RunEvent } from '../../model/report.js';
import { type Ended, WritingRun } from '../execute/carry-out.js';
import { idOf } from '../plan/steps.js';
import { addressOf } from '../record/address.js';
import { lastGood } from '../record/revisions.js';
import { aftermathOf } from './aftermath.js';
import type { Drafter } from './draft.js';
import { draftRollback } from './draft-rollback.js';
import { Keeper } from './keeper.js';
import type { ReleaseRunOptions } from './options.js';
import {
  hasChangedMembers,
  hasFailedPlainly,
  rollingBack,
  sequel,
  told,
  withoutHints,
  withRollbackReport,
} from './sequel.js';

type Options = ReleaseRunOptions & { readonly rollbackOnFailure?: boolean };

/** Carries out a draft under the release's lock, with all that follows a failure. The last event is the report. */
export async function* runRelease(
  cluster: Cluster,
  name: string,
  drafter: Drafter,
  options: Options,
): AsyncGenerator<RunEvent, void> {
  if (waitsFor(options, 'delete')) throw new InputError('a release cannot be waited for with --for=delete');
  if (!(Number.isInteger(options.history ?? 1) && (options.history ?? 1) >= 1))
    throw new InputError(`history must be a whole number, 1 or more, not ${options.history}`);
  const keeper = new Keeper(cluster, addressOf(name, cluster.namespace), options);
  const run = new WritingRun(keeper.cluster, options);
  keeper.lock.onLost = (error) => run.abort(error);
  try {
    const ended = yield* run.events(keeper.planner(drafter, options.confirm));
    let report = yield* concluded(keeper, ended);
    const mayGoOn = (): boolean => keeper.record !== undefined && keeper.lock.isTaken && !options.signal?.aborted;
    if (hasFailedPlainly(ended) && mayGoOn()) {
      report = yield* withAftermath(keeper, ended, report, options);
      if (options.rollbackOnFailure && mayGoOn()) report = yield* withRollback(keeper, ended, report, options);
      else if (!options.rollbackOnFailure && hasChangedMembers(ended)) report = withWayBack(report, ended, options);
    } else if (options.rollbackOnFailure && keeper.record && report.outcome !== 'ready')
      report = yield* told(report, [
        'nothing was rolled back: that follows only a failed rollout whose state is known and still ours',
      ]);
    const isBlocked =
      report.release?.action === 'uninstall' && report.objects.some(({ hook, state }) => hook && state === 'failed');
    if (isBlocked) report = yield* told(report, ['to uninstall without its hooks, pass --hooks=false']);
    await keeper.close();
    yield await run.finish(report);
  } finally {
    await keeper.close();
  }
}

async function* concluded(keeper: Keeper, ended: Ended, offsetMs = 0): AsyncGenerator<RunEvent, Report> {
  const report = await keeper.conclude(ended);
  return yield* told(report, report.warnings?.slice(ended.report.warnings?.length) ?? [], offsetMs);
}

function withWayBack(report: Report, { plan: { wayBack } }: Ended, { hintFlags = [] }: Options): Report {
  if (!wayBack || !report.release) return report;
  return { ...report, release: { ...report.release, hint: hintText(withFlags(wayBack, hintFlags)) } };
}

async function* withAftermath(
  keeper: Keeper,
  ended: Ended,
  report: Report,
  options: Options,
): AsyncGenerator<RunEvent, Report> {
  const { hooks = [], action, manager } = keeper.draft ?? {};
  const isDeploy = action === 'install' || action === 'upgrade';
  const planner = aftermathOf(ended, isDeploy ? hooks : [], keeper.cluster.namespace);
  if (!planner) return report;
  const { report: own, journal } = yield* sequel(
    keeper.cluster,
    { ...options, fieldManager: manager },
    planner,
    report,
    keeper.lock,
  );
  const known = new Set(report.objects.map(keyOf));
  const isDeleted = (object: ObjectRef): boolean => journal.of(idOf('remove', keyOf(object))).state === 'done';
  const objects = [
    ...withoutHints(report, isDeleted).objects,
    ...own.objects.filter((object) => !known.has(keyOf(object))),
  ];
  const faults = own.problems?.map(({ message }) => message) ?? (own.error ? [own.error.message] : []);
  const whole = { ...report, objects, durationMs: report.durationMs + own.durationMs };
  return yield* told(
    whole,
    faults.map((fault) => `the hooks that follow a failure could not be dealt with: ${fault}`),
  );
}

async function* withRollback(
  keeper: Keeper,
  ended: Ended,
  report: Report,
  options: Options,
): AsyncGenerator<RunEvent, Report> {
  const { revisions = [], isInstalled } = keeper.record ?? {};
  const target = lastGood(revisions);
  if (!target) return yield* told(report, ['nothing was rolled back or deleted, since no earlier revision has worked']);
  // The trimmed record may hide failed revisions between the two.
  const isThere = target.revision >= (revisions.at(-1)?.revision ?? 0) - 1 && !hasChangedMembers(ended);
  if (isThere)
    return yield* told(report, [
      `nothing was rolled back, since the objects are still those of revision ${target.revision}`,
    ]);

  yield rollingBack(report, `rolling back to revision ${target.revision}`);
  // Data stays whatever the apply was allowed to prune, and a first install that has failed deletes nothing at all.
  const back = {
    ...options,
    toRevision: target.revision,
    wait: true,
    pruneData: false,
    prune: options.prune !== false && isInstalled,
  };
  const planner = keeper.planner((store, run) => draftRollback(back, store, run));
  const rolledBack = yield* sequel(keeper.cluster, options, planner, report, keeper.lock);
  return withRollbackReport(report, yield* concluded(keeper, rolledBack, report.durationMs));
}
