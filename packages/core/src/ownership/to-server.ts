import { isMap, valueAt } from '../model/json.js';
import { groupKindOf, type KubeObject } from '../model/object.js';
import { type FieldSet, fieldPath, filter, idOf, isAtOrBelow, pathIn, union } from './field-set.js';
import { valueAtField } from './fields.js';
import type { Handover } from './handover.js';
import { ANNOTATION_PATH, annotationOf, lastApplied } from './last-applied.js';
import {
  CLIENT_SIDE_MANAGER,
  entriesOf,
  entryFor,
  fieldsOf,
  isApplyEntry,
  isControlPlane,
  type ManagedEntry,
  toolOf,
  UNKNOWN_MANAGER,
} from './managers.js';

export interface Adoption {
  readonly manager: string;
  /** Other managers whose fields to take. */
  readonly from: readonly string[];
}

export interface Knowledge {
  /** The fields that the annotation names, where `needsAnnotationFields` asks for them. */
  readonly annotationFields?: FieldSet | undefined;
  /** Those of the entries' API versions that the server still serves. */
  readonly servedVersions?: readonly string[];
  /** The manifest that will be applied next. */
  readonly desired?: KubeObject | undefined;
}

const ANNOTATION = idOf(ANNOTATION_PATH);
const REPLICAS = fieldPath('spec', 'replicas');

/** The entries that become ours. */
export function foldedEntries(live: KubeObject, { manager, from }: Adoption): readonly ManagedEntry[] {
  return entriesOf(live).filter((entry) => {
    const name = entry.manager ?? '';
    if (entry.subresource || isApplyEntry(entry, manager)) return false;
    if (name === manager || name === CLIENT_SIDE_MANAGER || from.includes(name)) return true;
    if (entry.operation === 'Apply') return name === 'kubectl' || name === 'kubectl-last-applied';
    return fieldsOf(entry).has(ANNOTATION) && name !== UNKNOWN_MANAGER && !toolOf(name) && !isControlPlane(name);
  });
}

/** Where ownership was never tracked, only the annotation tells the applied fields from other writers'. */
export function needsAnnotationFields(live: KubeObject, { from }: Adoption): boolean {
  const entries = entriesOf(live);
  const isUnknown = entries.some((entry) => entry.manager === UNKNOWN_MANAGER && fieldsOf(entry).has(ANNOTATION));
  return annotationOf(live) !== undefined && (entries.length === 0 || (isUnknown && !from.includes(UNKNOWN_MANAGER)));
}

/** The ownership under which the next apply does what the manifest's author expects. */
export function toServerSide(
  live: KubeObject,
  adoption: Adoption,
  { annotationFields, servedVersions = [], desired }: Knowledge,
): Handover {
  const { manager } = adoption;
  const all = entriesOf(live);
  const own = all.filter((entry) => isApplyEntry(entry, manager));
  const folded = foldedEntries(live, adoption);
  const unknown = annotationFields ? all.filter((entry) => entry.manager === UNKNOWN_MANAGER) : [];
  const kept = all.filter((entry) => ![...own, ...folded, ...unknown].includes(entry));

  const manifest = folded.length > 0 ? lastApplied(live) : undefined;
  const adopted = filter(
    fieldsOf(...folded),
    (id) => !isFragileDefault(id) || valueAtField(manifest, pathIn(id)) !== undefined,
  );
  const gathered = filter(union(fieldsOf(...own), adopted, annotationFields ?? new Set()), (id) => id !== ANNOTATION);
  const fields = readyFor(desired, live, groupKindOf(live) === 'Secret' ? asData(gathered) : gathered);

  // Under a version that is still served the server converts the entry. Under any other it drops it silently.
  const versions = [...new Set([...own, ...folded].map((entry) => entry.apiVersion ?? ''))];
  const apiVersion = (versions.length === 1 && servedVersions.find((each) => each === versions[0])) || live.apiVersion;
  const foreignTags = annotationFields
    ? filter(tagsOf(live), (id) => !union(gathered, fieldsOf(...kept)).has(id) && id !== ANNOTATION)
    : new Set<string>();
  const isAnothersAnnotation = kept.some((entry) => fieldsOf(entry).has(ANNOTATION));
  const entries = [
    ...kept,
    ...entryFor(UNKNOWN_MANAGER, 'Update', live.apiVersion, foreignTags),
    ...entryFor(manager, 'Apply', apiVersion, fields),
  ];
  // An empty list would erase the tracking itself, and the next apply would conflict with everything.
  const placeholder =
    entries.length === 0 && (all.length > 0 || annotationFields)
      ? entryFor(manager, 'Apply', apiVersion, new Set([idOf(fieldPath('metadata', 'annotations'))]))
      : [];
  return {
    entries: [...entries, ...placeholder],
    annotation: isAnothersAnnotation ? annotationOf(live) : undefined,
    from: [...folded, ...unknown],
  };
}

/**
 * An apply drops the defaults that it owns and the server computes them again. These may then come out differently:
 * imagePullPolicy follows the tag, and the others had other defaults in earlier API versions.
 */
function isFragileDefault(id: string): boolean {
  const path = pathIn(id);
  return (
    path.at(-1) === 'f:imagePullPolicy' ||
    (path[0] === 'f:spec' &&
      /^f:(replicas|revisionHistoryLimit|progressDeadlineSeconds|strategy|updateStrategy)$/.test(path[1] ?? ''))
  );
}

/** Secrets are always applied as data. */
function asData(fields: FieldSet): FieldSet {
  return new Set([...fields].map((id) => id.replace(/^f:stringData/, 'f:data')));
}

/** Labels and annotations with no owner would go with their map once the last of ours does. */
function tagsOf(live: KubeObject): FieldSet {
  const maps = [['metadata'], ['spec', 'template', 'metadata']].flatMap((parent) => [
    [...parent, 'labels'],
    [...parent, 'annotations'],
  ]);
  return new Set(
    maps.flatMap((path) => Object.keys(valueAt(live, ...path) ?? {}).map((key) => idOf(fieldPath(...path, key)))),
  );
}

export function dropsReplicas(desired: KubeObject, live: KubeObject): boolean {
  return typeof valueAtField(live, REPLICAS) === 'number' && valueAtField(desired, REPLICAS) === undefined;
}

function readyFor(desired: KubeObject | undefined, live: KubeObject, fields: FieldSet): FieldSet {
  if (!desired) return fields;
  // Giving up replicas before the apply keeps the live count; the apply itself would reset it to 1.
  const released = dropsReplicas(desired, live) ? filter(fields, (id) => !isAtOrBelow(id, REPLICAS)) : fields;
  // Another strategy forbids rollingUpdate, which nobody owns as a default. Owning it makes the apply remove it.
  const leftovers = ['strategy', 'updateStrategy'].flatMap((name) => {
    const [wanted, have] = [valueAt(desired, 'spec', name), valueAt(live, 'spec', name, 'rollingUpdate')];
    if (!isMap(wanted) || !isMap(have) || wanted.rollingUpdate || !/^(Recreate|OnDelete)$/.test(String(wanted.type)))
      return [];
    if (valueAt(live, 'spec', name, 'type') === wanted.type) return [];
    const path = fieldPath('spec', name, 'rollingUpdate');
    return [path, ...Object.keys(have).map((key) => [...path, `f:${key}`])].map(idOf);
  });
  return union(released, new Set(leftovers));
}
