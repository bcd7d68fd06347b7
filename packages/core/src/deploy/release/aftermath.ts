import { DEFAULT_GRACE_MS } from '../../await/engine/options.js';
import { type KubeObject, keyOf } from '../../model/object.js';
import type { Ended, Planner } from '../execute/carry-out.js';
import { goesAfterRunning, withPhases } from '../plan/arrange.js';
import type { Plan, Removal } from '../plan/plan.js';
import { idOf } from '../plan/steps.js';
import type { Run } from '../survey/access.js';
import { checkWrites } from '../survey/plan-apply.js';
import { divide } from './divide.js';

/** What follows a failed release: the delete policies of the hooks that ran, and the hooks for a failure. */
export function aftermathOf(ended: Ended, hooks: readonly KubeObject[], namespace: string): Planner | undefined {
  const { scheme } = ended.plan;
  const removals = spentHooks(ended);
  const occasions = ['failure'] as const;
  const { due, idleKeys } = divide(
    scheme.occasions.length > 0 ? hooks.map((object) => ({ object })) : [],
    occasions,
    namespace,
  );
  if (removals.size + due.length === 0) return undefined;
  const leftOut = new Set([...idleKeys, ...ended.plan.objects.keys()]);
  return {
    async plan(run: Run): Promise<Plan> {
      const writes = await checkWrites(due, run, { ...scheme, occasions, awaitsAll: true, leftOut });
      return withPhases(
        { ...writes, removals, removalRules: { deletesData: false, patienceMs: DEFAULT_GRACE_MS } },
        true,
      );
    },
  };
}

function spentHooks({ plan, journal, report }: Ended): ReadonlyMap<string, Removal> {
  const removals = new Map<string, Removal>();
  for (const object of report.objects) {
    const key = keyOf(object);
    const [checked, { state, after }] = [plan.objects.get(key), journal.of(idOf('write', key))];
    if (!checked || state !== 'done' || !after) continue;
    const hasPassed = object.state === 'ready' || object.state === 'unverified';
    const hasFailed = object.state === 'failed' || (!hasPassed && report.outcome === 'timeout');
    const isGone = journal.of(idOf('remove', key)).before?.metadata.uid === after.metadata.uid;
    if (
      !isGone &&
      ((hasPassed && goesAfterRunning(checked, 'ifSucceeded')) || (hasFailed && goesAfterRunning(checked, 'ifFailed')))
    )
      removals.set(key, { resource: checked.item.resource, live: after, isHook: true });
  }
  return removals;
}
