import { fieldChanges } from '../../deploy/diff/field-changes.js';
import { bySource } from '../../deploy/diff/source-lists.js';
import type { JsonMap } from '../../model/json.js';
import type { PodTemplate } from '../../model/kinds.js';
import type { FieldChange } from '../../model/report.js';

/**
 * The fields that differ between two pod templates. Images come first, since they are the most likely point of a
 * deploy.
 */
export function templateChanges(before: PodTemplate, after: PodTemplate): readonly FieldChange[] {
  return fieldChanges(before as JsonMap, after as JsonMap)
    .flatMap(bySource)
    .toSorted((a, b) => Number(b.path.endsWith('.image')) - Number(a.path.endsWith('.image')));
}
