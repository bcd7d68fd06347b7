import { ApiError, hasStatus } from '../../model/errors.js';
import { parseJson, sameJson, stringifyJson } from '../../model/json.js';
import type { KubeObject } from '../../model/object.js';
import { contentOf } from '../diff/field-changes.js';
import { conflictsIn, type LocatedConflict, mayConflict } from '../ownership/conflicts.js';
import { cleanManifest } from '../ownership/desired.js';
import { type Handover, isHandoverDone, type PatchOperation } from '../ownership/handover.js';
import { isApplyEntry, managedFieldsOf } from '../ownership/managers.js';
import { mergeLocally, removeDroppedFields } from '../ownership/predict.js';
import type { ObjectAccess } from './access.js';
import { PREVIEW_MANAGER, underUnusedName } from './handover.js';

/**
 * The object as it would be after the handover and the apply. Conflicts go to `onConflicts`, and the result is then
 * that of a forced apply.
 */
export async function dryRun(
  access: ObjectAccess,
  live: KubeObject,
  desired: KubeObject,
  handover: Handover,
  onConflicts: (conflicts: readonly LocatedConflict[]) => void,
): Promise<KubeObject> {
  const {
    endpoint,
    adoption: { manager },
  } = access;
  const unlessConflict = (error: unknown): undefined => {
    if (!hasStatus(error, 409) || !error.details?.causes?.length) throw error;
    onConflicts(conflictsIn(error, live, desired, handover));
    return undefined;
  };
  if (isHandoverDone(live, handover)) {
    const result = await endpoint.apply(desired, { manager, dryRun: true }).catch(unlessConflict);
    return result ?? endpoint.apply(desired, { manager, dryRun: true, force: true });
  }

  // No request can preview an apply under managedFields that are not stored yet. So the server merges the manifest, we
  // remove the dropped fields here, and the server validates the result.
  const force = !mayConflict(
    desired,
    handover.entries.filter((entry) => !isApplyEntry(entry, manager)),
  );
  const merged = await endpoint
    .apply(desired, { manager: PREVIEW_MANAGER, dryRun: true, force })
    .catch(
      (error: unknown) =>
        unlessConflict(withoutOwnConflicts(error, manager)) ??
        endpoint.apply(desired, { manager: PREVIEW_MANAGER, dryRun: true, force: true }),
    )
    .catch((error: unknown) => {
      // Fields that are about to be removed can make the merged object invalid, as a probe's old handler does.
      if (hasStatus(error, 422)) return undefined;
      throw error;
    });
  const whole = merged ?? mergeLocally(await withAllFieldsOwned(access, live), desired, handover);
  const pruned = removeDroppedFields(whole, desired, handover, manager);
  if (merged && sameJson(contentOf(pruned), contentOf(merged))) return merged;
  return endpoint.patch(contentPatch(live, pruned), { manager, dryRun: true });
}

/** The live object with an owner for every field. Only managedFields show how each list is merged. */
async function withAllFieldsOwned({ endpoint }: ObjectAccess, live: KubeObject): Promise<KubeObject> {
  const options = { manager: PREVIEW_MANAGER, dryRun: true, force: true };
  const result = await endpoint.apply(cleanManifest(live, true), options).catch((error: unknown) => {
    // The live object may not be valid for server-side apply, as when a list has a duplicate key.
    if (error instanceof ApiError) return live;
    throw error;
  });
  return { ...live, metadata: { ...live.metadata, managedFields: managedFieldsOf(result) } };
}

/** Removes the conflicts with our own manager, which appear only because the dry run uses another manager's name. */
function withoutOwnConflicts(error: unknown, manager: string): unknown {
  if (!hasStatus(error, 409) || !error.details?.causes) return error;
  const causes = error.details.causes.map((cause) =>
    cause.message === `conflict with ${JSON.stringify(manager)}` ? {} : cause,
  );
  return Object.assign(error, { details: { ...error.details, causes } });
}

const OWNED_METADATA = ['labels', 'annotations', 'finalizers', 'ownerReferences'] as const;

/** A JSON patch from `live` to `wanted`. It has no resourceVersion, so a status update meanwhile is no conflict. */
export function contentPatch(live: KubeObject, wanted: KubeObject): readonly PatchOperation[] {
  const set = (path: string, have: unknown, value: unknown): readonly PatchOperation[] => {
    if (sameJson(have, value)) return [];
    return [value === undefined ? { op: 'remove', path } : { op: 'add', path, value }];
  };
  const names = [...new Set([...Object.keys(live), ...Object.keys(wanted)])].filter((name) => name !== 'metadata');
  return [
    ...names.flatMap((name) => set(`/${name.replaceAll('~', '~0').replaceAll('/', '~1')}`, live[name], wanted[name])),
    ...OWNED_METADATA.flatMap((name) => set(`/metadata/${name}`, live.metadata[name], wanted.metadata[name])),
  ];
}

/** Checks that the object may be deleted and created again, and returns what would be created. */
export async function dryRunRecreation(
  { endpoint, adoption: { manager } }: ObjectAccess,
  live: KubeObject,
  desired: KubeObject,
): Promise<KubeObject> {
  await endpoint.remove(live.metadata.uid, { dryRun: true });
  // The server answers "already exists" only after validation and admission have passed, so a 409 is a success.
  await endpoint.tryCreate(desired, manager).catch((error: unknown) => {
    // A Service's fixed node port or address may be held by the very Service that is about to be deleted.
    const isOwnAllocation = ({ message = '' }: { readonly message?: string }): boolean =>
      /already allocated/.test(message) &&
      stringifyJson(live.spec).includes(/Invalid value: (\S+):/.exec(message)?.[1] ?? message);
    if (!hasStatus(error, 409) && !(hasStatus(error, 422) && error.details?.causes?.every(isOwnAllocation)))
      throw error;
  });
  const standIn = await endpoint.apply(underUnusedName(desired), { manager, dryRun: true }).catch(() => undefined);
  if (!standIn) return desired;
  // A Job copies its name and UID into its labels.
  const text = stringifyJson(standIn).replaceAll(standIn.metadata.name, live.metadata.name);
  return parseJson(
    standIn.metadata.uid ? text.replaceAll(standIn.metadata.uid, live.metadata.uid ?? '') : text,
  ) as KubeObject;
}
