import { randomBytes } from 'node:crypto';
import type { Endpoint } from '../../cluster/objects.js';
import { hasStatus } from '../../model/errors.js';
import type { KubeObject } from '../../model/object.js';
import { adoptedEntries, withTakeoverUndone } from '../ownership/adoption.js';
import type { FieldSet } from '../ownership/field-set.js';
import type { Handover } from '../ownership/handover.js';
import { lastApplied } from '../ownership/last-applied.js';
import { appliedFieldsOf, isApplyEntry, managedFieldsOf } from '../ownership/managers.js';
import { needsAnnotationFields, toServerSide } from '../ownership/to-server.js';
import type { ObjectAccess } from './access.js';

/** A field manager that owns nothing, so a dry run under it merges the manifest without removing any field. */
export const PREVIEW_MANAGER = 'rollout-await-preview';

/** Works out the handover that moves an object to server-side apply. It may make dry runs, but writes nothing. */
export async function planHandover(
  { endpoint, discovery, adoption, signal }: ObjectAccess,
  current: KubeObject,
  desired?: KubeObject,
): Promise<Handover> {
  const live = desired ? withTakeoverUndone(current, adoption, desired) : current;
  const involved = [
    ...adoptedEntries(live, adoption),
    ...managedFieldsOf(live).filter((entry) => isApplyEntry(entry, adoption.manager)),
  ];
  const servedVersions: string[] = [];
  for (const apiVersion of new Set(involved.map((entry) => entry.apiVersion ?? ''))) {
    if (apiVersion === live.apiVersion || (await discovery.ofType({ apiVersion, kind: live.kind }, signal)))
      servedVersions.push(apiVersion);
  }
  const annotationFields = needsAnnotationFields(live, adoption) ? await fieldsOfAnnotation(endpoint, live) : undefined;
  const facts = { annotationFields, servedVersions, desired };
  const handover = toServerSide(live, adoption, facts);
  const startsTracking = managedFieldsOf(live).length === 0 && !annotationFields && handover.entries.length > 0;
  // On an object without managedFields, our entry alone would leave every other field unowned, and so unprotected.
  return startsTracking ? toServerSide(await withManagedFields(endpoint, live), adoption, facts) : handover;
}

/** An object that has no managedFields, with those that its first server-side apply would give it. */
function withManagedFields(
  endpoint: Endpoint,
  { apiVersion, kind, metadata: { name } }: KubeObject,
): Promise<KubeObject> {
  return endpoint.apply({ apiVersion, kind, metadata: { name } }, { manager: PREVIEW_MANAGER, dryRun: true });
}

/** The fields that the manifest in the last-applied annotation would own. */
async function fieldsOfAnnotation(endpoint: Endpoint, live: KubeObject): Promise<FieldSet> {
  const manifest = lastApplied(live);
  if (!manifest) return new Set();
  const options = { manager: PREVIEW_MANAGER, dryRun: true, force: true };
  const result = await endpoint.apply(manifest, options).catch((error: unknown) => {
    // The old manifest may be invalid when merged with later changes, so it is then tried as a new object.
    if (hasStatus(error, 422)) return endpoint.apply(underUnusedName(manifest), options);
    throw error;
  });
  return appliedFieldsOf(managedFieldsOf(result), PREVIEW_MANAGER);
}

export function underUnusedName(object: KubeObject): KubeObject {
  return { ...object, metadata: { ...object.metadata, name: `preview-${randomBytes(6).toString('hex')}` } };
}
