import { InputError } from '../../model/errors.js';
import { type KubeObject, LAST_APPLIED } from '../../model/object.js';
import type { Adoption } from './adoption.js';
import { ancestorsOf, filterFields, pathOfId, unionOfFields } from './field-set.js';
import { onlyFields } from './fields.js';
import type { Handover } from './handover.js';
import { annotationText, LAST_APPLIED_FIELD, lastAppliedTextOf, MAX_ANNOTATION_BYTES } from './last-applied.js';
import { CLIENT_SIDE_MANAGER, entryFor, fieldsOf, isApplyEntry, managedFieldsOf } from './managers.js';
import { FREE_FORM } from './unowned.js';

/**
 * The handover that gives our fields to client-side apply, with the last-applied annotation that tells kubectl what to
 * remove.
 */
export function toClientSide(live: KubeObject, { manager, from }: Adoption): Handover {
  const all = managedFieldsOf(live);
  const given = all.filter(
    (entry) =>
      isApplyEntry(entry, manager) ||
      (!entry.subresource && from.includes(entry.manager ?? '') && entry.manager !== CLIENT_SIDE_MANAGER),
  );
  if (given.length === 0) return { entries: all, annotation: lastAppliedTextOf(live), from: [] };

  const theirs = all.filter((entry) => entry.manager === CLIENT_SIDE_MANAGER && !entry.subresource);
  const fields = filterFields(fieldsOf(...given, ...theirs), (id) => id !== LAST_APPLIED_FIELD);
  const { apiVersion, kind, metadata } = live;
  const { [LAST_APPLIED]: _, ...annotations } = metadata.annotations ?? {};
  const kept = all.filter((entry) => !given.includes(entry) && !theirs.includes(entry));
  // Shared maps are left out of the annotation. Otherwise the next `kubectl apply` would remove other managers' keys.
  const enclosing = ancestorsOf(fieldsOf(...kept));
  const isMereMap = (id: string): boolean => FREE_FORM.test(pathOfId(id).at(-1) ?? '') || enclosing.has(id);
  const applied = onlyFields(
    { ...live, metadata: { ...metadata, annotations } },
    filterFields(fields, (id) => !isMereMap(id)),
  );
  const identity = { name: metadata.name, namespace: metadata.namespace };
  const annotation = annotationText({
    ...applied,
    apiVersion,
    kind,
    metadata: { ...(applied.metadata as object), ...identity },
  });

  const bytes = Buffer.byteLength([...Object.entries(annotations).flat(), LAST_APPLIED, annotation].join(''));
  if (bytes > MAX_ANNOTATION_BYTES) {
    throw new InputError(
      `it is too large for client-side apply: its annotations would take ${bytes} bytes, and the limit is ${MAX_ANNOTATION_BYTES}. Keep applying it server-side.`,
    );
  }
  const entry = entryFor(
    CLIENT_SIDE_MANAGER,
    'Update',
    apiVersion,
    unionOfFields(fields, new Set([LAST_APPLIED_FIELD])),
  );
  return { entries: [...kept, ...entry], annotation, from: given };
}
