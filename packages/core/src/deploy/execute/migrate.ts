import { sleep } from '../../cluster/abort.js';
import { backoffMs } from '../../cluster/retry.js';
import { ApiError, hasStatus, InputError } from '../../model/errors.js';
import type { KubeObject } from '../../model/object.js';
import { idOf } from '../ownership/field-set.js';
import { type Handover, handoverPatch, isDone } from '../ownership/handover.js';
import { ANNOTATIONS_PATH, annotationOf } from '../ownership/last-applied.js';
import { entriesOf, fieldsOf, type ManagedEntry } from '../ownership/managers.js';
import type { ObjectAccess } from '../survey/access.js';

const MAX_ATTEMPTS = 8;

export interface HandedOver {
  /** The object just before the patch. `undefined` if it has gone. */
  readonly live: KubeObject | undefined;
  /** What was written, if anything had to be. */
  readonly handover: Handover | undefined;
}

/** One guarded patch, planned again from a fresh read whenever someone else wrote first. */
export async function handOver(
  { endpoint, signal }: Pick<ObjectAccess, 'endpoint' | 'signal'>,
  read: KubeObject,
  manager: string,
  plan: (live: KubeObject) => Handover | Promise<Handover>,
): Promise<HandedOver> {
  let live: KubeObject | undefined = read;
  for (let attempt = 1; live; attempt++) {
    if (live.metadata.uid !== read.metadata.uid)
      throw new InputError('it was deleted and created again meanwhile. Run the command again.');
    const handover = await plan(live);
    if (isDone(live, handover)) return { live, handover: undefined };
    try {
      const stored = await endpoint.patch(handoverPatch(live, handover), { manager });
      verify(live, stored, handover);
      return { live, handover };
    } catch (error) {
      // A patch whose annotation someone else removed fails as invalid before its guard is looked at.
      if (!hasStatus(error, 404, 409, 422) || attempt === MAX_ATTEMPTS) throw error;
      if (attempt > 1) await sleep(backoffMs(attempt - 2), signal);
      const fresh: KubeObject | undefined = await endpoint.get();
      if (fresh?.metadata.resourceVersion === live.metadata.resourceVersion) throw error;
      live = fresh;
    }
  }
  return { live: undefined, handover: undefined };
}

/** The server answers 200 to managedFields that it ignores. */
function verify(live: KubeObject, stored: KubeObject, { entries, annotation }: Handover): void {
  const isAmong = (list: Handover['entries'], { manager, operation }: ManagedEntry): boolean =>
    list.some((each) => each.manager === manager && each.operation === operation);
  // An entry that holds only the annotations map goes with the last annotation.
  const isLasting = (entry: ManagedEntry): boolean => [...fieldsOf(entry)].some((id) => id !== idOf(ANNOTATIONS_PATH));
  const added = entries.filter((entry) => !entriesOf(live).includes(entry) && isLasting(entry));
  const isStored =
    added.every((entry) => isAmong(entriesOf(stored), entry)) &&
    entriesOf(stored).every((entry) => isAmong(entries, entry));
  if (isStored && annotationOf(stored) === annotation) return;
  throw new ApiError(
    200,
    'the server accepted the change of ownership but did not store it. A mutating webhook may be rewriting managedFields.',
  );
}
