// Decides which managers' fields an apply takes over.

import { InputError } from '../../model/errors.js';
import { isConfigMapOrSecret } from '../../model/kinds.js';
import { readMembership } from '../../model/membership.js';
import { type KubeObject, keyOfObject } from '../../model/object.js';
import { type FieldSet, filterFields, isListKey, leafFieldsOf, type ManagedPath, pathOfId } from './field-set.js';
import { valueAtField } from './fields.js';
import { LAST_APPLIED_FIELD, lastApplied } from './last-applied.js';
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
import { FREE_FORM } from './unowned.js';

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
  return fieldsOf(entry).has(LAST_APPLIED_FIELD) && name !== UNKNOWN_MANAGER && !toolOf(name) && !isControlPlane(name);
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
    .filter((id) => id !== LAST_APPLIED_FIELD)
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

/** Maps `stringData` fields to `data`, since we always apply a Secret as `data`. */
export function asData(fields: FieldSet): FieldSet {
  return new Set([...fields].map((id) => id.replace(/^f:stringData/, 'f:data')));
}
