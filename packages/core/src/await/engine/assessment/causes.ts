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

/** A wait that is about to time out makes its lookups so long before. */
const LOOKUP_LEAD_MS = 2000;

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
  context: Context,
  settings: Settings,
): Verdict {
  const { evidence } = context;
  if (!rollout) return verdict;
  if (verdict.state === 'ready') return withWhoScaled(verdict, rollout, evidence, settings.mode);
  const outage = outageOf(rollout, verdict, evidence);
  if (findings.length === 0) return { ...verdict, outage, changes: [] };
  const isWrong = outage !== undefined || !mayStillPass(findings, context, settings);
  const changes = recentChanges(rollout, findings, outage, isWrong ? evidence : withoutLookups(evidence));
  return { ...verdict, outage, changes };
}

/** A healthy rollout has slow causes too, such as a probe that fails while the program starts. */
function mayStillPass(findings: readonly Finding[], { clock, startedAt }: Context, settings: Settings): boolean {
  const isOnlySlow = findings.every(({ severity, reason }) => severity === 'slow' && !hasOwnGrace(reason, settings));
  return settings.mode === 'wait' && isOnlySlow && !clock.hasReached(startedAt + deadlineOf(settings) - LOOKUP_LEAD_MS);
}

function withoutLookups(evidence: Evidence): Evidence {
  return { ...evidence, find: (kind, ...rest) => (isLookup(kind) ? undefined : evidence.find(kind, ...rest)) };
}

/** A deadline that passes while the pods wait for their next try says nothing of that try. */
function withDeadlineAsStuck(verdict: Verdict): Verdict {
  if (verdict.reason !== 'ProgressDeadlineExceeded') return verdict;
  const findings = verdict.findings?.map((each): Finding => ({ ...each, severity: 'stuck' }));
  return progressing('Starting', verdict.message, { replicas: verdict.replicas, findings });
}
