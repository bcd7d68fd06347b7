import type { Finding } from '../../../model/finding.js';
import { diagnose } from '../../diagnosis/diagnose.js';
import { outageOf } from '../../diagnosis/outage.js';
import { recentChanges } from '../../diagnosis/recent-changes.js';
import { type Context, progressing, type Rollout, type Verdict } from '../../readiness/verdict.js';
import type { Mode } from '../options.js';
import type { OwnWrites } from './own-writes.js';
import { withWhoScaled } from './scaled-to-zero.js';

/** Joins what the verdict itself says is wrong with what the pods show. */
export function withCauses(
  judged: Verdict,
  rollouts: readonly Rollout[],
  { evidence, clock }: Context,
  writes: OwnWrites,
): { verdict: Verdict; findings: readonly Finding[] } {
  const excuse = (finding: Finding): Finding => writes.excuse(finding, clock);
  const ofPods =
    judged.state === 'ready' ? [] : rollouts.flatMap((each) => diagnose(each, evidence, clock)).map(excuse);
  const awaitsRetry = ofPods.some((each) => each.awaitsRetry);
  const verdict = awaitsRetry ? withDeadlineAsStuck(judged) : judged;
  const own = verdict.findings ?? [];
  if (verdict.state !== 'progressing') return { verdict, findings: [...own.map(excuse), ...ofPods] };
  // Pod causes come first: a missed deadline or a false condition is usually their consequence, and waits with them.
  const consequences = own.map((each) => (awaitsRetry ? { ...each, awaitsRetry } : excuse(each)));
  return { verdict, findings: [...ofPods, ...consequences] };
}

/** Adds what came before a workload's trouble: that it was healthy, and what was changed or who scaled it to zero. */
export function withHistory(
  verdict: Verdict,
  rollout: Rollout | undefined,
  findings: readonly Finding[],
  { evidence }: Context,
  mode: Mode,
): Verdict {
  if (!rollout) return verdict;
  if (verdict.state === 'ready') return withWhoScaled(verdict, rollout, evidence, mode);
  const outage = outageOf(rollout, verdict, evidence);
  const changes = findings.length > 0 ? recentChanges(rollout, findings, outage, evidence) : [];
  return { ...verdict, outage, changes };
}

/** A deadline that passes while the pods wait for their next try says nothing of that try. */
function withDeadlineAsStuck(verdict: Verdict): Verdict {
  if (verdict.reason !== 'ProgressDeadlineExceeded') return verdict;
  const findings = verdict.findings?.map((each): Finding => ({ ...each, severity: 'stuck' }));
  return progressing('Starting', verdict.message, { replicas: verdict.replicas, findings });
}
