// Decides whether an object that existed before the release becomes wholly ours, or stays shared with its author.
import { sameJson } from '../../model/json.js';
import type { KubeObject } from '../../model/object.js';
import { asData, isKubectlApply } from './adoption.js';
import { withoutEmptyMetadata } from './desired.js';
import { type PlannedWrite, presentValues } from './earlier-values.js';
import { fieldIdOf, leafFieldsOf, type ManagedPath, pathOfId } from './field-set.js';
import { valueAtField, withoutFields } from './fields.js';
import {
  fieldsOf,
  isApplyEntry,
  isManualEdit,
  type ManagedEntry,
  managedFieldsOf,
  otherWritersAmong,
  toolOf,
} from './managers.js';
import { MARKS } from './membership.js';
import { isUnstableDefault } from './to-server.js';

function pathsOf(entry: ManagedEntry): readonly ManagedPath[] {
  return [...leafFieldsOf(asData(fieldsOf(entry)))].map(pathOfId);
}

/**
 * Whether a field shows authorship. Labels, annotations, finalizers and certificate bundles do not, since controllers
 * add them to objects that are not theirs.
 */
function isContent(path: ManagedPath): boolean {
  return !path.includes('f:metadata') && path[0] !== 'f:status' && !/^f:(caBundle|finalizers)$/.test(path.at(-1) ?? '');
}

function countFields(value: unknown): number {
  if (typeof value !== 'object' || value === null) return 1;
  return Object.values(value).reduce((sum: number, each) => sum + countFields(each), 0);
}

/** Another field manager that applies its own manifest for the object, if there is one. */
export function otherApplierOf(live: KubeObject, manager: string): string | undefined {
  const appliers = otherWritersAmong(managedFieldsOf(live), manager).filter(({ operation }) => operation === 'Apply');
  return appliers.find((entry) => pathsOf(entry).some(isContent))?.manager;
}

/**
 * Whether the object is still partly someone else's after this write. `standalone` is what the server would create from
 * the manifest alone. It shows which of an earlier writer's fields are only defaults.
 */
export function staysShared(
  { live, desired, after, handover, recreates }: PlannedWrite,
  manager: string,
  standalone?: KubeObject,
): boolean {
  if (recreates) return false;
  const tracked = handover?.entries ?? managedFieldsOf(live);
  // We own the author's fields, through a migration from kubectl apply, through --from, or from an earlier apply of
  // ours.
  const inherits = tracked.some((entry) => isApplyEntry(entry, manager));
  const others = otherWritersAmong(tracked.length > 0 ? tracked : managedFieldsOf(after), manager);
  const { apiVersion: _version, kind: _kind, metadata: _metadata, ...ownContent } = desired;
  const isSet = (path: ManagedPath): boolean => valueAtField(desired, path) !== undefined;
  const isDefault = (path: ManagedPath): boolean => {
    const value = valueAtField(standalone, path);
    // Some defaults depend on another field, or on the name, which the dry run has changed.
    const mayDiffer = value === standalone?.metadata.name || isUnstableDefault(fieldIdOf(path));
    return value !== undefined && (mayDiffer || sameJson(value, valueAtField(live, path)));
  };
  const isCovered = (path: ManagedPath): boolean => isSet(path) || isDefault(path);
  const isReplaced = (path: ManagedPath): boolean =>
    isSet(path) && !sameJson(valueAtField(desired, path), valueAtField(live, path));
  const isAuthor = (entry: ManagedEntry): boolean => {
    const content = pathsOf(entry).filter(isContent);
    if (entry.operation === 'Apply') return !content.every(isReplaced);
    const uncovered = content.filter((path) => !isCovered(path)).length;
    // If the manifest has no content, the other writer is the author even if all of its fields are defaults.
    if (!inherits || entry.manager === 'kubectl-create' || isKubectlApply(entry) || toolOf(entry.manager))
      return uncovered > 0 || (content.length > 0 && Object.keys(ownContent).length === 0);
    // Our earlier apply may itself only have added to a program's object. That program then has more fields than we do.
    return !handover?.from.length && !isManualEdit(entry) && uncovered > countFields(ownContent);
  };
  if (others.some(isAuthor)) return true;
  const paths = others.flatMap(pathsOf);
  if (inherits || paths.some(isContent)) return false;
  // A Namespace or ServiceAccount may have no content at all. It is ours only if the manifest describes it as it is.
  const comparable = (object: KubeObject): unknown => {
    const { metadata, status: _, ...content } = withoutEmptyMetadata(withoutFields(object, MARKS));
    return [content, metadata.labels, metadata.annotations];
  };
  return !paths.every(isCovered) || !sameJson(comparable(live), comparable(after));
}

/** Like `staysShared`, for an object that has already been written. It can use only what managedFields still show. */
export function isStillShared(live: KubeObject, manager: string): boolean {
  const ours = managedFieldsOf(live).filter((entry) => isApplyEntry(entry, manager));
  const hasContent = (entries: readonly ManagedEntry[]): boolean => entries.flatMap(pathsOf).some(isContent);
  if (!hasContent(ours)) return otherWritersAmong(managedFieldsOf(live), manager).length > 0;
  return staysShared({ live, desired: presentValues(live, manager), after: live }, manager);
}
