import { unifiedDiff } from '../../deploy/diff/unified.js';
import type { Masker } from '../../mask/masker.js';
import { type Json, type JsonMap, sameJson } from '../../model/json.js';
import { templateChanges } from '../diagnosis/template-changes.js';
import type { Revision, RevisionsAndPods } from './revisions.js';

export interface TemplateChange {
  readonly from: Revision;
  readonly to: Revision;
  /** Images come first, since they are what a release most often changes. */
  readonly fields: readonly ChangedField[];
}

interface ChangedField {
  /** `spec.containers[name=app].image` */
  readonly path: string;
  /** The value as YAML, each line starting with `-`, `+` or a space. */
  readonly lines: readonly string[];
}

export function templateChange(
  { revisions }: RevisionsAndPods,
  masker: Masker,
  old?: Revision,
): TemplateChange | undefined {
  const to = revisions.find(({ isNew }) => isNew);
  const others = revisions.filter((each) => each !== to);
  const serving = others.find(({ pods }) => pods.some(({ health }) => health === 'ready'));
  const from = old && !old.isNew ? old : (serving ?? others[0]);
  if (!from?.template || !to?.template) return undefined;
  const fields = templateChanges(from.template, to.template)
    .map((change) => masker.change(change))
    .map(({ path, before, after }) => ({
      path,
      // Two masked values are equal, so their diff would be empty.
      lines: sameJson(before, after) ? [' changed, in a value that is hidden'] : valueLines(before, after),
    }));
  return { from, to, fields };
}

function valueLines(before: Json, after: Json): readonly string[] {
  // Only maps are compared as YAML, so each value is put under a key, which is then taken off.
  const boxed = (value: Json): JsonMap => (value === null ? {} : { value });
  const indent = Array.isArray(before ?? after) ? '' : '(  )?';
  return unifiedDiff(boxed(before), boxed(after))
    .split('\n')
    .filter((line) => !/^(@@|.value:$)/.test(line))
    .map((line) => line.replace(new RegExp(`^(.)(value: |${indent})`), '$1'));
}
