import { DEFAULT_GRACE_MS } from '../../await/engine/options.js';
import type { Cluster } from '../../cluster/cluster.js';
import { holdsData } from '../../model/keep.js';
import { refOf } from '../../model/object.js';
import type { Report, RunEvent } from '../../model/report.js';
import type { Ended, ExecuteOptions } from '../execute/carry-out.js';
import { adoptionFrom } from '../options.js';
import { withPhases } from '../plan/arrange.js';
import type { Plan } from '../plan/plan.js';
import { idOf } from '../plan/steps.js';
import { mayHaveChanged } from '../report.js';
import type { Run } from '../survey/access.js';
import { PLAIN_APPLY } from '../survey/scheme.js';
import { asFound } from './found.js';
import { withRemovals } from './plan-removals.js';
import { checkReturn } from './plan-return.js';
import { jobsNotice, jobsRunBy } from './revision-summary.js';
import { hasChangedMembers, hasFailedPlainly, rollingBack, sequel, told, withRollbackReport } from './sequel.js';

/** With no release to go by, a failed apply goes back to what its own journal says that it found. */
export async function* undoIfFailed(
  cluster: Cluster,
  ended: Ended,
  options: ExecuteOptions,
): AsyncGenerator<RunEvent, Report> {
  const { plan, journal, report } = ended;
  if (report.outcome === 'ready' || !hasChangedMembers(ended)) return report;
  if (!hasFailedPlainly(ended))
    return yield* told(report, [
      'nothing was rolled back: that follows only a failed rollout whose state is known and still ours',
    ]);
  const members = [...plan.objects.values()].filter(({ item }) => !item.hook);
  if (members.every(({ check: { live } }) => !live || holdsData(live)))
    return yield* told(report, ['nothing was rolled back or deleted, since this was a first install']);

  const { manager } = adoptionFrom(options);
  const writeOf = (key: string): ReturnType<typeof journal.of> => journal.of(idOf('write', key));
  const written = members.filter(({ item }) => mayHaveChanged(item, journal) || writeOf(item.key).state === 'done');
  const found = written.flatMap((each) => {
    if (!each.check.live) return [];
    return { object: writeOf(each.item.key).change === 'unchanged' ? each.check.desired : asFound(each, manager) };
  });
  const created = written.flatMap(({ item, check }) => {
    const { change, after } = writeOf(item.key);
    return !check.live && change === 'created' && after
      ? { ...refOf(item.desired), uid: after.metadata.uid, manager }
      : [];
  });
  async function planUndo(run: Run): Promise<Plan> {
    const jobs = jobsRunBy(ended);
    if (jobs.length > 0) run.warn(jobsNotice(jobs));
    const scheme = { ...PLAIN_APPLY, occasions: [], leftOut: new Set(plan.objects.keys()) };
    const writes = await checkReturn(found, run, scheme, () => undefined);
    const removing = { deletesData: false, patienceMs: options.graceMs ?? DEFAULT_GRACE_MS };
    return withPhases((await withRemovals(writes, created, run, removing)).plan);
  }

  yield rollingBack(report, 'rolling back to what this run found');
  return withRollbackReport(report, (yield* sequel(cluster, options, { plan: planUndo }, report)).report);
}
