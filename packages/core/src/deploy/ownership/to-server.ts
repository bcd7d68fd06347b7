import { InputError } from '../../model/errors.js';
import { isConfigMapOrSecret } from '../../model/kinds.js';
import { readMembership } from '../../model/membership.js';
import { groupKindOf, type KubeObject, keyOfObject } from '../../model/object.js';
import { fieldsToOwnFor } from './apply-pitfalls.js';
import {
  type FieldSet,
  fieldIdOf,
  fieldPath,
  filterFields,
  isAtOrBelow,
  isListKey,
  leafFieldsOf,
  type ManagedPath,
  pathOfId,
  sameSet,
  unionOfFields,
} from './field-set.js';
import { valueAtField } from './fields.js';
import type { Handover } from './handover.js';
import { ANNOTATION_PATH, ANNOTATIONS_PATH, lastApplied, lastAppliedTextOf } from './last-applied.js';
import {
  CLIENT_SIDE_MANAGER,
  DEFAULT_MANAGER,
  entryFor,
  fieldsOf,
  isApplyEntry,
  isControlPlane,
  type ManagedEntry,
  managedFieldsOf,
  toolOf,
  UNKNOWN_MANAGER,
} from './managers.js';
import { FREE_FORM, unownedNeighbours } from './unowned.js';

/** The field manager that we write as, and whose fields it takes over. */
export interface Adoption {
  readonly manager: string;
  /** The other managers whose fields are taken over (`--from`). */
  readonly from: readonly string[];
  /** The keys of the objects that the release shares with others. In those, kubectl's fields are not taken over. */
  readonly shared?: ReadonlySet<string>;
  /** The objects whose adoption has not yet been part of a good revision, each as it was found, by key. */
  readonly adopting?: ReadonlyMap<string, KubeObject>;
}

export function adoptionFrom({
  fieldManager = DEFAULT_MANAGER,
  from = [],
}: {
  readonly fieldManager?: string;
  readonly from?: readonly string[];
}): Adoption {
  if (!/^\P{C}{1,128}$/u.test(fieldManager))
    throw new InputError('the field manager must be 1 to 128 printable characters');
  return { manager: fieldManager, from };
}

/** What `toServerSide` needs besides the live object. */
interface HandoverFacts {
  /** The fields that the last-applied annotation names. Set if `needsAnnotationFields` is true. */
  readonly annotationFields?: FieldSet | undefined;
  /** The API versions, among those of the entries, that the server still serves. */
  readonly servedVersions?: readonly string[];
  /** The manifest that will be applied next. */
  readonly desired?: KubeObject | undefined;
}

const ANNOTATION = fieldIdOf(ANNOTATION_PATH);
const NONE: FieldSet = new Set();
const WITH_ANNOTATION: FieldSet = new Set([ANNOTATION]);

/** The managedFields entries whose fields become ours. `desired` is the manifest that will be applied next. */
export function adoptedEntries(
  live: KubeObject,
  { manager, from, shared }: Adoption,
  desired?: KubeObject,
): readonly ManagedEntry[] {
  return managedFieldsOf(live).filter((entry) => {
    const name = entry.manager ?? '';
    if (entry.subresource || isApplyEntry(entry, manager)) return false;
    if (name === manager || from.includes(name)) return true;
    if (shared?.has(keyOfObject(live))) return false;
    return isKubectlApply(entry) && !(desired && readMembership(desired).title && onlyAddsTo(entry, live, desired));
  });
}

export function isKubectlApply(entry: ManagedEntry): boolean {
  const name = entry.manager ?? '';
  if (name === CLIENT_SIDE_MANAGER) return true;
  if (entry.operation === 'Apply') return name === 'kubectl' || name === 'kubectl-last-applied';
  return fieldsOf(entry).has(ANNOTATION) && name !== UNKNOWN_MANAGER && !toolOf(name) && !isControlPlane(name);
}

/**
 * Whether the manifest only adds to what kubectl applied. If it has none of those fields, it is not their next version.
 */
function onlyAddsTo(entry: ManagedEntry, live: KubeObject, desired: KubeObject): boolean {
  const last = entry.operation === 'Apply' ? undefined : lastApplied(live);
  const hasContent = (manifest: KubeObject): boolean =>
    Object.keys(manifest).some((name) => !['apiVersion', 'kind', 'metadata', 'status'].includes(name));
  // Even an empty selector means something, though no manager owns it.
  if (last && hasContent(last) && !hasContent(desired)) return true;
  // An Update entry also owns defaults and enclosing maps, which its author did not write.
  const isWritten = (path: ManagedPath): boolean =>
    valueAtField(live, path) !== undefined &&
    !FREE_FORM.test(path.at(-1) ?? '') &&
    path[0] !== 'f:type' &&
    !isListKey(path) &&
    (!last || path[0] === 'f:data' || valueAtField(last, path) !== undefined);
  const written = [...leafFieldsOf(asData(fieldsOf(entry)))]
    .filter((id) => id !== ANNOTATION)
    .map(pathOfId)
    .filter(isWritten);
  const content = written.filter(([top]) => top !== 'f:metadata');
  const theirs = content.length > 0 ? content : written;
  const lacking = theirs.filter((path) => valueAtField(desired, path) === undefined).length;
  // A key may be the only copy of its value, so a ConfigMap or Secret is taken over only if it keeps at least half of
  // them.
  return isConfigMapOrSecret(live) ? lacking * 2 > theirs.length : lacking > 0 && lacking === theirs.length;
}

/**
 * The object with its author's fields given back, if a takeover has failed and the next manifest only adds to the
 * object. That manifest would not have taken those fields over, so it must not remove them.
 */
export function withTakeoverUndone(
  live: KubeObject,
  { manager, from, adopting }: Adoption,
  desired: KubeObject,
): KubeObject {
  const found = adopting?.get(keyOfObject(live));
  const entries = managedFieldsOf(live);
  const own = entries.find((entry) => isApplyEntry(entry, manager));
  if (!found || !own || from.length > 0 || entries.some(isKubectlApply)) return live;
  const inherited = filterFields(fieldsOf(own), (id) => valueAtField(found, pathOfId(id)) !== undefined);
  const [author] = entryFor(CLIENT_SIDE_MANAGER, 'Update', own.apiVersion ?? '', inherited);
  if (!author || !onlyAddsTo(author, live, desired)) return live;
  const rest = entryFor(
    manager,
    'Apply',
    own.apiVersion ?? '',
    filterFields(fieldsOf(own), (id) => !inherited.has(id)),
  );
  const managedFields = [...entries.filter((entry) => entry !== own), author, ...rest];
  return { ...live, metadata: { ...live.metadata, managedFields } };
}

/**
 * Whether the last-applied annotation must be read. If ownership was not tracked, only the annotation shows which
 * fields kubectl applied.
 */
export function needsAnnotationFields(live: KubeObject, { from }: Adoption): boolean {
  const entries = managedFieldsOf(live);
  const isUnknown = entries.some((entry) => entry.manager === UNKNOWN_MANAGER && fieldsOf(entry).has(ANNOTATION));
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
    (id) => id !== ANNOTATION,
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
  const isAnothersAnnotation = kept.some((entry) => fieldsOf(entry).has(ANNOTATION));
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

/** Maps `stringData` fields to `data`, since we always apply a Secret as `data`. */
export function asData(fields: FieldSet): FieldSet {
  return new Set([...fields].map((id) => id.replace(/^f:stringData/, 'f:data')));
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
