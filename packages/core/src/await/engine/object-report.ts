import { causeOf } from '../../model/finding.js';
import { logExcerpt } from '../../model/log-excerpt.js';
import type { Cause, ObjectReport } from '../../model/report.js';
import { sentenceOf } from '../../model/text.js';
import { bySeverity, isMissedDeadline } from '../../model/urgency.js';
import { progressing } from '../readiness/verdict.js';
import { DEFAULT_LOG_LINES, type Settings } from './options.js';
import type { ReportedStatus } from './policy/tracker.js';
import type { Target } from './target.js';

const NOT_READ: ReportedStatus = { verdict: progressing('NotRead', 'its state has not been read'), findings: [] };
export const MISSING: ReportedStatus = {
  verdict: { state: 'failed', reason: 'NotFound', message: 'it does not exist' },
  findings: [],
};

/** The public report for one target. */
export function objectReport(
  { ref, source, written }: Target,
  reported: ReportedStatus | undefined,
  { hintFlags = [], logLines = DEFAULT_LOG_LINES }: Settings,
): ObjectReport {
  const { verdict, findings } = reported ?? NOT_READ;
  const { state, reason, message, replicas, outage, changes } = verdict;
  const causes = findings
    .map((finding) =>
      causeOf(
        { ...finding, logs: logLines > 0 && finding.logs ? logExcerpt(finding.logs, logLines) : undefined },
        hintFlags,
      ),
    )
    .sort(bySeverity);
  // Drop a warning that a cause's message already includes.
  const warnings = verdict.warnings?.filter(
    (text) => !causes.some((cause) => cause.message.includes(sentenceOf(text))),
  );
  return {
    ...ref,
    ...(written && { change: written.change }),
    state,
    reason,
    message,
    causes: causes.map((cause) => withDeadlineAdvice(cause, causes)),
    ...(outage && { outage }),
    ...(changes?.length ? { changes } : {}),
    ...(warnings?.length ? { warnings } : {}),
    ...(replicas && { replicas }),
    ...(source && { source }),
  };
}

/**
 * Replaces the advice to raise the progress deadline when there are other causes, which a longer deadline would not
 * fix.
 */
function withDeadlineAdvice(cause: Cause, all: readonly Cause[]): Cause {
  const others = all.filter((each) => !isMissedDeadline(each));
  if (cause.reason !== 'ProgressDeadlineExceeded' || others.length === 0) return cause;
  const { hint: _, hintParts: __, ...rest } = cause;
  const advice = others.every(({ severity }) => severity === 'slow')
    ? 'Fix the cause above first. A longer deadline helps only if that cause passes by itself'
    : 'Fix the cause above. A longer deadline will not help';
  return { ...rest, advice };
}
