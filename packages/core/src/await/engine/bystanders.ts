import type { ObjectReport } from '../../model/report.js';
import type { Target } from './target.js';

/** Whether to leave a target out of reports and views: the user did not name it, and it has no cause or warning. */
export function isQuiet({ isBystander }: Target, report: ObjectReport | undefined): boolean {
  return isBystander === true && !report?.causes.length && !report?.warnings?.length;
}
