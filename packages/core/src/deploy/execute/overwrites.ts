import pLimit from 'p-limit';
import { scopeOf } from '../../cluster/abort.js';
import { DEFAULT_CONCURRENCY } from '../../cluster/bounded.js';
import { ConnectionError, errorReport } from '../../model/errors.js';
import { overwrittenField } from '../ownership/overwritten.js';
import type { Journal } from '../plan/journal.js';
import type { Plan } from '../plan/plan.js';
import { idOf } from '../plan/steps.js';
import { accessTo, type Run } from '../survey/access.js';
import type { Item } from '../survey/items.js';
import { readerFor } from '../survey/reader.js';
import type { ExecutionParts } from './execution.js';

/** The last check may outlast the deadline by the first of these, and takes no longer than the second. */
const [LEAST_MS, MOST_MS] = [2000, 30_000];

/** Looks at each object that the engine sees change, and calls `onFound` if another run has overwritten it. */
export function watchForOverwrites(plan: Plan, { run, journal, waiter }: ExecutionParts, onFound: () => void): void {
  const changed = new Set<string>();
  let isReading = false;
  waiter.onRewritten = async (key) => {
    changed.add(key);
    if (isReading) return;
    isReading = true;
    while (changed.size > 0 && journal.overwritten.size === 0) {
      const items = [...changed].flatMap((each) => plan.objects.get(each)?.item ?? []);
      changed.clear();
      // What this misses, the last check will find.
      await findOverwrites(items, run, journal).catch(() => undefined);
    }
    isReading = false;
    if (journal.overwritten.size > 0) onFound();
  };
}

/** The last check, of every written object. Resolves to a warning if they could not all be read. */
export async function checkForOverwrites(
  plan: Plan,
  run: Run,
  journal: Journal,
  interruption: AbortSignal | undefined,
  remainingMs: number,
): Promise<string | undefined> {
  const scope = scopeOf(interruption);
  const timer = setTimeout(
    () => scope.abort(new ConnectionError('no answer in time')),
    Math.min(Math.max(remainingMs, LEAST_MS), MOST_MS),
  );
  const items = Array.from(plan.objects.values(), ({ item }) => item);
  try {
    await findOverwrites(items, { ...run, options: { ...run.options, signal: scope.signal } }, journal);
    return undefined;
  } catch (error) {
    if (interruption?.aborted) return undefined;
    return `it is not known whether another run has overwritten this one: ${run.masker.text(errorReport(error).message)}`;
  } finally {
    clearTimeout(timer);
    scope.abort(undefined);
    scope.release();
  }
}

/** Reads those of these objects that were written, and notes each that another run has overwritten since. */
async function findOverwrites(items: readonly Item[], run: Run, journal: Journal): Promise<void> {
  // A hook that runs twice is overwritten by this very run.
  const written = items.filter(
    ({ key, events }) => events.length < 2 && journal.of(idOf('write', key)).state === 'done',
  );
  const read = readerFor(run.cluster, written, run.options.signal);
  const limit = pLimit(run.options.concurrency ?? DEFAULT_CONCURRENCY);
  await limit
    .map(written, async (item) => {
      const { endpoint, adoption } = accessTo(item, run);
      const { after } = journal.of(idOf('write', item.key));
      const live = await read(item, endpoint.get);
      const field = after && live && overwrittenField(after, live, adoption.manager);
      if (field) journal.overwritten.set(item.key, field);
    })
    .finally(limit.clearQueue);
}
