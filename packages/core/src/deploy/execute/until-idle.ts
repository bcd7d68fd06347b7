import { sleep } from '../../cluster/abort.js';
import { backoffMs } from '../../cluster/retry.js';
import { formatDuration } from '../../model/duration.js';
import { valueAt } from '../../model/json.js';
import { runsToAnEnd } from '../../model/kinds.js';
import { type KubeObject, labelOf, refOf } from '../../model/object.js';
import type { ObjectAccess } from '../survey/access.js';

/** One whose pod cannot start is not at work, and may be replaced at once. */
function isAtWork(object: KubeObject | undefined): boolean {
  if (!object || !runsToAnEnd(object) || object.metadata.deletionTimestamp) return false;
  return Number(valueAt(object, 'status', 'ready')) > 0 || valueAt(object, 'status', 'phase') === 'Running';
}

/** Gives a Job's earlier run some time to end, since deleting it could cut a migration in half. */
export async function untilIdle(
  { endpoint }: ObjectAccess,
  live: KubeObject,
  patienceMs: number,
  halted: AbortSignal,
  warn: (message: string) => void,
): Promise<void> {
  if (!isAtWork(live)) return;
  const [label, began] = [labelOf(refOf(live)), performance.now()];
  warn(
    `${label} is still running from before, and gets ${formatDuration(patienceMs)} (--grace) to end before it is replaced`,
  );
  for (let polls = 0; performance.now() - began < patienceMs; polls++) {
    await sleep(backoffMs(Math.min(polls, 3)), halted);
    if (!isAtWork(await endpoint.get())) return;
  }
}
