import { unifiedDiff } from '../diff/unified.js';
import type { JsonMap } from '../model/json.js';
import type { Family, Revision } from './revisions.js';

export interface TemplateChange {
  readonly from: Revision;
  readonly to: Revision;
  /** Hunks of YAML. */
  readonly unified: string;
}

/** What the new revision changed: against `old`, or else the one that still serves, or else the one before. */
export function templateChange({ revisions }: Family, old?: Revision): TemplateChange | undefined {
  const to = revisions.find(({ isNew }) => isNew);
  const others = revisions.filter((each) => each !== to);
  const serving = others.find(({ pods }) => pods.some(({ health }) => health === 'ready'));
  const from = old && !old.isNew ? old : (serving ?? others[0]);
  if (!from?.template || !to?.template) return undefined;
  return { from, to, unified: unifiedDiff(from.template as JsonMap, to.template as JsonMap) };
}
