import type { ObjectReport } from '../../model/report.js';
import type { Target } from './target.js';

/** A bystander that has nothing wrong with it is left out of reports and views. */
export function isQuiet({ isBystander }: Target, report: ObjectReport | undefined): boolean {
  return isBystander === true && !report?.causes.length && !report?.warnings?.length;
}
