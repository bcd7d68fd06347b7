import { sleep } from '../../cluster/abort.js';
import { InputError } from '../../model/errors.js';
import { reusingEqualParts } from '../../model/json.js';
import type { KubeObject } from '../../model/object.js';
import { earliestApplyTime } from '../ownership/overwritten.js';
import { isMigration, needsWrite } from '../plan/changes.js';
import { type Step, stepIdOf } from '../plan/steps.js';
import type { ApplyCheck, CheckedObject } from '../survey/check.js';
import { planHandover } from '../survey/handover.js';
import { accessFor, recordLiveState, withCurrentCheck } from './current-check.js';
import type { Execution } from './execute.js';
import { handOver } from './migrate.js';

/**
 * Migrates the object's ownership, then applies it once. Applying first would roll out a template that still has the
 * fields which the manifest has dropped.
 */
export async function writeObject(step: Step, object: CheckedObject, execution: Execution): Promise<boolean> {
  const { journal, toRecreate } = execution;
  const id = stepIdOf('write', object.key);
  // Another release of the chart may have created this CRD meanwhile, perhaps in a newer version.
  const existing = object.manifest.isUnowned && (await accessFor(step, 'write', object, execution).endpoint.get());
  if (existing) {
    journal.note(id, { state: 'done', before: existing, after: existing, change: 'unchanged' });
    return true;
  }
  // If an early variant of this member has been written, its change counts as part of the member's change.
  const early = object.hook ? undefined : journal.of(id);
  return withCurrentCheck(step, object, execution, async (current) => {
    const { live, desired, recreates } = current;
    const change = early?.change && early.change !== 'unchanged' ? early.change : current.change;
    if (recreates && !toRecreate.has(object.key))
      throw new InputError(
        'it has changed since it was checked, and must now be created again. Run the command again.',
      );
    journal.note(id, { before: early?.after ? early.before : live, event: object.hook && step.event });
    if (!needsWrite(current)) return journal.note(id, { state: 'done', after: live, change });
    if (live && current.handover) await migrate(step, object, { ...current, live }, execution);
    const { endpoint, api, force, adoption, signal } = accessFor(step, 'write', object, execution);
    const now = api.now();
    const waitMs = live && !recreates ? earliestApplyTime(live, current.after, adoption.manager, now) - now : 0;
    if (waitMs > 0) await sleep(waitMs, signal);
    const after = await endpoint.apply(desired, { manager: adoption.manager, force: force || current.forcesMarks });
    // `change` comes from the check, because the answer also includes what others have changed meanwhile.
    journal.note(id, { state: 'done', after: reusingEqualParts(after, current.after), change });
    toRecreate.delete(object.key);
  });
}

async function migrate(
  step: Step,
  object: CheckedObject,
  current: ApplyCheck & { readonly live: KubeObject },
  execution: Execution,
): Promise<void> {
  const { live, desired } = current;
  const access = accessFor(step, 'migrate', object, execution);
  const { handover } = await handOver(access, live, access.adoption.manager, async (fresh) => {
    if (fresh === live && current.handover) return current.handover;
    const planned = await planHandover(access, fresh, desired);
    // The record must note who owned these fields now, since the handover erases that.
    if (planned.from.length > 0)
      await recordLiveState(object, { ...current, live: fresh, handover: planned }, execution);
    return planned;
  });
  // If the answer to the patch was lost, the retry finds nothing to do and returns no handover.
  const state = isMigration({ live, handover: handover ?? current.handover }) ? 'done' : 'notDone';
  execution.journal.note(stepIdOf('migrate', object.key), { state });
}
