import { sameJson, valueAt } from '../../model/json.js';
import { templateOf } from '../../model/kinds.js';
import { groupKindOf, type KubeObject } from '../../model/object.js';
import { contentOf, fieldChanges } from '../diff/field-changes.js';
import { treeOf } from '../ownership/field-set.js';
import { withoutFields } from '../ownership/fields.js';
import { lastAppliedTextOf } from '../ownership/last-applied.js';
import { fieldsOf, type ManagedEntry, managedFieldsOf, sameOwnership, UNKNOWN_MANAGER } from '../ownership/managers.js';
import { MARKS } from '../ownership/membership.js';
import type { ApplyCheck } from '../survey/check.js';

/** Whether the write takes over another manager's fields. A handover that only adjusts our own is not a migration. */
export function isMigration({ live, handover }: Pick<ApplyCheck, 'live' | 'handover'>): boolean {
  return (
    live !== undefined &&
    handover !== undefined &&
    (handover.from.length > 0 || handover.annotation !== lastAppliedTextOf(live))
  );
}

export function needsWrite({ live, after, handover, change }: ApplyCheck): boolean {
  // Any apply to an object without managedFields adds the manager `before-first-apply`. That alone needs no write.
  const knownOwners = (object: KubeObject): readonly ManagedEntry[] =>
    managedFieldsOf(object).filter(({ manager }) => manager !== UNKNOWN_MANAGER);
  return (
    !live || handover !== undefined || change !== 'unchanged' || !sameOwnership(knownOwners(live), knownOwners(after))
  );
}

/** Whether the two objects differ in more than a release's marks. */
export function differsInContent(a: KubeObject, b: KubeObject): boolean {
  return !sameJson(contentOf(withoutFields(a, MARKS)), contentOf(withoutFields(b, MARKS)));
}

/** Whether the write changes or removes an existing value, rather than only adding values. */
export function overwritesValues(live: KubeObject, after: KubeObject): boolean {
  const shape = treeOf(fieldsOf(...managedFieldsOf(live), ...managedFieldsOf(after)));
  const changes = fieldChanges(contentOf(withoutFields(live, MARKS)), contentOf(withoutFields(after, MARKS)), shape);
  return changes.some(({ before }) => before !== null);
}

export function replacesPods({ live, after, recreates }: Pick<ApplyCheck, 'live' | 'after' | 'recreates'>): boolean {
  if (!live || !templateOf(live)) return false;
  if (recreates) return true;
  const rolls =
    /^(Deployment|StatefulSet|DaemonSet)\.apps$/.test(groupKindOf(live)) &&
    valueAt(after, 'spec', 'updateStrategy', 'type') !== 'OnDelete';
  return rolls && !sameJson(templateOf(live), templateOf(after));
}
