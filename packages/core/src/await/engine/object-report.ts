import { causeOf } from '../../model/finding.js';
import { logExcerpt } from '../../model/log-excerpt.js';
import type { ObjectReport } from '../../model/report.js';
import { sentenceOf } from '../../model/text.js';
import { bySeverity } from '../../model/urgency.js';
import { progressing } from '../readiness/verdict.js';
import { DEFAULT_LOG_LINES, type Settings } from './options.js';
import type { Shown } from './policy/tracker.js';
import type { Target } from './target.js';

const NOT_READ: Shown = { verdict: progressing('NotRead', 'its state has not been read'), findings: [] };
export const MISSING: Shown = {
  verdict: { state: 'failed', reason: 'NotFound', message: 'it does not exist' },
  findings: [],
};

export function objectReport(
  { ref, source, written, wayBack }: Target,
  shown: Shown | undefined,
  { hintFlags = [], logLines = DEFAULT_LOG_LINES }: Settings,
): ObjectReport {
  const { verdict, findings } = shown ?? NOT_READ;
  const { state, reason, message, replicas, outage, changes } = verdict;
  const causes = findings
    .map((finding) => (wayBack && finding.hint?.verb === 'rollout undo' ? { ...finding, hint: wayBack } : finding))
    .map((finding) =>
      causeOf(
        { ...finding, logs: logLines > 0 && finding.logs ? logExcerpt(finding.logs, logLines) : undefined },
        hintFlags,
      ),
    )
    .sort(bySeverity);
  // A note that has turned out to explain a cause is told there.
  const warnings = verdict.warnings?.filter(
    (text) => !causes.some((cause) => cause.message.includes(sentenceOf(text))),
  );
  return {
    ...ref,
    ...(written && { change: written.change }),
    state,
    reason,
    message,
    causes,
    ...(outage && { outage }),
    ...(changes?.length ? { changes } : {}),
    ...(warnings?.length ? { warnings } : {}),
    ...(replicas && { replicas }),
    ...(source && { source }),
  };
}
