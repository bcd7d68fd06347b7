import { groupKindOf, type KubeObject } from '../../model/object.js';
import { type Adoption, adoptedEntries, asData } from './adoption.js';
import { fieldsToOwnFor } from './apply-pitfalls.js';
import {
  type FieldSet,
  fieldIdOf,
  fieldPath,
  filterFields,
  isAtOrBelow,
  pathOfId,
  sameSet,
  unionOfFields,
} from './field-set.js';
import { valueAtField } from './fields.js';
import type { Handover } from './handover.js';
import { ANNOTATIONS_PATH, LAST_APPLIED_FIELD, lastApplied, lastAppliedTextOf } from './last-applied.js';
import { entryFor, fieldsOf, isApplyEntry, type ManagedEntry, managedFieldsOf, UNKNOWN_MANAGER } from './managers.js';
import { unownedNeighbours } from './unowned.js';

/** What `toServerSide` needs besides the live object. */
interface HandoverFacts {
  /** The fields that the last-applied annotation names. Set if `needsAnnotationFields` is true. */
  readonly annotationFields?: FieldSet | undefined;
  /** The API versions, among those of the entries, that the server still serves. */
  readonly servedVersions?: readonly string[];
  /** The manifest that will be applied next. */
  readonly desired?: KubeObject | undefined;
}

const NONE: FieldSet = new Set();
const WITH_ANNOTATION: FieldSet = new Set([LAST_APPLIED_FIELD]);

/**
 * Whether the last-applied annotation must be read. If ownership was not tracked, only the annotation shows which
 * fields kubectl applied.
 */
export function needsAnnotationFields(live: KubeObject, { from }: Adoption): boolean {
  const entries = managedFieldsOf(live);
  const isUnknown = entries.some(
    (entry) => entry.manager === UNKNOWN_MANAGER && fieldsOf(entry).has(LAST_APPLIED_FIELD),
  );
  return (
    lastAppliedTextOf(live) !== undefined && (entries.length === 0 || (isUnknown && !from.includes(UNKNOWN_MANAGER)))
  );
}

/**
 * The handover that moves an object to server-side apply, so that the next apply does what the manifest's author
 * expects.
 */
export function toServerSide(
  live: KubeObject,
  adoption: Adoption,
  { annotationFields, servedVersions = [], desired }: HandoverFacts,
): Handover {
  const { manager } = adoption;
  const all = managedFieldsOf(live);
  const own = all.filter((entry) => isApplyEntry(entry, manager));
  const adoptedFrom = adoptedEntries(live, adoption, desired);
  const unknown = annotationFields ? all.filter((entry) => entry.manager === UNKNOWN_MANAGER) : [];
  const others = all.filter((entry) => ![...own, ...adoptedFrom, ...unknown].includes(entry));
  const restored = (entry: ManagedEntry): FieldSet =>
    fieldsRestoredByUndo(entry, live, (each) => !others.includes(each));
  const undone = others.filter((entry) => restored(entry).size > 0);
  const kept = others.flatMap((entry) => (undone.includes(entry) ? without(entry, restored(entry)) : entry));

  const adopted = [
    ...adoptedFrom.map((entry) => withoutUnstableDefaults(entry, live)),
    ...undone.map((entry) => filterFields(restored(entry), (id) => !isUnstableDefault(id))),
  ];
  const named = filterFields(
    unionOfFields(fieldsOf(...own), ...adopted, annotationFields ?? NONE),
    (id) => id !== LAST_APPLIED_FIELD,
  );
  const gathered = groupKindOf(live) === 'Secret' ? asData(named) : named;
  const fields = desired ? fieldsToOwnFor(desired, live, gathered) : gathered;

  // The server converts an entry whose API version is still served, and silently drops any other.
  const versions = [...new Set([...own, ...adoptedFrom].map((entry) => entry.apiVersion ?? ''))];
  const apiVersion = (versions.length === 1 && servedVersions.find((each) => each === versions[0])) || live.apiVersion;
  const foreign = annotationFields
    ? unownedNeighbours(live, unionOfFields(gathered, fieldsOf(...kept), WITH_ANNOTATION))
    : NONE;
  const claimed = filterFields(fields, (id) => !gathered.has(id));
  const isAnothersAnnotation = kept.some((entry) => fieldsOf(entry).has(LAST_APPLIED_FIELD));
  const isSame = own.length === 1 && own[0]?.apiVersion === apiVersion && sameSet(fieldsOf(...own), fields);
  const entries = [
    ...kept.flatMap((entry) => withoutClaimedFields(entry, claimed)),
    ...entryFor(UNKNOWN_MANAGER, 'Update', live.apiVersion, foreign),
    ...(isSame ? own : entryFor(manager, 'Apply', apiVersion, fields)),
  ];
  // An empty list would erase the tracking itself, and the next apply would conflict with everything.
  const placeholder =
    entries.length === 0 && (all.length > 0 || annotationFields)
      ? entryFor(manager, 'Apply', apiVersion, new Set([fieldIdOf(ANNOTATIONS_PATH)]))
      : [];
  return {
    entries: [...entries, ...placeholder],
    annotation: isAnothersAnnotation ? lastAppliedTextOf(live) : undefined,
    from: [...adoptedFrom, ...unknown],
    undone,
  };
}

/**
 * Takes the claimed fields from `before-first-apply`. That manager is nobody in particular, so its leftovers may not
 * block the apply.
 */
function withoutClaimedFields(entry: ManagedEntry, claimed: FieldSet): readonly ManagedEntry[] {
  return entry.manager === UNKNOWN_MANAGER && claimed.size > 0 ? without(entry, claimed) : [entry];
}

function without(entry: ManagedEntry, fields: FieldSet): readonly ManagedEntry[] {
  const rest = filterFields(fieldsOf(entry), (id) => !fields.has(id));
  return entryFor(entry.manager ?? '', 'Update', entry.apiVersion ?? '', rest);
}

/**
 * The entry's fields, without the defaults that could change if we owned them. Only an Update entry owns defaults, and
 * only the last-applied annotation shows which fields its author wrote.
 */
function withoutUnstableDefaults(entry: ManagedEntry, live: KubeObject): FieldSet {
  if (entry.operation === 'Apply') return fieldsOf(entry);
  const manifest = lastApplied(live);
  return filterFields(
    fieldsOf(entry),
    (id) => !isUnstableDefault(id) || valueAtField(manifest, pathOfId(id)) !== undefined,
  );
}

/**
 * Whether the field's default may change when the server computes it again, which it does when an apply drops a default
 * that it owns. imagePullPolicy depends on the tag, and the others had different defaults in earlier API versions.
 */
export function isUnstableDefault(id: string): boolean {
  const path = pathOfId(id);
  return (
    path.at(-1) === 'f:imagePullPolicy' ||
    (path[0] === 'f:spec' &&
      /^f:(replicas|revisionHistoryLimit|progressDeadlineSeconds|strategy|updateStrategy)$/.test(path[1] ?? ''))
  );
}

const TEMPLATE = fieldPath('spec', 'template');
const ANNOTATIONS = fieldPath('metadata', 'annotations');
/** `kubectl rollout undo` names no field manager, so the server uses the program's file name, such as `kubectl.exe`. */
const UNDO_MANAGER = /^kubectl(?!-[a-z])/;
/** Removing this annotation would restart the pods, so it is never taken over. */
const RESTART = fieldIdOf(
  fieldPath('spec', 'template', 'metadata', 'annotations', 'kubectl.kubernetes.io/restartedAt'),
);

/**
 * The fields that `kubectl rollout undo` put back: the template and, on a Deployment, the annotations. They come from
 * an earlier manifest, so the next one replaces them. kubectl's other commands that edit a template have their own
 * manager names, such as `kubectl-set`, and keep their fields.
 */
function fieldsRestoredByUndo(
  entry: ManagedEntry,
  live: KubeObject,
  isOurs: (entry: ManagedEntry) => boolean,
): FieldSet {
  const isUndo =
    UNDO_MANAGER.test(entry.manager ?? '') &&
    entry.operation === 'Update' &&
    !entry.subresource &&
    /^(Deployment|StatefulSet|DaemonSet)\.apps$/.test(groupKindOf(live));
  if (!isUndo) return new Set();
  const rest = managedFieldsOf(live).filter((each) => each !== entry);
  const ours = fieldsOf(entry, ...rest.filter(isOurs));
  const theirs = fieldsOf(...rest.filter((each) => !isOurs(each)));
  // A container or variable that someone added by hand stays whole, and so keeps the value that the undo gave it.
  const isInTheirItem = (id: string): boolean =>
    pathOfId(id).some((step, index, path) => {
      const item = fieldIdOf(path.slice(0, index + 1));
      return step.startsWith('k:') && theirs.has(item) && !ours.has(item);
    });
  return filterFields(
    fieldsOf(entry),
    (id) => id !== RESTART && (isAtOrBelow(id, TEMPLATE) || isAtOrBelow(id, ANNOTATIONS)) && !isInTheirItem(id),
  );
}
