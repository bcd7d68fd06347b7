import { sleep } from '../../cluster/abort.js';
import { backoffMs } from '../../cluster/retry.js';
import { type KubeObject, labelOf, refOf } from '../../model/object.js';
import type { ObjectAccess } from '../survey/access.js';

/** Some ten seconds: longer than a deletion takes when nothing holds it up. */
const QUIET_POLLS = 20;

export async function untilGone(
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
