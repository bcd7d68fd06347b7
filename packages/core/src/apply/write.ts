import { sleep } from '../cluster/abort.js';
import { backoffMs } from '../cluster/retry.js';
import type { KubeObject } from '../model/object.js';
import { type Check, changeOf, migrates, needsWrite } from './check.js';
import { type Connection, handOver, planHandover } from './hand-over.js';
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
  connection: Connection,
  item: Item,
  check: Check,
  force: boolean,
  progress: Progress,
): Promise<void> {
  const {
    endpoint,
    adoption: { manager },
  } = connection;
  const { live } = check;
  if (!needsWrite(check, item)) {
    Object.assign(progress, { stored: live, change: 'unchanged' });
    return;
  }

  progress.isInFlight = true;
  if (live && check.recreates) {
    await endpoint.remove(live.metadata.uid);
    progress.deleted = true;
    await gone(connection, live);
  } else if (live && check.handover) {
    const { handover } = await handOver(
      connection,
      live,
      manager,
      (fresh) => (fresh === live && check.handover) || planHandover(connection, fresh, item.desired),
    );
    progress.migrated ||= migrates({ live, handover });
  }
  const stored = await endpoint.apply(item.desired, { manager, force });
  // The check knows best what our apply changes: the answer also holds what others did meanwhile.
  const change = changeOf(check, item);
  Object.assign(progress, { isInFlight: false, stored, change });
}

async function gone({ endpoint, signal }: Connection, { metadata }: KubeObject): Promise<void> {
  for (let attempt = 0; (await endpoint.get())?.metadata.uid === metadata.uid; attempt++)
    await sleep(backoffMs(Math.min(attempt, 3)), signal);
}
