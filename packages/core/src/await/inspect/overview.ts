import { timeOf } from '../../model/kinds.js';
import type { Countdown, ObjectReport } from '../../model/report.js';
import { compareText } from '../../model/text.js';
import { byImpactAndTrouble } from '../../model/urgency.js';
import type { Engine } from '../engine/engine.js';
import { isHiddenTarget } from '../engine/target.js';

/** A target as last judged. */
export interface Watched {
  readonly key: string;
  readonly report: ObjectReport;
  readonly countdown?: Countdown | undefined;
  /** Epoch milliseconds, or 0 if unknown. */
  readonly createdAt: number;
}

/** The targets that have a verdict: the unhealthy first, and otherwise by namespace and name. */
export function overviewOf({ targetTable, snapshot }: Engine): readonly Watched[] {
  const watched: Watched[] = [];
  for (const [key, { target, report, countdown }] of targetTable.entries) {
    const createdAt = timeOf(snapshot.get(key)?.metadata.creationTimestamp);
    if (report && !isHiddenTarget(target, report)) watched.push({ key, report, countdown, createdAt });
  }
  return watched.sort(
    ({ report: a }, { report: b }) =>
      byImpactAndTrouble(a, b) || compareText(a.namespace, b.namespace) || compareText(a.name, b.name),
  );
}
