import { groupKindOf, type KubeObject } from '../../model/object.js';
import { type FieldSet, fieldPath, filter, idOf, isAtOrBelow, pathIn } from './field-set.js';
import { entriesOf, fieldsOf, type ManagedEntry } from './managers.js';

const TEMPLATE = fieldPath('spec', 'template');
const ANNOTATIONS = fieldPath('metadata', 'annotations');
/** An undo names no manager, so the server takes the program's file name, such as `kubectl.exe`. */
const UNDO_MANAGER = /^kubectl(?!-[a-z])/;
/** Taking this away would restart the pods. */
const RESTART = idOf(fieldPath('spec', 'template', 'metadata', 'annotations', 'kubectl.kubernetes.io/restartedAt'));

/**
 * The fields that `kubectl rollout undo` put back: the template and, on a Deployment, the annotations. They are an
 * earlier manifest's, so the next one replaces them. kubectl's other commands that edit a template write under names
 * of their own, such as `kubectl-set`, and their changes stay theirs.
 */
export function restoredBy(entry: ManagedEntry, live: KubeObject, isOurs: (entry: ManagedEntry) => boolean): FieldSet {
  const isUndo =
    UNDO_MANAGER.test(entry.manager ?? '') &&
    entry.operation === 'Update' &&
    !entry.subresource &&
    /^(Deployment|StatefulSet|DaemonSet)\.apps$/.test(groupKindOf(live));
  if (!isUndo) return new Set();
  const rest = entriesOf(live).filter((each) => each !== entry);
  const [ours, theirs] = [fieldsOf(entry, ...rest.filter(isOurs)), fieldsOf(...rest.filter((each) => !isOurs(each)))];
  // A container or variable that someone added by hand stays whole, and so keeps the value that the undo gave it.
  const isInTheirItem = (id: string): boolean =>
    pathIn(id).some((step, index, path) => {
      const item = idOf(path.slice(0, index + 1));
      return step.startsWith('k:') && theirs.has(item) && !ours.has(item);
    });
  return filter(
    fieldsOf(entry),
    (id) => id !== RESTART && (isAtOrBelow(id, TEMPLATE) || isAtOrBelow(id, ANNOTATIONS)) && !isInTheirItem(id),
  );
}
