import type { Finding } from '../../../model/finding.js';
import { diagnose } from '../../diagnosis/diagnose.js';
import { outageOf } from '../../diagnosis/outage.js';
import { recentChanges } from '../../diagnosis/recent-changes.js';
import { type Context, progressing, type Rollout, type Verdict } from '../../readiness/verdict.js';
import type { Evidence } from '../../snapshot/evidence.js';
import { isLookup } from '../../snapshot/lookups.js';
import { hasOwnGrace, type Settings } from '../options.js';
import { deadlineOf } from '../policy/deadline.js';
import type { OwnWrites } from './own-writes.js';
import { withWhoScaled } from './scaled-to-zero.js';

/** Lookups that explain a failure start this long before the deadline, so that a timeout's report has their answers. */
const LOOKUP_LEAD_MS = 2000;

/** Combines the verdict's own findings with those from diagnosing the pods. */
export function withCauses(
  judged: Verdict,
  rollouts: readonly Rollout[],
  { evidence, clock }: Context,
  writes: OwnWrites,
): { verdict: Verdict; findings: readonly Finding[] } {
  const allowForWrites = (finding: Finding): Finding => writes.allowForWrites(finding, clock);
  const podFindings =
    judged.state === 'ready' ? [] : rollouts.flatMap((each) => diagnose(each, evidence, clock)).map(allowForWrites);
  const awaitsRetry = podFindings.some((each) => each.awaitsRetry);
  const verdict = awaitsRetry ? withDeadlineAsStuck(judged) : judged;
  const own = verdict.findings ?? [];
  if (verdict.state !== 'progressing') return { verdict, findings: [...own.map(allowForWrites), ...podFindings] };
  // List the pods' findings first. A missed deadline or a false condition usually follows from them, so it also waits
  // for their retry.
  const consequences = own.map((each) => (awaitsRetry ? { ...each, awaitsRetry } : allowForWrites(each)));
  return { verdict, findings: [...podFindings, ...consequences] };
}

/**
 * Adds a workload's recent history to its verdict: when an outage began, what was changed, or who scaled it to zero.
 */
export function withHistory(
  verdict: Verdict,
  rollout: Rollout | undefined,
  findings: readonly Finding[],
  context: Context,
  settings: Settings,
): Verdict {
  const { evidence } = context;
  if (!rollout) return verdict;
  if (verdict.state === 'ready') return withWhoScaled(verdict, rollout, evidence, settings.mode);
  const outage = outageOf(rollout, verdict, evidence);
  if (findings.length === 0) return { ...verdict, outage, changes: [] };
  const needsExplaining = outage !== undefined || !mayStillPass(findings, context, settings);
  const changes = recentChanges(rollout, findings, outage, needsExplaining ? evidence : withoutLookups(evidence));
  return { ...verdict, outage, changes };
}

/**
 * Whether the findings may still clear by themselves. Healthy rollouts have `slow` findings too, such as a probe that
 * fails during start-up.
 */
function mayStillPass(findings: readonly Finding[], { clock, startedAt }: Context, settings: Settings): boolean {
  const isOnlySlow = findings.every(({ severity, reason }) => severity === 'slow' && !hasOwnGrace(reason, settings));
  return settings.mode === 'wait' && isOnlySlow && !clock.hasReached(startedAt + deadlineOf(settings) - LOOKUP_LEAD_MS);
}

function withoutLookups(evidence: Evidence): Evidence {
  return { ...evidence, find: (kind, ...rest) => (isLookup(kind) ? undefined : evidence.find(kind, ...rest)) };
}

/**
 * Turns a missed progress deadline from `fatal` into `stuck`. The pods are waiting for a retry, which may yet succeed.
 */
function withDeadlineAsStuck(verdict: Verdict): Verdict {
  if (verdict.reason !== 'ProgressDeadlineExceeded') return verdict;
  const findings = verdict.findings?.map((each): Finding => ({ ...each, severity: 'stuck' }));
  return progressing('Starting', verdict.message, { replicas: verdict.replicas, findings });
}
