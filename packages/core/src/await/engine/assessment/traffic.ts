import type { KubeObject } from '../../../model/object.js';
import { cutOffOf } from '../../links/cut-off.js';
import { reachOf } from '../../links/reach.js';
import { progressing, type Verdict, withWarnings } from '../../readiness/verdict.js';
import type { Situation } from './assessment.js';

/**
 * Traffic that reaches no pod is a cause for whoever asks how things stand, and for the run that has cut it off. Any
 * other wait passes, and warns of it.
 */
export function withReach(verdict: Verdict, object: KubeObject, situation: Situation): Verdict {
  const { target, evidence, writes } = situation;
  const { mode, seesPorts = false } = situation.settings;
  const { mustReach } = target;
  const isDue = mustReach && !mustReach.after.some((key) => writes.isUnwritten(key));
  const cutOff = isDue ? cutOffOf(object, mustReach, evidence) : undefined;
  if (cutOff === 'coming') return progressing('NoReadyPod', 'it reaches no ready pod yet');
  const { faults, warnings } =
    typeof cutOff === 'object'
      ? { faults: cutOff, warnings: [] }
      : reachOf(object, evidence, { searches: mode !== 'wait', seesPorts });
  const [first] = faults;
  if (!first || (mode === 'wait' && typeof cutOff !== 'object')) {
    // The pods that it reaches may be old ones, whose deletion has not been seen yet.
    const passing = isDue ? { ...verdict, needsFreshRead: true } : verdict;
    if (first) return withWarnings(passing, [...faults.map(({ message }) => message), ...warnings]);
    return warnings.length > 0 ? { ...passing, warnings } : passing;
  }
  const findings = [...faults, ...(verdict.findings ?? [])];
  if (verdict.state === 'failed') return { ...verdict, findings };
  return progressing(
    first.reason,
    first.reason === 'NoMatchingPods' ? 'it reaches no pod' : 'it has a backend that cannot be reached',
    { findings },
  );
}
