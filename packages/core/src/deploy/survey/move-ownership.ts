import { randomBytes } from 'node:crypto';
import { sleep } from '../../cluster/abort.js';
import type { Endpoint } from '../../cluster/objects.js';
import { backoffMs } from '../../cluster/retry.js';
import { ApiError, hasStatus, InputError } from '../../model/errors.js';
import type { KubeObject } from '../../model/object.js';
import { type FieldSet, idOf } from '../ownership/field-set.js';
import { type Handover, handoverPatch, isDone } from '../ownership/handover.js';
import { ANNOTATIONS_PATH, annotationOf, lastApplied } from '../ownership/last-applied.js';
import { entriesOf, fieldsOf, isApplyEntry, type ManagedEntry } from '../ownership/managers.js';
import { foldedEntries, needsAnnotationFields, toServerSide } from '../ownership/to-server.js';
import type { ObjectAccess } from './access.js';

/** Owns nothing, so a dry run under it merges without pruning. */
export const PREVIEW_MANAGER = 'rollout-await-preview';

const MAX_ATTEMPTS = 8;

/** Works out the move to server-side ownership, asking the server what only it knows. It writes nothing. */
export async function planHandover(
  { endpoint, discovery, adoption, signal }: Omit<ObjectAccess, 'api' | 'force'>,
  live: KubeObject,
  desired?: KubeObject,
): Promise<Handover> {
  const involved = [
    ...foldedEntries(live, adoption),
    ...entriesOf(live).filter((entry) => isApplyEntry(entry, adoption.manager)),
  ];
  const servedVersions: string[] = [];
  for (const apiVersion of new Set(involved.map((entry) => entry.apiVersion ?? ''))) {
    if (apiVersion === live.apiVersion || (await discovery.ofType({ apiVersion, kind: live.kind }, signal)))
      servedVersions.push(apiVersion);
  }
  const annotationFields = needsAnnotationFields(live, adoption) ? await fieldsOfAnnotation(endpoint, live) : undefined;
  const knowledge = { annotationFields, servedVersions, desired };
  const handover = toServerSide(live, adoption, knowledge);
  const startsTracking = entriesOf(live).length === 0 && !annotationFields && handover.entries.length > 0;
  // Our entry alone would leave every other field without an owner, and so without protection.
  return startsTracking ? toServerSide(await tracked(endpoint, live), adoption, knowledge) : handover;
}

/** An untracked object with the ownership that its first server-side apply would find. */
function tracked(endpoint: Endpoint, { apiVersion, kind, metadata: { name } }: KubeObject): Promise<KubeObject> {
  return endpoint.apply({ apiVersion, kind, metadata: { name } }, { manager: PREVIEW_MANAGER, dryRun: true });
}

async function fieldsOfAnnotation(endpoint: Endpoint, live: KubeObject): Promise<FieldSet> {
  const manifest = lastApplied(live);
  if (!manifest) return new Set();
  const options = { manager: PREVIEW_MANAGER, dryRun: true, force: true };
  const result = await endpoint.apply(manifest, options).catch((error: unknown) => {
    // What has changed since may not go together with the old manifest.
    if (hasStatus(error, 422)) return endpoint.apply(underUnusedName(manifest), options);
    throw error;
  });
  return fieldsOf(...entriesOf(result).filter((entry) => isApplyEntry(entry, PREVIEW_MANAGER)));
}

export function underUnusedName(object: KubeObject): KubeObject {
  return { ...object, metadata: { ...object.metadata, name: `preview-${randomBytes(6).toString('hex')}` } };
}

export interface HandedOver {
  /** `undefined` if the object has gone. */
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
      return { live: stored, handover };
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
