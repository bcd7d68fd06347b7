import { scopeOf } from '../../cluster/abort.js';
import { mapBounded } from '../../cluster/bounded.js';
import { ConnectionError, errorReport } from '../../model/errors.js';
import { adoptionFrom } from '../ownership/adoption.js';
import { overwrittenField } from '../ownership/overwritten.js';
import type { Plan } from '../plan/plan.js';
import { stepIdOf } from '../plan/steps.js';
import type { DeployContext } from '../survey/access.js';
import { readerFor } from '../survey/read.js';
import type { SetObject } from '../survey/set.js';
import type { ExecutionInput } from './execute.js';
import type { Journal } from './journal.js';

/** The final check gets the time that is left until the deadline, within these bounds. */
const MIN_CHECK_MS = 2000;
const MAX_CHECK_MS = 30_000;

/** Reads each object that the engine sees change, and calls `onFound` if another run has overwritten one. */
export function watchForOverwrites({ plan, run, journal, waiter }: ExecutionInput, onFound: () => void): void {
  const changed = new Set<string>();
  let isReading = false;
  waiter.onRewritten = async (key) => {
    changed.add(key);
    if (isReading) return;
    isReading = true;
    while (changed.size > 0 && journal.overwritten.size === 0) {
      const objects = [...changed].flatMap((each) => plan.objects.get(each) ?? []);
      changed.clear();
      // An error can be ignored here, because `checkForOverwrites` reads every object again at the end.
      await findOverwrites(objects, run, journal).catch(() => undefined);
    }
    isReading = false;
    if (journal.overwritten.size > 0) onFound();
  };
}

/** The final check of every written object for overwrites by another run. It warns if they could not all be read. */
export async function checkForOverwrites(
  plan: Plan,
  run: DeployContext,
  journal: Journal,
  interruption: AbortSignal | undefined,
  remainingMs: number,
): Promise<void> {
  const scope = scopeOf(interruption);
  const timer = setTimeout(
    () => scope.abort(new ConnectionError('no answer in time')),
    Math.min(Math.max(remainingMs, MIN_CHECK_MS), MAX_CHECK_MS),
  );
  try {
    await findOverwrites(
      [...plan.objects.values()],
      { ...run, options: { ...run.options, signal: scope.signal } },
      journal,
    );
  } catch (error) {
    if (!interruption?.aborted)
      run.warn(
        `the objects could not be read again, so it is not known whether another run has overwritten this one: ${run.masker.text(errorReport(error).message)}`,
      );
  } finally {
    clearTimeout(timer);
    scope.abort(undefined);
    scope.release();
  }
}

/** Reads the written objects among these, and notes in the journal each that another run has overwritten since. */
async function findOverwrites(objects: readonly SetObject[], run: DeployContext, journal: Journal): Promise<void> {
  // A hook with two events is skipped, because this run overwrites it itself.
  const written = objects.flatMap(({ key, events, resource, desired }) => {
    const { state, after } = journal.of(stepIdOf('write', key));
    return events.length < 2 && state === 'done' ? { key, resource, desired, known: after } : [];
  });
  const read = readerFor(written, run);
  const { manager } = adoptionFrom(run.options);
  await mapBounded(written, run.options.concurrency, async (object) => {
    const live = await read(object);
    const field = object.known && live && overwrittenField(object.known, live, manager);
    if (field) journal.overwritten.set(object.key, field);
  });
}
