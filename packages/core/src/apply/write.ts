import { sleep } from '../cluster/abort.js';
import { backoffMs } from '../cluster/retry.js';
import { type KubeObject, labelOf, refOf } from '../model/object.js';
import type { ObjectAccess } from './access.js';
import { type Check, changeOf, migrates, needsWrite } from './check.js';
import { handOver, planHandover } from './hand-over.js';
import type { Item } from './items.js';

/** What has been done to one object so far. It is filled in as the writes land, so it is right even if one fails. */
export interface Progress {
  /** A write has been sent and not answered. */
  isInFlight?: boolean;
  migrated?: boolean;
  deleted?: boolean;
  stored?: KubeObject;
  change?: 'created' | 'updated' | 'unchanged';
}

/** Migrates, then applies once: applying first would roll out a template that still has the leftovers. */
export async function write(
  access: ObjectAccess,
  item: Item,
  check: Check,
  { force, warn }: { readonly force: boolean; readonly warn: (message: string) => void },
  progress: Progress,
): Promise<void> {
  const {
    endpoint,
    adoption: { manager },
  } = access;
  const { live } = check;
  if (!needsWrite(check, item)) {
    Object.assign(progress, { stored: live, change: 'unchanged' });
    return;
  }

  progress.isInFlight = true;
  if (live && check.recreates) {
    await endpoint.remove(live.metadata.uid);
    progress.deleted = true;
    await gone(access, live, warn);
  } else if (live && check.handover) {
    const { handover } = await handOver(
      access,
      live,
      manager,
      (fresh) => (fresh === live && check.handover) || planHandover(access, fresh, item.desired),
    );
    progress.migrated ||= migrates({ live, handover });
  }
  const stored = await endpoint.apply(item.desired, { manager, force });
  // The check knows best what our apply changes: the answer also holds what others did meanwhile.
  const change = changeOf(check, item);
  Object.assign(progress, { isInFlight: false, stored, change });
}

/** Some ten seconds: longer than a deletion takes when nothing holds it up. */
const QUIET_POLLS = 20;

async function gone(
  { endpoint, signal }: ObjectAccess,
  old: KubeObject,
  warn: (message: string) => void,
): Promise<void> {
  for (let polls = 0; ; polls++) {
    const live = await endpoint.get();
    if (!live || live.metadata.uid !== old.metadata.uid) return;
    const finalizers = (live.metadata.finalizers ?? []).filter((name) => name !== 'foregroundDeletion');
    if (polls === QUIET_POLLS) {
      const holders = finalizers.length > 0 ? `the finalizers ${finalizers.join(', ')}` : 'its dependants';
      warn(`${labelOf(refOf(old))} cannot be created again until it has gone, and its deletion waits for ${holders}`);
    }
    await sleep(backoffMs(Math.min(polls, 3)), signal);
  }
}
