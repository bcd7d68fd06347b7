// Whether an object that was there before becomes ours as a whole, or stays someone else's.
import { sameJson } from '../../model/json.js';
import type { KubeObject } from '../../model/object.js';
import { withoutEmptyMetadata } from './desired.js';
import { type FieldPath, idOf, leavesOf, pathIn } from './field-set.js';
import { valueAtField, withoutFields } from './fields.js';
import { presentValues, type Write } from './found.js';
import {
  entriesOf,
  fieldsOf,
  isApplyEntry,
  isByHand,
  type ManagedEntry,
  otherWritersAmong,
  toolOf,
} from './managers.js';
import { MARKS } from './membership.js';
import { asData, isFragileDefault, isKubectlApply } from './to-server.js';

function pathsOf(entry: ManagedEntry): readonly FieldPath[] {
  return [...leavesOf(asData(fieldsOf(entry)))].map(pathIn);
}

/** Controllers add labels, annotations, finalizers and certificate bundles to objects that are not theirs. */
function isContent(path: FieldPath): boolean {
  return !path.includes('f:metadata') && path[0] !== 'f:status' && !/^f:(caBundle|finalizers)$/.test(path.at(-1) ?? '');
}

function countFields(value: unknown): number {
  if (typeof value !== 'object' || value === null) return 1;
  return Object.values(value).reduce((sum: number, each) => sum + countFields(each), 0);
}

/** A manager that applies a manifest of its own for the object. */
export function otherApplierOf(live: KubeObject, manager: string): string | undefined {
  const appliers = otherWritersAmong(entriesOf(live), manager).filter(({ operation }) => operation === 'Apply');
  return appliers.find((entry) => pathsOf(entry).some(isContent))?.manager;
}

/**
 * Whether the object is still someone else's after this write. `standalone` is what the server would create from the
 * manifest alone, and tells the defaults that an earlier writer owns from what it meant.
 */
export function staysShared(
  { live, desired, after, handover, recreates }: Write,
  manager: string,
  standalone?: KubeObject,
): boolean {
  if (recreates) return false;
  const tracked = handover?.entries ?? entriesOf(live);
  // We have its author's fields, from kubectl apply, --from or an apply of our own.
  const inherits = tracked.some((entry) => isApplyEntry(entry, manager));
  const others = otherWritersAmong(tracked.length > 0 ? tracked : entriesOf(after), manager);
  const { apiVersion: _version, kind: _kind, metadata: _metadata, ...ownContent } = desired;
  const isSet = (path: FieldPath): boolean => valueAtField(desired, path) !== undefined;
  const isDefault = (path: FieldPath): boolean => {
    const value = valueAtField(standalone, path);
    // Some defaults follow the name, which the dry run has changed, or another field.
    const mayDiffer = value === standalone?.metadata.name || isFragileDefault(idOf(path));
    return value !== undefined && (mayDiffer || sameJson(value, valueAtField(live, path)));
  };
  const isCovered = (path: FieldPath): boolean => isSet(path) || isDefault(path);
  const isReplaced = (path: FieldPath): boolean =>
    isSet(path) && !sameJson(valueAtField(desired, path), valueAtField(live, path));
  const isAuthor = (entry: ManagedEntry): boolean => {
    const content = pathsOf(entry).filter(isContent);
    if (entry.operation === 'Apply') return !content.every(isReplaced);
    const beyond = content.filter((path) => !isCovered(path)).length;
    // Its fields may all be defaults, which a manifest with no content covers without meaning to.
    if (!inherits || entry.manager === 'kubectl-create' || isKubectlApply(entry) || toolOf(entry.manager))
      return beyond > 0 || (content.length > 0 && Object.keys(ownContent).length === 0);
    // Our earlier apply may itself have been an addition to a program's object, which then has more of the fields.
    return !handover?.from.length && !isByHand(entry) && beyond > countFields(ownContent);
  };
  if (others.some(isAuthor)) return true;
  const paths = others.flatMap(pathsOf);
  if (inherits || paths.some(isContent)) return false;
  // A Namespace or an account may have no content at all. It is ours only if the manifest describes it as it is.
  const bare = (object: KubeObject): unknown => {
    const { metadata, status: _, ...content } = withoutEmptyMetadata(withoutFields(object, MARKS));
    return [content, metadata.labels, metadata.annotations];
  };
  return !paths.every(isCovered) || !sameJson(bare(live), bare(after));
}

/** The same question for an object that has been written already, as far as its ownership still shows the answer. */
export function isStillOthers(live: KubeObject, manager: string): boolean {
  const ours = entriesOf(live).filter((entry) => isApplyEntry(entry, manager));
  const hasContent = (entries: readonly ManagedEntry[]): boolean => entries.flatMap(pathsOf).some(isContent);
  if (!hasContent(ours)) return otherWritersAmong(entriesOf(live), manager).length > 0;
  return staysShared({ live, desired: presentValues(live, manager), after: live }, manager);
}
