import { sleep } from '../../cluster/abort.js';
import { backoffMs } from '../../cluster/retry.js';
import { ApiError, hasStatus, InputError } from '../../model/errors.js';
import type { KubeObject } from '../../model/object.js';
import { fieldIdOf } from '../ownership/field-set.js';
import { type Handover, handoverPatch, isHandoverDone } from '../ownership/handover.js';
import { ANNOTATIONS_PATH, lastAppliedTextOf } from '../ownership/last-applied.js';
import { fieldsOf, type ManagedEntry, managedFieldsOf } from '../ownership/managers.js';
import type { ObjectAccess } from '../survey/access.js';

const MAX_ATTEMPTS = 8;

interface HandoverResult {
  /** The object just before the patch. `undefined` if it no longer exists. */
  readonly live: KubeObject | undefined;
  /** The handover that was written. `undefined` if none was needed. */
  readonly handover: Handover | undefined;
}

/**
 * Patches an object's managedFields, guarded by its resourceVersion. If someone else writes first, the object is read
 * again and `plan` is called again.
 */
export async function handOver(
  { endpoint, signal }: Pick<ObjectAccess, 'endpoint' | 'signal'>,
  read: KubeObject,
  manager: string,
  plan: (live: KubeObject) => Handover | Promise<Handover>,
): Promise<HandoverResult> {
  let live: KubeObject | undefined = read;
  for (let attempt = 1; live; attempt++) {
    if (live.metadata.uid !== read.metadata.uid)
      throw new InputError(
        'someone deleted it and created it again while its ownership was being migrated. Run the command again.',
      );
    const handover = await plan(live);
    if (isHandoverDone(live, handover)) return { live, handover: undefined };
    try {
      const stored = await endpoint.patch(handoverPatch(live, handover), { manager });
      verify(live, stored, handover);
      return { live, handover };
    } catch (error) {
      // If someone has removed the annotation, the patch fails with a 422 before its resourceVersion is compared.
      if (!hasStatus(error, 404, 409, 422) || attempt === MAX_ATTEMPTS) throw error;
      if (attempt > 1) await sleep(backoffMs(attempt - 2), signal);
      const fresh: KubeObject | undefined = await endpoint.get();
      if (fresh?.metadata.resourceVersion === live.metadata.resourceVersion) throw error;
      live = fresh;
    }
  }
  return { live: undefined, handover: undefined };
}

/** Throws if the handover was not stored. The server answers 200 even when it ignores the new managedFields. */
function verify(live: KubeObject, stored: KubeObject, { entries, annotation }: Handover): void {
  const isAmong = (list: Handover['entries'], { manager, operation }: ManagedEntry): boolean =>
    list.some((each) => each.manager === manager && each.operation === operation);
  // An entry that owns only the annotations map disappears when the last annotation is removed.
  const survivesPatch = (entry: ManagedEntry): boolean =>
    [...fieldsOf(entry)].some((id) => id !== fieldIdOf(ANNOTATIONS_PATH));
  const added = entries.filter((entry) => !managedFieldsOf(live).includes(entry) && survivesPatch(entry));
  const isStored =
    added.every((entry) => isAmong(managedFieldsOf(stored), entry)) &&
    managedFieldsOf(stored).every((entry) => isAmong(entries, entry));
  if (isStored && lastAppliedTextOf(stored) === annotation) return;
  throw new ApiError(
    200,
    'the server accepted the change of ownership but did not store it. A mutating webhook may be rewriting managedFields.',
  );
}
