import type { Finding } from '../../../model/finding.js';
import type { KubeObject } from '../../../model/object.js';
import { titleOf } from '../../../model/reasons.js';
import { oneLine } from '../../../model/text.js';
import { isWaived } from '../../../model/waivers.js';
import { afterHold, type Verdict, withWarnings } from '../../readiness/verdict.js';

interface Judged {
  readonly verdict: Verdict;
  readonly findings: readonly Finding[];
}

/**
 * Applies `--waive`. A waived finding cannot end the wait, and an object with no other finding passes. A workload must
 * still have its pods. `own` is the verdict before the checks of what the object owns and points at.
 */
export function withWaivers(judged: Judged, own: Verdict, object: KubeObject, waivers?: readonly string[]): Judged {
  const { verdict, findings } = judged;
  const waived = findings.filter(({ reason }) => isWaived(reason, object, waivers));
  if (waived.length === 0) return judged;
  const warnings = waived.map(({ reason, message }) => `waived: ${titleOf(reason)}: ${oneLine(message)}`);
  const isFailureWaived = verdict.state === 'failed' && waived.some(({ reason }) => reason === verdict.reason);
  const isAllWaived = waived.length === findings.length;
  if (isAllWaived && afterHold(own).state === 'ready' && !own.replicas)
    return { verdict: withWarnings(own, warnings), findings: [] };
  const lacksPods = own.replicas !== undefined || findings.some(({ pods }) => pods);
  if (verdict.isFinal ? isFailureWaived : isAllWaived && !lacksPods)
    return {
      verdict: { state: 'unverified', reason: 'Waived', message: verdict.message, warnings, isFinal: verdict.isFinal },
      findings: [],
    };
  return {
    verdict: isFailureWaived ? { ...verdict, state: 'progressing' } : verdict,
    findings: findings.map((each) => (waived.includes(each) ? { ...each, severity: 'slow' } : each)),
  };
}
