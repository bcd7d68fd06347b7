import { PART_OF, RELEASE } from '../../model/membership.js';
import type { KubeObject } from '../../model/object.js';
import { desiredFrom, withoutEmptyMetadata } from './desired.js';
import { ancestorsOf, fieldPath, filter, idOf, pathIn, union } from './field-set.js';
import { onlyFields, valueAtField, withoutFields } from './fields.js';
import type { Handover } from './handover.js';
import { entriesOf, fieldsOf, isApplyEntry } from './managers.js';
import { REPLICAS } from './traps.js';

export const LABEL_PATH = fieldPath('metadata', 'labels', PART_OF);
export const MARKS = new Set([LABEL_PATH, fieldPath('metadata', 'annotations', RELEASE)].map(idOf));

/**
 * The manifest that undoes an apply of `desired`: the live values of the fields that are ours, or are about to be.
 * Other writers' fields stay out of it, so that going back takes nothing from them.
 */
export function manifestAsFound(
  live: KubeObject,
  desired: KubeObject,
  handover: Handover | undefined,
  manager: string,
): KubeObject {
  const entries = handover?.entries ?? entriesOf(live);
  const whole = withoutFields(desiredFrom(live, true), MARKS);
  if (entries.length === 0) return withoutEmptyMetadata(whole);
  const theirs = fieldsOf(...entries.filter((entry) => !isApplyEntry(entry, manager)));
  const ours = fieldsOf(...entries.filter((entry) => isApplyEntry(entry, manager)));
  const taken = filter(
    union(theirs, new Set([idOf(REPLICAS)])),
    (id) => valueAtField(desired, pathIn(id)) !== undefined,
  );
  // To own a map is not to own the keys that others have put in it.
  const shared = ancestorsOf(theirs);
  const picked = onlyFields(
    whole,
    filter(union(ours, taken), (id) => !shared.has(id)),
  );
  const { apiVersion, kind, metadata } = live;
  const identity = { name: metadata.name, ...(metadata.namespace && { namespace: metadata.namespace }) };
  return withoutEmptyMetadata({
    ...picked,
    apiVersion,
    kind,
    metadata: { ...(picked.metadata as object), ...identity },
  });
}
