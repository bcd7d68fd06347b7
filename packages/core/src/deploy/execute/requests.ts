import { sleep } from '../../cluster/abort.js';
import type { KubeObject } from '../../model/object.js';
import { noticeableAt } from '../ownership/overwritten.js';
import type { JournalEntry } from '../plan/journal.js';
import type { ObjectAccess } from '../survey/access.js';
import { type Check, changeOf, migrates, needsWrite } from '../survey/check-object.js';
import { protectClaims } from '../survey/claims.js';
import type { Item } from '../survey/items.js';
import { handOver, planHandover } from '../survey/move-ownership.js';

type Note = (news: Partial<JournalEntry>) => void;

/** Migrates, then applies once: applying first would roll out a template that still has the leftovers. */
export async function applyObject(access: ObjectAccess, item: Item, check: Check, note: Note): Promise<void> {
  const {
    endpoint,
    force,
    adoption: { manager },
  } = access;
  const { live, desired } = check;
  note({ before: live });
  if (!needsWrite(check, item)) return note({ state: 'done', after: live, change: 'unchanged' });
  if (live && check.handover) {
    const { handover } = await handOver(
      access,
      live,
      manager,
      (fresh) => (fresh === live && check.handover) || planHandover(access, fresh, desired),
    );
    // A patch whose answer was lost is found to be done on the next try.
    note({ state: 'notDone', ...(migrates({ live, handover: handover ?? check.handover }) && { migrated: true }) });
  }
  if (live && !check.recreates) await untilNoticeable(access, live, check.after);
  const after = await endpoint.apply(desired, { manager, force: force || check.takesMarks });
  // The check knows best what our apply changes: the answer also holds what others did meanwhile.
  note({ state: 'done', after, change: changeOf(check, item) });
}

async function untilNoticeable(
  { api, adoption, signal }: ObjectAccess,
  live: KubeObject,
  after: KubeObject,
): Promise<void> {
  const now = api.now();
  const waitMs = noticeableAt(live, after, adoption.manager, now) - now;
  if (waitMs > 0) await sleep(waitMs, signal);
}

export async function deleteObject(access: ObjectAccess, live: KubeObject, note: Note): Promise<void> {
  note({ before: live });
  await protectClaims(access, live, { dryRun: false });
  await access.endpoint.remove(live.metadata.uid);
  note({ state: 'done' });
}
