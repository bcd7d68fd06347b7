import { type KubeObject, LAST_APPLIED } from '../../model/object.js';
import { lastAppliedTextOf } from './last-applied.js';
import { type ManagedEntry, managedFieldsOf, sameOwnership } from './managers.js';

/** A change to an object's field ownership, which leaves its content as it is. */
export interface Handover {
  /** The new managedFields. */
  readonly entries: readonly ManagedEntry[];
  /** The new last-applied annotation. `undefined` removes it. */
  readonly annotation: string | undefined;
  /** The entries whose fields move to another manager. */
  readonly from: readonly ManagedEntry[];
  /** The entries of a `kubectl rollout undo`, some of whose fields move. */
  readonly undone?: readonly ManagedEntry[];
}

export interface PatchOperation {
  readonly op: 'add' | 'replace' | 'remove';
  readonly path: string;
  readonly value?: unknown;
}

/** Whether the object already has the ownership that the handover would give it. */
export function isHandoverDone(live: KubeObject, { entries, annotation }: Handover): boolean {
  return lastAppliedTextOf(live) === annotation && sameOwnership(managedFieldsOf(live), entries);
}

const ANNOTATION_POINTER = `/metadata/annotations/${LAST_APPLIED.replace('/', '~1')}`;

export function handoverPatch(live: KubeObject, { entries, annotation }: Handover): readonly PatchOperation[] {
  const operations: PatchOperation[] = [
    // With `replace`, a stale resourceVersion gives a plain 409. With `test` it would give an unspecific 422.
    { op: 'replace', path: '/metadata/resourceVersion', value: live.metadata.resourceVersion },
    { op: 'add', path: '/metadata/managedFields', value: entries },
  ];
  if (annotation === lastAppliedTextOf(live)) return operations;
  if (annotation === undefined) return [...operations, { op: 'remove', path: ANNOTATION_POINTER }];
  if (!live.metadata.annotations) operations.push({ op: 'add', path: '/metadata/annotations', value: {} });
  return [...operations, { op: 'add', path: ANNOTATION_POINTER, value: annotation }];
}
