import { fieldChanges } from '../../deploy/diff/field-changes.js';
import { namesCredential, withoutCredentialsIn } from '../../mask/credentials.js';
import type { JsonMap } from '../../model/json.js';
import type { PodTemplate } from '../../model/kinds.js';
import type { FieldChange } from '../../model/report.js';

/** Images come first, as the likeliest point of a release. What looks like a password is hidden. */
export function templateChanges(before: PodTemplate, after: PodTemplate): readonly FieldChange[] {
  return fieldChanges(before as JsonMap, after as JsonMap)
    .map(({ path, before, after }) => {
      const isSecret = namesCredential(/\[name=([^\]]*)\]\.value$/.exec(path)?.[1] ?? '');
      return { path, before: withoutCredentialsIn(before, isSecret), after: withoutCredentialsIn(after, isSecret) };
    })
    .sort((a, b) => Number(b.path.endsWith('.image')) - Number(a.path.endsWith('.image')));
}
