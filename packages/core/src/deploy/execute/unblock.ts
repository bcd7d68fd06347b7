import { revisionHashOf } from '../../await/readiness/history.js';
import { hasObserved } from '../../await/readiness/verdict.js';
import { sleep } from '../../cluster/abort.js';
import { backoffMs } from '../../cluster/retry.js';
import { hasStatus } from '../../model/errors.js';
import { labelOf, refOf } from '../../model/object.js';
import { accessTo, type Run } from '../survey/access.js';
import { brokenPodsOf, waitsOnBrokenPods } from '../survey/blocking-pods.js';
import type { Item } from '../survey/items.js';
import { PODS } from '../survey/sparing.js';

/** Deletes the unready pods of the revision that has failed. */
export async function unblock(item: Item, goodRevision: string | undefined, run: Run): Promise<void> {
  const access = accessTo(item, run);
  for (let polls = 0; ; polls++) {
    const set = await access.endpoint.get();
    if (!set || !waitsOnBrokenPods(set)) return;
    // Until the controller has seen the template, it would bring the pod back as it was.
    if (!hasObserved(set.status, set.metadata)) {
      await sleep(backoffMs(Math.min(polls, 3)), access.signal);
      continue;
    }
    const pods = (await brokenPodsOf(access, set)).filter(
      (pod) => ![goodRevision, set.status?.updateRevision].includes(revisionHashOf(pod)),
    );
    for (const pod of pods) {
      const { endpoint } = accessTo({ resource: PODS, desired: pod }, run);
      try {
        await endpoint.remove(pod.metadata.uid, { inBackground: true });
        run.warn(
          `${labelOf(refOf(pod))} was deleted: it was broken, and ${labelOf(refOf(set))} replaces no pod that is unready`,
        );
      } catch (error) {
        // It has been replaced meanwhile.
        if (!hasStatus(error, 409)) throw error;
      }
    }
    return;
  }
}
