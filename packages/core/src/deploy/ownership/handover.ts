import { type KubeObject, LAST_APPLIED } from '../../model/object.js';
import { annotationOf } from './last-applied.js';
import { entriesOf, type ManagedEntry, sameOwnership } from './managers.js';

/** A change of ownership alone. */
export interface Handover {
  /** The managedFields to be. */
  readonly entries: readonly ManagedEntry[];
  /** The last-applied annotation to be. */
  readonly annotation: string | undefined;
  /** The entries whose fields move. */
  readonly from: readonly ManagedEntry[];
  /** The entries of a `kubectl rollout undo`, some of whose fields move. */
  readonly undone?: readonly ManagedEntry[];
}

export interface PatchOperation {
  readonly op: 'add' | 'replace' | 'remove';
  readonly path: string;
  readonly value?: unknown;
}

export function isDone(live: KubeObject, { entries, annotation }: Handover): boolean {
  return annotationOf(live) === annotation && sameOwnership(entriesOf(live), entries);
}

const ANNOTATION_POINTER = `/metadata/annotations/${LAST_APPLIED.replace('/', '~1')}`;

export function handoverPatch(live: KubeObject, { entries, annotation }: Handover): readonly PatchOperation[] {
  const operations: PatchOperation[] = [
    // A stale version under `replace` is a plain 409; under `test` it would be an unspecific 422.
    { op: 'replace', path: '/metadata/resourceVersion', value: live.metadata.resourceVersion },
    { op: 'add', path: '/metadata/managedFields', value: entries },
  ];
  if (annotation === annotationOf(live)) return operations;
  if (annotation === undefined) return [...operations, { op: 'remove', path: ANNOTATION_POINTER }];
  if (!live.metadata.annotations) operations.push({ op: 'add', path: '/metadata/annotations', value: {} });
  return [...operations, { op: 'add', path: ANNOTATION_POINTER, value: annotation }];
}
