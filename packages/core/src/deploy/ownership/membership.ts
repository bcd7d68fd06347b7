import { hookOf } from '../../model/hooks.js';
import {
  belongsTo,
  type Membership,
  PART_OF_LABEL,
  RELEASE_ANNOTATION,
  readMembership,
  withMembership,
} from '../../model/membership.js';
import type { KubeObject } from '../../model/object.js';
import { membershipOf, type ReleaseAddress } from './address.js';
import { fieldIdOf, fieldPath, filterFields, pathOfId } from './field-set.js';
import { withoutFields } from './fields.js';
import { fieldsOf, isApplyEntry, managedFieldsOf } from './managers.js';

const LABEL_PATH = fieldPath('metadata', 'labels', PART_OF_LABEL);
export const MARKS = new Set([LABEL_PATH, fieldPath('metadata', 'annotations', RELEASE_ANNOTATION)].map(fieldIdOf));

// The annotations by which Helm claims an object (helm/helm pkg/action/validate.go).
const HELM_ANNOTATIONS = ['meta.helm.sh/release-name', 'meta.helm.sh/release-namespace'];
export const HELM_MARKS = new Set(
  HELM_ANNOTATIONS.map((name) => fieldIdOf(fieldPath('metadata', 'annotations', name))),
);

export function helmOwnerOf({ metadata }: KubeObject): ReleaseAddress | undefined {
  const [name, namespace] = HELM_ANNOTATIONS.map((mark) => metadata.annotations?.[mark]);
  return name && namespace ? { name, namespace } : undefined;
}

/** If the object's marks name another release or ApplySet, returns that owner in words. */
export function otherOwnerOf(live: KubeObject, membership: Membership | undefined): string | undefined {
  const { id, title } = readMembership(live);
  if ((membership && belongsTo(live, membership)) || (id === undefined && !(title && hookOf(live)))) return undefined;
  const [namespace = '', name = ''] = title?.split('/') ?? [];
  const isNamed = name !== '' && (id === undefined || id === membershipOf({ namespace, name }).id);
  return isNamed ? `the release "${name}" in namespace "${namespace}"` : `another tool's ApplySet (${id})`;
}

export function hasAppliedLabel(live: KubeObject, manager: string): boolean {
  return managedFieldsOf(live).some(
    (entry) => isApplyEntry(entry, manager) && fieldsOf(entry).has(fieldIdOf(LABEL_PATH)),
  );
}

/**
 * Copies the live marks into the manifest of an apply without `--release`. That apply uses the same field manager, and
 * would otherwise take the object out of its release.
 */
export function withLiveMarks(desired: KubeObject, live: KubeObject, manager: string): KubeObject {
  const { id, title } = readMembership(live);
  const isKept = id && title && readMembership(desired).id === undefined && hasAppliedLabel(live, manager);
  return isKept ? withMembership(desired, { id, title }, false) : desired;
}

/**
 * The object without the labels and annotations that only the release sets. Those do not show that another tool manages
 * it.
 */
export function withoutOwnMetadata(live: KubeObject): KubeObject {
  const own = managedFieldsOf(live).filter(
    (entry) => entry.operation === 'Apply' && fieldsOf(entry).has(fieldIdOf(LABEL_PATH)),
  );
  const theirs = fieldsOf(...managedFieldsOf(live).filter((entry) => !own.includes(entry)));
  const isEntry = (id: string): boolean => pathOfId(id).length === 3 && pathOfId(id)[0] === 'f:metadata';
  return withoutFields(
    live,
    filterFields(fieldsOf(...own), (id) => isEntry(id) && !theirs.has(id)),
  );
}
