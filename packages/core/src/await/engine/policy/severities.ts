import type { Finding } from '../../../model/finding.js';
import { required } from '../../readiness/replicas.js';
import type { Assessment } from '../assessment/assessment.js';
import { hasOwnGrace } from '../options.js';

/** The severities that the user's settings make of the rules' own. */
export function withUserSeverities(findings: readonly Finding[], assessment: Assessment): readonly Finding[] {
  const { settings } = assessment;
  const adjusted = findings.map((each): Finding => {
    if (hasOwnGrace(each.reason, settings)) return { ...each, severity: 'stuck' };
    return settings.failFast === false ? stuckAsSlow(each) : each;
  });
  return canSpareStuckPods(adjusted, assessment) ? adjusted.map(stuckAsSlow) : adjusted;
}

function stuckAsSlow(finding: Finding): Finding {
  return finding.severity === 'stuck' ? { ...finding, severity: 'slow' } : finding;
}

/** Under `--min-ready`, the pods that exist and are not stuck may be enough by themselves. */
function canSpareStuckPods(findings: readonly Finding[], { verdict, settings }: Assessment): boolean {
  const { replicas } = verdict;
  if (settings.minReady === undefined || !replicas) return false;
  const stuck = findings.filter(({ severity }) => severity === 'stuck');
  if (stuck.some(({ reason }) => reason === 'BlockedByOldPod')) return false;
  const stuckPods = new Set(stuck.flatMap(({ pods = [] }) => pods));
  return replicas.updated - stuckPods.size >= required(replicas.desired, settings.minReady);
}
